"""Fits to Dask collections, on a cluster of two worker processes."""

import os
import re
from functools import partial
from pathlib import Path
from uuid import uuid4

import dask
import dask.array as da
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import thetahat as th
from thetahat import _native, nn

ROWS = 1200
CHUNKS = (300, 0, 1, 399, 500)
random = np.random.default_rng(0)
X = random.normal(size=(ROWS, 5)) * [1, 10, 0.1, 1, 1] + [0, 100, 0, -5, 0]
signal = (X - X.mean(axis=0)) @ [1, 0.1, -8, 0, 0]
y = signal + random.normal(size=ROWS)
weights = random.integers(0, 4, ROWS) * (np.arange(ROWS) >= 300.0)
binary = np.where(y > 0.5, "yes", "no")
three = np.digitize(y, [-1, 1])

DIRECT = [
    th.LinearRegression(),
    th.LinearRegression(fit_intercept=False),
    th.Ridge(30.0, standardize=True),
    th.BayesianRidge(),
    th.Lasso(0.05, tol=1e-12),
    th.ElasticNet(0.05, positive=True, tol=1e-12),
    th.RidgeCV(cv=7),
    th.LassoCV(tol=1e-12),
    th.ElasticNetCV(l1_ratio=[0.3, 0.9], alphas=20, standardize=True, tol=1e-12),
]


@pytest.fixture(scope="module", autouse=True)
def client():
    with pytest.MonkeyPatch.context() as environment:
        environment.delenv("OMP_NUM_THREADS", raising=False)
        environment.setenv("PYTHONPATH", str(Path(__file__).parents[1]), prepend=os.pathsep)
        options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
        with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:  # noqa: SIM117
            with Client(cluster) as client:
                yield client


def lazy(values, chunks=CHUNKS):
    return da.from_array(values, chunks=(chunks, *values.shape[1:]))


def assert_same_model(found, expected, rtol=1e-9):
    for name in ("coef_", "intercept_", "alpha_", "mse_path_", "train_mse_path_"):
        if hasattr(expected, name):
            value = getattr(expected, name)
            atol = rtol * np.abs(value).max()
            assert_allclose(getattr(found, name), value, rtol=0, atol=atol, strict=True)


def leave_mark(folder, block):
    (folder / uuid4().hex).touch()
    return block


def counted(folder, values):
    """X and y from one source, which leaves a file each time that it makes a block."""
    table = lazy(np.column_stack([X, values]), 300)
    table = table.map_blocks(partial(leave_mark, folder), meta=table._meta)
    return table[:, :-1], table[:, -1]


def passes(folder):
    return len(list(folder.iterdir())) / 4


@pytest.mark.parametrize("model", DIRECT, ids=repr)
def test_least_squares_models_equal_those_in_memory_after_one_pass(model, tmp_path):
    assert_same_model(clone(model).fit(*counted(tmp_path, y)), clone(model).fit(X, y))
    assert passes(tmp_path) == 1


@pytest.mark.parametrize("model", [th.LinearRegression(), th.RidgeCV(cv=3)], ids=repr)
def test_empty_weightless_and_unequal_blocks_change_nothing(model):
    targets = np.column_stack([y, -2 * y + X[:, 4]])
    found = clone(model).fit(da.from_array(X, (CHUNKS, 2)), lazy(targets, 170), weights)
    assert_same_model(found, clone(model).fit(X, targets, weights))


@pytest.mark.parametrize("y_chunks", [CHUNKS, 240, 500])
def test_unknown_chunk_sizes_are_paired_by_position(y_chunks):
    kept = X[:, 0] > -1
    lazy_X, lazy_y = lazy(X)[lazy(kept)], lazy(y, y_chunks)[lazy(kept, y_chunks)]
    for model in (th.Ridge(), th.RidgeCV(cv=4)):
        assert_same_model(clone(model).fit(lazy_X, lazy_y), clone(model).fit(X[kept], y[kept]))


@pytest.mark.parametrize("wrap", [lazy, np.asarray])
def test_each_row_may_name_its_fold(wrap):
    folds = np.random.default_rng(1).integers(-1, 4, ROWS)
    found = th.LassoCV(cv=wrap(folds), tol=1e-12).fit(lazy(X), lazy(y))
    assert_same_model(found, th.LassoCV(cv=folds, tol=1e-12).fit(X, y))


@pytest.mark.parametrize(
    ("path", "target", "tolerance"),
    [
        (th.ridge_path, y, 1e-9),
        (partial(th.lasso_path, tol=1e-12), y, 1e-9),
        (partial(th.logistic_path, standardize=True), binary, 1e-4),
    ],
)
def test_paths_equal_those_in_memory(path, target, tolerance):
    found, expected = path(lazy(X), lazy(target), alphas=4), path(X, target, alphas=4)
    assert_allclose(found.alphas, expected.alphas, rtol=1e-9)
    assert_allclose(found.coef, expected.coef, atol=tolerance)
    assert_allclose(found.predict(lazy(X)).compute(), found.predict(X), rtol=1e-12)


