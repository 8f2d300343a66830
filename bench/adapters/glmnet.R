# glmnet's process: `Rscript glmnet.R THREADS`. It answers the requests described in worker.py.

if (!requireNamespace("glmnet", quietly = TRUE)) {
  cat("@missing glmnet is not installed\n")
  quit()
}
threads <- as.integer(commandArgs(trailingOnly = TRUE)[1])
glmnet::glmnet.control(fdev = 0, devmax = 1) # Never end a path early.

# cv.glmnet spreads its folds over whichever foreach backend is registered. This one forks.
foreach::setDoPar(function(loop, body, envir, data) {
  folds <- as.list(iterators::iter(loop))
  parallel::mclapply(folds, function(fold) eval(body, fold, envir), mc.cores = threads)
})

LEAD_IN <- 2^(5:0) # Its screening needs a path to reach a single penalty.

read_npy <- function(path) {
  stream <- file(path, "rb")
  on.exit(close(stream))
  readBin(stream, "raw", 8)
  header <- readChar(stream, readBin(stream, "integer", size = 2), useBytes = TRUE)
  shape <- as.integer(strsplit(sub(".*\\((.*)\\).*", "\\1", header), ", ?")[[1]])
  values <- readBin(stream, if (grepl("<i4", header)) "integer" else "double", prod(shape))
  if (length(shape) < 2) {
    return(values)
  }
  matrix(values, shape[1], shape[2], byrow = grepl("'fortran_order': False", header))
}

read_problem <- function(folder) {
  read <- function(name) read_npy(file.path(folder, paste0(name, ".npy")))
  problem <- sapply(c("y", "alphas", "l1_ratio", "folds"), read, simplify = FALSE)
  problem$X <- if (file.exists(file.path(folder, "X.npy"))) {
    read("X")
  } else {
    Matrix::sparseMatrix(
      i = read("indices"), p = read("indptr"), x = read("data"), dims = read("shape"),
      index1 = FALSE
    )
  }
  problem
}

# Enough to load what a job calls; compiled code needs no more warming than that.
miniature <- function(problem) {
  rows <- seq_len(min(300, nrow(problem$X)))
  columns <- head(order(Matrix::colSums(problem$X[rows, ] != 0), decreasing = TRUE), 10)
  modifyList(problem, list(
    X = problem$X[rows, columns], y = problem$y[rows], folds = rows %% 3,
    alphas = head(problem$alphas, 3)
  ))
}

# The Gaussian family divides its L2 penalty by the standard deviation of y. Undo that.
penalty_arguments <- function(problem, is_logistic) {
  spread <- if (is_logistic) 1 else sqrt(mean((problem$y - mean(problem$y))^2))
  total <- problem$l1_ratio + (1 - problem$l1_ratio) * spread
  list(lambda = problem$alphas * total, alpha = problem$l1_ratio / total)
}

# A list of `run`, which is timed, and `answer`, which flattens what `run` returned.
make_job <- function(problem, task, solver, tolerance) {
  is_logistic <- startsWith(task, "logistic")
  if (task == "lasso") problem$alphas <- problem$alphas * LEAD_IN
  # Quoted, or the call that glmnet records would hold all of X.
  arguments <- c(
    list(x = quote(problem$X), y = quote(problem$y), standardize = FALSE),
    list(family = if (is_logistic) "binomial" else "gaussian"),
    penalty_arguments(problem, is_logistic),
    if (nzchar(solver)) list(type.gaussian = solver),
    if (nzchar(tolerance)) list(thresh = as.numeric(tolerance), maxit = 1e8)
  )
  models <- function(fit) as.matrix(rbind(fit$a0, fit$beta))

  if (endsWith(task, "_cv")) {
    arguments <- c(arguments, list(foldid = problem$folds + 1, parallel = nzchar(tolerance)))
    return(list(
      run = function() do.call(glmnet::cv.glmnet, arguments),
      answer = function(cv) {
        chosen <- cv$index["min", 1]
        c(problem$alphas[chosen], models(cv$glmnet.fit)[, chosen])
      }
    ))
  }
  list(
    run = function() do.call(glmnet::glmnet, arguments),
    answer = if (task == "lasso") function(fit) models(fit)[, length(LEAD_IN)] else models
  )
}

job <- NULL
outcome <- NULL

handlers <- list(
  version = function() as.character(packageVersion("glmnet")),
  prepare = function(folder, task, solver, tolerance, order) {
    problem <- read_problem(folder)
    make_job(miniature(problem), task, solver, tolerance)$run()
    job <<- make_job(problem, task, solver, tolerance)
    outcome <<- NULL
    gc()
    ""
  },
  run = function(repeats, limit) {
    min(replicate(as.integer(repeats), {
      start <- Sys.time()
      outcome <<- job$run()
      as.numeric(Sys.time() - start, units = "secs")
    }))
  },
  save = function(path) writeBin(as.double(job$answer(outcome)), path)
)

requests <- file("stdin", "r")
while (length(line <- readLines(requests, 1)) > 0) {
  words <- strsplit(line, "\t")[[1]]
  reply <- tryCatch(
    paste("@ok", suppressWarnings(do.call(handlers[[words[1]]], as.list(words[-1])))),
    error = function(error) paste("@failed", conditionMessage(error))
  )
  cat("\n", reply, "\n", sep = "")
  flush(stdout())
}
