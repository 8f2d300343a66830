"""Tune a net's learning rate, with each fit of the search on a Dask worker."""

import joblib
from dask.distributed import Client
from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV

import thetahat as th

if __name__ == "__main__":  # Worker processes import this file.
    X, y = load_digits(return_X_y=True)
    net = th.MLPClassifier((32,), max_iter=10, tol=None, random_state=0)
    search = GridSearchCV(net, {"learning_rate_init": [1e-4, 1e-3, 1e-2, 1e-1]}, cv=3, n_jobs=-1)

    # For a cluster that is already running, pass its scheduler's address instead.
    client = Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with client, joblib.parallel_config(backend="dask"):
        search.fit(X, y)

    results = search.cv_results_
    for rate, score in zip(
        results["param_learning_rate_init"], results["mean_test_score"], strict=True
    ):
        print(f"learning rate {rate:<6g} accuracy {score:.3f}")
    print("best:", search.best_params_)
