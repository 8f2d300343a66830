"""Bad input gets an error that names the cause, and leaves the estimator as it was."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import is_regressor
from sklearn.exceptions import NotFittedError

from tests.estimators import for_each, output


def with_value(array, position, value):
    changed = np.array(array, dtype=np.float64)
    changed[position] = value
    return changed


def weights_with(value):
    return lambda X, y: (X, y, with_value(np.ones(len(y)), 7, value))


# How to spoil the arguments of `fit`, and what the message must say.
SPOILED = {
    "NaN in X": (lambda X, y: (with_value(X, (7, 2), np.nan), y), "NaN in row 7, column 2"),
    "infinity in X": (lambda X, y: (with_value(X, (7, 2), -np.inf), y), "infinity in row 7, col"),
    "NaN in y": (lambda X, y: (X, with_value(y, 7, np.nan)), "y contains NaN in row 7"),
    "infinity in y": (lambda X, y: (X, with_value(y, 7, np.inf)), "y contains infinity in row 7"),
    "masked X": (lambda X, y: (np.ma.masked_equal(X, X[7, 2]), y), "masked in row 7"),
    "huge X": (lambda X, y: (X * 1e200, y), "too large"),
    "no rows": (lambda X, y: (X[:0], y[:0]), "0 sample"),
    "no columns": (lambda X, y: (X[:, :0], y), "0 feature"),
    "flat X": (lambda X, y: (X[:, 0], y), "Reshape your data"),
    "text X": (lambda X, y: (np.full(X.shape, "a"), y), "must hold numbers"),
    "complex X": (lambda X, y: (X + 1j, y), "Complex data"),
    "no y": (lambda X, y: (X, None), "y is None"),
    "short y": (lambda X, y: (X, y[:-1]), "X has 60 rows and y has 59"),
    "y of three axes": (lambda X, y: (X, y[:, None, None]), "shape"),
    "negative weight": (weights_with(-1), "sample_weight is -1.0 in row 7"),
    "NaN weight": (weights_with(np.nan), "sample_weight is nan in row 7"),
    "infinite weight": (weights_with(np.inf), "sample_weight is inf in row 7"),
    "zero weights": (lambda X, y: (X, y, np.zeros(len(y))), "at least one non-zero"),
    "short weights": (lambda X, y: (X, y, np.ones(59)), "sample_weight has 59"),
}


@for_each()
@pytest.mark.parametrize("fault", SPOILED)
def test_bad_data_is_named_and_changes_nothing(subject, fault):
    spoil, message = SPOILED[fault]
    arguments = spoil(*subject.data())
    for model in (subject.new(), subject.new().fit(*subject.data(40, 3))):
        before = pickle.dumps(model)
        with pytest.raises((ValueError, TypeError), match=message):
            model.fit(*arguments)
        assert pickle.dumps(model) == before


@for_each()
@pytest.mark.parametrize("shape", [(2003, 19), (21, 45)])
def test_nan_in_the_last_entry_is_found_on_every_route(subject, shape):
    X, y = subject.data(*shape)
    X[-1, -1] = np.nan
    holders = [np.asarray, np.asfortranarray, np.float32]
    for hold in holders + [sparse.csr_array, sparse.csc_array] * subject.takes_sparse:
        for weights in (None, with_value(np.ones(len(y)), -1, 0)):
            with pytest.raises(ValueError, match=f"row {shape[0] - 1}, column {shape[1] - 1}"):
                subject.new().fit(hold(X), y, sample_weight=weights)


@for_each()
def test_every_parameter_refuses_nonsense_by_name(subject):
    X, y = subject.data()
    accepted = []
    for name, default in subject.model.get_params(deep=False).items():
        out_of_range = [-2, np.nan] if type(default) in (int, float) else []
        for value in ["nonsense", *out_of_range, *subject.bad_parameters.get(name, [])]:
            try:
                subject.new(**{name: value}).fit(X, y)
            except (ValueError, TypeError) as error:
                if name in str(error):
                    continue
            accepted.append((name, value))
    assert not accepted


@for_each()
def test_prediction_refuses_bad_data(subject):
    X, y = subject.data()
    with pytest.raises(NotFittedError):
        subject.new().predict(X)
    model = subject.new().fit(X, y)
    with pytest.raises(ValueError, match=r"X has 3 features, but \w+ is expecting 4"):
        model.predict(X[:, :3])
    for value, word in ((np.nan, "NaN"), (np.inf, "infinity")):
        with pytest.raises(ValueError, match=f"{word} in row 7, column 2"):
            model.predict(with_value(X, (7, 2), value))


@for_each(lambda subject: is_regressor(subject.model))
def test_scoring_refuses_a_bad_target(subject):
    X, y = subject.data()
    model = subject.new().fit(X, y)
    with pytest.raises(ValueError, match="NaN in row 7"):
        model.score(X, with_value(y, 7, np.nan))
    with pytest.raises(ValueError, match="y has 59"):
        model.score(X, y[:-1])


@for_each(lambda subject: subject.takes_sparse)
@pytest.mark.parametrize("index", [-1, 4])
def test_a_sparse_index_out_of_range_is_refused(subject, index):
    X, y = subject.data()
    X = sparse.csr_array(X)
    X.indices[11] = index
    with pytest.raises(ValueError, match="sparse"):
        subject.new().fit(X, y)


@for_each()
def test_constant_columns_give_a_finite_model(subject):
    X, y = subject.data()
    X[:, 1], X[:, 2] = 0, 0.1
    assert np.isfinite(output(subject.new().fit(X, y), X)).all()


@for_each(lambda subject: is_regressor(subject.model))
def test_a_constant_target_is_predicted(subject):
    X, _ = subject.data()
    predicted = subject.new().fit(X, np.full(len(X), 0.1)).predict(X)
    np.testing.assert_allclose(predicted, 0.1, rtol=subject.tolerance)