def test_ill_conditioned_data_keeps_its_digits():
    powers = np.vander(np.tile(np.arange(21.0), 300), 8, increasing=True)[:, 1:]
    model = th.LinearRegression().fit(lazy(powers, 1500), lazy(1 + powers.sum(axis=1), 1500))
    assert_allclose([model.intercept_, *model.coef_], 1, rtol=1e-9)


def test_a_parquet_folder_keeps_its_names_categories_and_summary(tmp_path):
    kinds = pd.CategoricalDtype(["low", "mid", "high"])
    frame = pd.DataFrame(X, columns=list("abcde")).assign(kind=kinds.categories[three], y=signal)
    frame = frame.assign(y=signal + X[:, 4] ** 2).sort_values("kind", ignore_index=True)
    dd.from_pandas(frame, npartitions=4).to_parquet(tmp_path)
    stored, frame = dd.read_parquet(tmp_path), frame.astype({"kind": kinds})
    with pytest.raises(ValueError, match=r"categories of 'kind'.*categorize"):
        th.Ridge().fit(stored.drop(columns="y"), stored["y"])
    stored = stored.astype({"kind": kinds})
    found = th.LinearRegression().fit(stored.drop(columns="y"), stored["y"])
    expected = th.LinearRegression().fit(frame.drop(columns="y"), frame["y"])
    assert_same_model(found, expected)
    assert found.summary().names == expected.summary().names
    assert_allclose(found.summary().stderr, expected.summary().stderr, rtol=1e-9)
    assert_allclose(found.predict(stored).compute(), expected.predict(frame), atol=1e-9)


def test_a_frame_of_unknown_length_is_read_once(tmp_path):
    frame = dd.from_pandas(pd.DataFrame(X, columns=list("abcde")).assign(y=y), npartitions=4)
    frame = frame.map_partitions(partial(leave_mark, tmp_path), meta=frame._meta)
    assert_same_model(th.Ridge().fit(frame[list("abcde")], frame["y"]), th.Ridge().fit(X, y))
    assert passes(tmp_path) == 1


@pytest.mark.parametrize(
    ("model", "labels"),
    [
        (th.LogisticRegression(), binary),
        (th.LogisticRegression(0.02, 1.0, standardize=True, class_weight="balanced"), binary),
        (th.LogisticRegression(fit_intercept=False), three),
        (th.LogisticRegression(0.1, 0.5, class_weight={0: 0, 1: 2}), three),
        (th.LogisticRegression(np.inf), binary),
        (th.LogisticRegression(np.inf), three),
    ],
)
def test_logistic_fits_equal_those_in_memory_though_blocks_lack_classes(model, labels):
    order = np.argsort(labels, kind="stable")
    given = X[order], labels[order], weights[order]
    found, expected = clone(model).fit(*map(lazy, given)), clone(model).fit(*given)
    assert_array_equal(found.classes_, expected.classes_)
    assert_same_model(found, expected, 1e-5)
    if np.inf == model.C:
        assert_allclose(found.summary().stderr, expected.summary().stderr, rtol=1e-4)


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (th.SGDRegressor(max_iter=8, tol=None), y),
        (th.SGDClassifier(max_iter=8, tol=None, class_weight="balanced"), three),
        (th.MLPRegressor((8,), max_iter=8, tol=None, learning_rate_init=0.01), y),
        (th.MLPClassifier((8,), max_iter=8, tol=None, learning_rate_init=0.01), binary),
    ],
)
def test_streamed_fits_score_as_those_in_memory(model, target):
    model = clone(model).set_params(random_state=0)
    found, expected = clone(model).fit(lazy(X), lazy(target)), model.fit(X, target)
    assert found.score(X, target) == pytest.approx(expected.score(X, target), abs=0.03)
    assert found.t_ == expected.t_


@pytest.mark.parametrize("kind", [th.SGDClassifier, th.MLPClassifier])
def test_streaming_rows_that_are_sorted_by_class_is_warned_of(kind):
    with pytest.warns(UserWarning, match="Shuffle the rows across the blocks"):
        kind(max_iter=1, tol=None).fit(lazy(X), np.sort(binary))


def test_an_autoencoder_streams_and_goes_on_from_its_last_fit():
    vae = nn.ConditionalVAE(2, (8,), max_iter=2, tol=None, warm_start=True, random_state=0)
    vae.fit(lazy(X), lazy(three)).fit(lazy(X), lazy(three))
    assert vae.t_ == 4 * ROWS
    assert vae.loss_curve_[-1] < vae.loss_curve_[0]


