"""Awkward data gives an optimal model, a warning or a reason: never a silently wrong model."""

import re
import warnings
from contextlib import contextmanager
from inspect import signature
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.exceptions import ConvergenceWarning

import thetahat as th
from tests.estimators import for_each, output
from tests.reference.optimality import logistic_residuals, squared_residuals, violation
from tests.support import ALL_LAYOUTS, assert_close, regression

pytestmark = pytest.mark.kernel

# The refusals that finite data can earn.
REASONS = re.compile(
    "Change their units|n_samples=|only one class|positive weight|members in each class"
    "|too far outside the range"
)


def _assigned(array, where, values):
    array = array.copy()
    array[where] = values
    return array


QUIRKS = {
    "correlated": lambda X, random: X / 100 + random.normal(size=(len(X), 1)),
    "mostly zero": lambda X, random: X * (random.random(X.shape) < 0.2),
    "whole numbers": lambda X, random: X.round(),
    "repeated column": lambda X, random: _assigned(X, np.s_[:, -1], X[:, 0]),
    "repeated rows": lambda X, random: X[np.arange(len(X)) // 2],
    "zero column": lambda X, random: _assigned(X, np.s_[:, 0], 0),
    "constant column": lambda X, random: _assigned(X, np.s_[:, -1], 0.5),
    "zero rows": lambda X, random: _assigned(X, np.s_[::2], 0),
    "mixed units": lambda X, random: X * 2.0 ** random.integers(-12, 12, X.shape[1]),
}
# These leave too few digits for a check of optimality in float64.
EXTREMES = {
    "offset": lambda X, random: X + 1e12,
    "outlier": lambda X, random: _assigned(X, (0, 0), 1e12),
    "subnormals": lambda X, random: np.where(random.random(X.shape) < 0.3, 1e-320, X),
    "huge": lambda X, random: X * random.choice([1e30, 1e120, 1e150]),
    "tiny": lambda X, random: X * random.choice([1e-30, 1e-120, 1e-150]),
}
WEIGHTS = {
    "none": lambda rows, random: None,
    "some zero": lambda rows, random: np.r_[1.0, random.integers(0, 3, rows - 1)],
    "wild": lambda rows, random: 10.0 ** random.uniform(-4, 4, rows),
}


class Problem(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None
    layout: str

    @property
    def held(self):
        return ALL_LAYOUTS[self.layout](self.X)

    @property
    def classes(self):
        return (self.y > np.median(self.y)).astype(int)

    @property
    def total(self):
        return len(self.y) if self.weights is None else self.weights.sum()

    def violation(self, residuals_of, y, coefs, intercepts, alphas, l1_ratio, **options):
        # The reference takes the spread of a constant y, and divides by it.
        if np.ptp(y) == 0:
            return np.abs(self.X @ np.transpose(coefs) + intercepts - y[0]).max()
        model = coefs, intercepts, alphas, l1_ratio
        return violation(residuals_of, self.X, y, *model, sample_weight=self.weights, **options)


@st.composite
def problems(draw, extreme=False):
    rows = draw(st.sampled_from([17, 40, 8, 3, 2, 1, 67]))
    columns = draw(st.sampled_from([3, 1, 7, max(rows - 1, 1), rows, rows + 1, 33]))
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    X = random.normal(size=(rows, columns))
    y = X[:, :3].sum(axis=1) + random.normal(size=rows)
    for name in draw(st.lists(st.sampled_from(list(QUIRKS)), max_size=3, unique=True)):
        X = QUIRKS[name](X, random)
    if extreme:
        X = EXTREMES[draw(st.sampled_from(list(EXTREMES)))](X, random)
        y = y * draw(st.sampled_from([1, 1, 0, 1e-20, 1e20, 1e150])) + draw(st.sampled_from([0, 7]))
    weights = WEIGHTS[draw(st.sampled_from(list(WEIGHTS)))](rows, random)
    return Problem(X, y, weights, draw(st.sampled_from(list(ALL_LAYOUTS))))


@contextmanager
def unless_explained(reasons=REASONS):
    """Leave the block at a ConvergenceWarning, or at an error that gives one of the reasons."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        warnings.simplefilter("error", ConvergenceWarning)
        try:
            yield
        except ConvergenceWarning:
            pass
        except ValueError as error:
            if not reasons.search(str(error)):
                raise


PENALTIES = st.sampled_from([0.1, 1e-3, 10.0, 1e30])


@settings(max_examples=300)
@given(problems(), st.just(0.0) | PENALTIES, st.booleans())
def test_ridge_is_optimal(problem, alpha, positive):
    model = th.Ridge(alpha, positive=positive).fit(problem.held, problem.y, problem.weights)
    fit = [model.coef_], [model.intercept_], [alpha / problem.total], 0
    assert problem.violation(squared_residuals, problem.y, *fit, positive=positive) < 1e-5


@settings(max_examples=300)
@given(problems(), PENALTIES, st.sampled_from([1.0, 0.5, 1e-9, 0.0]), st.booleans())
def test_elastic_net_is_optimal(problem, alpha, l1_ratio, standardize):
    model = th.ElasticNet(alpha, l1_ratio=l1_ratio, standardize=standardize)
    model.fit(problem.held, problem.y, problem.weights)
    fit = [model.coef_], [model.intercept_], [alpha], l1_ratio
    assert problem.violation(squared_residuals, problem.y, *fit, standardize=standardize) < 1e-4


@settings(max_examples=300)
@given(problems(), PENALTIES, st.sampled_from([0.0, 0.5, 1.0]))
def test_logistic_regression_is_optimal(problem, alpha, l1_ratio):
    with unless_explained(re.compile("only one class")):
        model = th.LogisticRegression(C=1 / alpha, l1_ratio=l1_ratio)
        model.fit(problem.held, problem.classes, problem.weights)
        fit = [model.coef_], [model.intercept_], [alpha / problem.total], l1_ratio
        assert problem.violation(logistic_residuals, problem.classes, *fit) < 1e-4


@settings(max_examples=100)
@given(problems())
def test_paths_are_optimal_throughout(problem):
    for solve, l1_ratio, divisor in ((th.lasso_path, 1, 1), (th.ridge_path, 0, problem.total)):
        path = solve(problem.held, problem.y, alphas=5, sample_weight=problem.weights)
        fit = path.coef, path.intercept, path.alphas / divisor, l1_ratio
        assert problem.violation(squared_residuals, problem.y, *fit) < 1e-4


@settings(max_examples=100)
@given(problems(), st.integers(-400, 400), st.integers(-400, 400))
def test_least_squares_follows_any_change_of_units(problem, x_power, y_power):
    X, y, weights, _ = problem
    expected = th.LinearRegression().fit(X, y, weights).predict(X)
    scaled = problem._replace(X=X * 2.0**x_power).held
    model = th.LinearRegression().fit(scaled, y * 2.0**y_power, weights)
    assert_close(model.predict(scaled) / 2.0**y_power, expected, 1e-7)


@pytest.mark.parametrize("model", [th.LinearRegression(), th.Ridge()], ids=str)
@pytest.mark.parametrize("shape", [(70, 17), (17, 20), (17, 70)], ids=str)
@pytest.mark.parametrize("unit", [1e9, 1e18])
def test_a_column_in_huge_units_leaves_the_others_their_say(model, shape, unit):
    X, y = regression(*shape)
    X[:, 0] *= unit
    model.fit(X, y)
    fit = [model.coef_], [model.intercept_], [getattr(model, "alpha", 0) / len(y)], 0
    assert violation(squared_residuals, X, y, *fit) < 1e-5


@pytest.mark.parametrize("unit", [2.0**-410, 2.0**440])
def test_wide_dependent_rows_fit_in_the_most_extreme_units(unit):
    X, y = regression(17, 20)
    X[1], y[1] = X[0], y[0]
    assert_close(th.LinearRegression().fit(X * unit, y).predict(X * unit), y, 1e-9)


def test_a_huge_penalty_leaves_tiny_coefficients_and_not_zeros():
    X, y = regression(200, 100)
    slopes = (X - X.mean(axis=0)).T @ y
    assert_close(th.Ridge(1e30, positive=True).fit(X, y).coef_ * 1e30, slopes.clip(0), 1e-9)


@pytest.mark.parametrize("scale", [1e6, 1e16])
def test_a_distant_warm_start_ends_at_the_optimum(scale):
    X, y = regression(40, 7)
    model = th.Lasso(0.1, warm_start=True).fit(X, y * scale).fit(X, y)
    assert violation(squared_residuals, X, y, [model.coef_], [model.intercept_], [0.1], 1) < 1e-5


@settings(max_examples=200)
@given(problems())
def test_more_polynomial_terms_never_fit_worse(problem):
    X, y, weights, _ = problem = problem._replace(X=problem.X[:, :2])
    fits = [th.PolynomialRegression(degree).fit(problem.held, y, weights) for degree in (1, 3)]
    line, cubic = (np.average((y - fit.predict(X)) ** 2, weights=weights) for fit in fits)
    assert cubic <= line + 1e-6 * np.mean(y**2)


@for_each()
@settings(max_examples=100)
@given(problems(extreme=True))
def test_extreme_data_gives_finite_predictions_or_a_reason(subject, problem):
    problem = problem._replace(X=problem.X[:, :9])  # Polynomials would grow large.
    with unless_explained():
        model = subject.new().fit(problem.held, subject.target(problem.y), problem.weights)
        assert np.isfinite(output(model, problem.held)).all()


@settings(max_examples=200)
@given(problems(extreme=True))
def test_paths_and_unsupervised_models_stay_finite_on_extreme_data(problem):
    X, options = problem.held, {"alphas": 4, "sample_weight": problem.weights}
    for compute in (
        lambda: th.ridge_path(X, problem.y, **options).predict(X),
        lambda: th.enet_path(X, problem.y, **options).predict(X),
        lambda: th.logistic_path(X, problem.classes, **options).predict(X),
        lambda: th.ShiftDetector().fit(X).check(X).pvalue,
        lambda: th.nn.VAE(2, (4,), max_iter=2, tol=None, random_state=0).fit(X).transform(X),
    ):
        with unless_explained():
            assert np.isfinite(compute()).all()


@for_each()
@settings(max_examples=20)
@given(
    st.sampled_from(["?", "u1", "i1", ">i2", "u4", "i8", "u8", "f2", "f4", ">f4", "g"]),
    st.sampled_from([-2, -1, 0, 1]),
)
def test_any_dtype_and_stride_gives_the_fit_of_a_plain_copy(subject, dtype, step):
    X, y = subject.data(rows=40)
    stored = np.abs(X).round().astype(dtype).repeat(2, axis=0)
    X = np.lib.stride_tricks.as_strided(
        stored[-1 if step < 0 else 0 :], X.shape, (step * stored.strides[0], stored.strides[1])
    )
    with unless_explained():
        expected = output(subject.new().fit(X.astype(float), y), X.astype(float))
        assert_close(output(subject.new().fit(X, y), X), expected, subject.tolerance)


@for_each()
@pytest.mark.parametrize("value", [0, 1e-300, 1 - 1e-16, 1e300, 10**400], ids=lambda v: str(v)[:7])
def test_extreme_parameters_give_finite_predictions_or_a_reason(subject, value):
    X, y = subject.data(rows=30)
    for name, parameter in signature(type(subject.model)).parameters.items():
        if isinstance(parameter.default, float):
            with unless_explained(re.compile(f"{name}|diverged|range of float64")):
                assert np.isfinite(output(subject.new(**{name: value}).fit(X, y), X)).all()
