#include "nn/trainer.h"

#include "core/memory.h"
#include "core/parallel.h"
#include "core/product.h"

namespace thetahat {
namespace {

// A thread must have this many multiplications in a step's forward pass to earn back its two
// meetings.
constexpr double kWorkPerPart = 1.5e5;
constexpr std::size_t kCachedBytes = 1 << 20;
constexpr Index kChunkValues = 6 << 10;

}  // namespace

template <class T>
Trainer<T>::Trainer(const Network<T>& net, View<T> state, Index batch_size)
    : net_(net),
      given_state_(state),
      state_(allocate<T>(state.rows, state.cols)),
      batch_size_(batch_size),
      parts_(std::clamp<Index>(
          Index(std::min(net.work() * double(batch_size) / kWorkPerPart, double(batch_size))), 1,
          thread_count())),
      chunks_(parts_),
      sums_(Matrix::Zero(parts_, 16)) {
  double stashed = 0;
  for (Index k = 0; k < net.size(); ++k) stashed += double(net.layer(k).stash_per_row());
  require_memory(stashed * double(batch_size) * sizeof(T), "A batch of this size");

  Index largest = 0;
  for (Index k = 0; k < net.size(); ++k) {
    const Layer<T>& layer = net.layer(k);
    stash_offsets_.push_back(stash_offsets_.back() + layer.stash_per_row() * batch_size);
    // Each part takes its share of every layer, so that they finish together.
    const Index height =
        std::max<Index>(kChunkValues / std::max<Index>(layer.weight_cols, 1) / 24, 1) * 24;
    for (Index part = 0; part < parts_; ++part) {
      const Indices own = part_of({0, layer.weight_rows}, part, parts_, 2);
      for (Index done = 0; done < own.size(); done += height) {
        const Indices rows = own.slice(done, height);
        chunks_[part].push_back({k, rows[0], rows.size(),
                                 net.offset(k) + rows[0] * layer.weight_cols,
                                 rows.size() * layer.weight_cols});
        largest = std::max(largest, chunks_[part].back().count);
      }
    }
  }
  stash_.setZero(stash_offsets_.back() + 1);
  chunk_gradients_.resize(parts_, round_up(largest, 32));
  for (Index part = 0; part < parts_; ++part) {
    workers_.push_back(std::make_unique<Worker<T>>(net, state_.data(), ceil_div(batch_size, parts_),
                                                   0, net.size(), stash_.data(), stash_offsets_));
  }
}

template <class T>
double Trainer<T>::propagate(const Examples& examples, Indices batch, std::uint64_t seed) {
  parallel_for(parts_, [&](Index part) {
    [[maybe_unused]] const FlushSubnormals flushing;
    Worker<T>& worker = *workers_[part];
    const Indices own = part_of({0, batch.size()}, part, parts_);
    worker.clear_gradient();
    double loss = 0;
    for (Index done = 0; done < own.size(); done += worker.capacity()) {
      if (done > 0) check_interrupt();
      const Indices positions = own.slice(done, worker.capacity()),
                    rows = batch.slice(positions[0], positions.size());
      worker.forward(examples, rows, positions[0], 1 / double(batch.size()), seed);
      loss += worker.loss(examples, rows);
      worker.backward();
    }
    sums_(part, 0) = loss;
  });
  return sums_.col(0).sum();
}

template <class T>
template <class Visit>
void Trainer<T>::for_each_chunk(Visit visit) {
  parallel_for(parts_, [&](Index part) {
    [[maybe_unused]] const FlushSubnormals flushing;
    for (Index visited = 0; const Chunk& chunk : chunks_[part]) {
      if (++visited % 32 == 0) check_interrupt();
      visit(part, chunk);
    }
  });
}

template <class T>
void Trainer<T>::form_gradient(const Chunk& chunk, Index batch, T* out) const {
  const Layer<T>& layer = net_.layer(chunk.layer);
  if (layer.stash_per_row() > 0) {
    return layer.gradient_from_stash(
        stash_.data() + stash_offsets_[chunk.layer], batch, chunk.first_row,
        {out, chunk.rows, layer.weight_cols},
        state_.size() * sizeof(T) > kCachedBytes
            ? Lookahead(View<const T>(state_).col_range(chunk.offset, chunk.count))
            : Lookahead());
  }
  std::fill_n(out, chunk.count, 0);
  for (const auto& worker : workers_)
    add_values(out, worker->gradient(chunk.layer) + chunk.first_row * layer.weight_cols,
               chunk.count);
}

template <class T>
void Trainer<T>::update(const OptimizerSettings& settings, Index step, Index batch) {
  const bool clipping = settings.clip_norm < kInfinity;
  double scale = 1;
  if (clipping) {
    sums_.col(0).setZero();
    for_each_chunk([&](Index part, const Chunk& chunk) {
      form_gradient(chunk, batch, &whole_gradient_[chunk.offset]);
      sums_(part, 0) +=
          whole_gradient_.segment(chunk.offset, chunk.count).template cast<double>().squaredNorm();
    });
    scale = std::min(1.0, settings.clip_norm / std::sqrt(sums_.col(0).sum()));
  }
  const OptimizerStep<T> optimizer(settings, step, batch);
  for_each_chunk([&](Index part, const Chunk& chunk) {
    T* gradient = clipping ? &whole_gradient_[chunk.offset] : &chunk_gradients_(part, 0);
    if (!clipping) form_gradient(chunk, batch, gradient);
    const Layer<T>& layer = net_.layer(chunk.layer);
    const Index biases = chunk.first_row + chunk.rows == layer.weight_rows ? layer.weight_cols : 0;
    const auto apply = [&](Index first, Index count, bool penalised) {
      const Index at = chunk.offset + first;
      optimizer.apply(&state_(0, at), &state_(1, at), &state_(2, at), gradient + first, count,
                      scale, penalised);
    };
    apply(0, chunk.count - biases, true);
    if (biases > 0) apply(chunk.count - biases, biases, false);
  });
}

template <class T>
double Trainer<T>::epoch(const Examples& examples, Indices rows, bool shuffle, std::uint64_t seed,
                         const OptimizerSettings& settings, Index& steps) {
  copy(state_, given_state_);
  IndexList order(rows.size());
  for (Index i = 0; i < rows.size(); ++i) order[i] = rows[i];
  Random random(seed, steps);
  if (shuffle) random.shuffle(order);
  if (settings.clip_norm < kInfinity) whole_gradient_.resize(state_.cols());
  double total = 0;
  for (Index first = 0; first < rows.size() && std::isfinite(total); first += batch_size_) {
    check_interrupt();
    const Indices batch = Indices(order).slice(first, batch_size_);
    total += propagate(examples, batch, random.bits()) * double(batch.size());
    update(settings, ++steps, batch.size());
  }
  copy(given_state_, state_);
  return total;
}

template <class T>
double Trainer<T>::gradient(const Examples& examples, Indices batch, std::uint64_t seed, T* out) {
  require(batch.size() <= batch_size_, "The batch is larger than the trainer's.");
  copy(state_, given_state_);
  const double loss = propagate(examples, batch, seed);
  std::fill_n(out, state_.cols(), 0);
  for_each_chunk(
      [&](Index, const Chunk& chunk) { form_gradient(chunk, batch.size(), out + chunk.offset); });
  return loss;
}

template class Trainer<float>;
template class Trainer<double>;

}  // namespace thetahat