def test_a_net_takes_images_and_is_scaled_by_all_blocks():
    images = np.sort(np.random.default_rng(2).normal(size=60 * 16)).reshape(60, 4, 4, 1)
    net = nn.NetRegressor([nn.Conv2D(2, 3), nn.Flatten()], max_iter=1, tol=None, random_state=0)
    found, expected = clone(net).fit(lazy(images, 25), y[:60]), net.fit(images, y[:60])
    assert_allclose(found._net.inputs, expected._net.inputs, rtol=1e-6)
    assert_allclose(found._net.targets, expected._net.targets, rtol=1e-6)
    assert_allclose(found.predict(lazy(images, 25)).compute(), found.predict(images), rtol=1e-5)


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (th.LassoCV(), y),
        (th.LogisticRegression(), binary),
        (th.SGDRegressor(), y),
        (th.MLPRegressor(), y),
    ],
)
def test_a_nan_gives_the_usual_error_and_leaves_the_model_unfitted(model, target):
    spoilt = X.copy()
    spoilt[777, 3] = np.nan
    with pytest.raises(ValueError, match="NaN in row 777") as usual:
        model.fit(spoilt, target)
    with pytest.raises(ValueError, match=re.escape(str(usual.value))):
        model.fit(lazy(spoilt), lazy(target))
    assert not model.__sklearn_is_fitted__()


def test_predictions_are_lazy_and_outlast_a_later_fit(tmp_path):
    model = th.LogisticRegression().fit(X, binary)
    methods = model.predict, model.predict_proba, model.decision_function
    expected = [method(X) for method in methods]
    found = [method(counted(tmp_path, y)[0]) for method in methods]
    assert passes(tmp_path) == 0
    model.fit(X, three)
    for array, values in zip(found, expected, strict=True):
        assert (array.shape, array.dtype) == (values.shape, values.dtype)
        assert_array_equal(array.compute(), values)


def test_the_local_scheduler_serves_too():
    with dask.config.set(scheduler="threads"):
        assert_same_model(th.Ridge().fit(lazy(X), lazy(y)), th.Ridge().fit(X, y))


def test_a_search_runs_on_workers_that_each_have_one_kernel_thread(client):
    search = GridSearchCV(th.Ridge(), {"alpha": [1.0, 1e4]}, cv=2, n_jobs=-1)
    with joblib.parallel_config(backend="dask"):
        assert search.fit(X, y).best_params_ == {"alpha": 1.0}
    assert list(client.run(kernel_threads).values()) == [1, 1]


def kernel_threads():
    return _native.thread_count()


def end_this_worker_once(mark, block, block_id=None):
    if block_id[0] == 3 and not mark.exists():
        mark.touch()
        os._exit(1)
    return block


def test_a_worker_that_ends_in_mid_fit_changes_nothing(tmp_path):
    mark, blocks = tmp_path / "ended", lazy(X, 100)
    expected = th.LassoCV().fit(blocks, lazy(y))
    fatal = blocks.map_blocks(partial(end_this_worker_once, mark), meta=blocks._meta)
    found = th.LassoCV().fit(fatal, lazy(y))
    assert mark.exists()
    assert_same_model(found, expected, rtol=0)


def test_an_index_in_another_order_is_refused_across_blocks():
    frame = pd.DataFrame({"a": X[:, 0], "y": y, "w": weights})
    parts, expected = dd.from_pandas(frame, npartitions=4), th.Ridge().fit(X[:, :1], y).coef_
    backwards = frame[::-1]
    for other in (backwards, parts.sort_values("a"), dd.from_pandas(backwards, 3, sort=False)):
        with pytest.raises(ValueError, match="index of y has the labels of X's index in another"):
            th.Ridge().fit(parts[["a"]], other["y"])
    with pytest.raises(ValueError, match="index of sample_weight"):
        th.Ridge().fit(parts[["a"]], parts["y"], backwards["w"])
    for other in (frame, parts.repartition(npartitions=3), parts.reset_index(drop=True)):
        assert_allclose(th.Ridge().fit(parts[["a"]], other["y"]).coef_, expected, 1e-12)


def test_a_mask_outlives_the_cutting_of_blocks():
    masked = np.ma.masked_where(np.arange(ROWS) == 710, y)
    with pytest.raises(ValueError, match="y is masked in row 710"):
        th.Ridge().fit(lazy(X), da.from_array(masked, 250, asarray=False))


def test_saving_does_not_gather_lazy_folds(tmp_path):
    model = th.LassoCV(cv=lazy(np.arange(ROWS) % 3)).fit(lazy(X), lazy(y))
    with pytest.warns(UserWarning, match="cv can't be saved"):
        th.save(model, tmp_path / "lasso.npz")
    assert_array_equal(th.load(tmp_path / "lasso.npz").predict(X), model.predict(X))
