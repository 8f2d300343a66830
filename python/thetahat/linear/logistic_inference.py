"""Standard errors for unpenalised and Firth logistic regression."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from thetahat import _native
from thetahat._types import Floats
from thetahat.inputs import Labels, Matrix
from thetahat.linear.covariance import CLASSICAL, Covariance
from thetahat.linear.digest import KEPT_FEATURES
from thetahat.linear.inference import NOT_IDENTIFIED, NOT_IDENTIFIED_NOTE, criteria
from thetahat.linear.logistic_solver import Solved
from thetahat.linear.ridge_solver import fit_ridge
from thetahat.linear.summary import Summary

# A softmax's information costs rows x parameters², which a fit need not otherwise spend.
MOST_SOFTMAX_PARAMETERS = 500
# Keeps a row in the moments when its probability rounds to 0 or 1.
_LEAST_CURVATURE = 1e-30
# A factor that no finite estimate plausibly owes to a separated one.
_RUNAWAY = 30


class Information(NamedTuple):
    """What one logistic fit keeps for its summary."""

    outputs: int  # The classes, less the first.
    log_likelihood: float
    weight: float
    weighted: bool
    separated: tuple[int, ...]
    # Of X under the weights w p (1 − p), or for a softmax under w.
    moments: _native.Moments | None = None
    # For a softmax, the information in the coordinates z of `Covariance`, less the first class.
    softmax: Floats | None = None
    meat: Floats | None = None
    cov_type: str = CLASSICAL

    def add_to(self, listing: Summary, fit_intercept: bool) -> Summary:
        outputs, columns = self.outputs, len(listing.coef) // self.outputs
        separated = np.isin(np.arange(columns) - fit_intercept, self.separated)
        # An intercept is taken to diverge along with them, until it is shown not to.
        separated[0] |= bool(fit_intercept and self.separated)
        stderr, free, rank = np.full((outputs, columns), np.nan), np.zeros(columns, bool), columns
        if self.moments is not None:
            covariance = Covariance.of(self.moments, fit_intercept)
            plain, rank = covariance.standard_errors(), covariance.rank
            free = np.isnan(plain)
            if outputs == 1:
                stderr[0] = covariance.standard_errors(self.meat)
                if fit_intercept and self.separated:
                    separated[0] = _intercept_diverges(covariance.full_root(), self.separated)
            elif self.softmax is not None:
                blocks: Any = np.linalg.inv(self.softmax).reshape(
                    len(covariance.root.T) + 1, outputs, -1, outputs
                )
                stderr[:] = [covariance.standard_errors(blocks[:, k, :, k]) for k in range(outputs)]
        stderr[:, separated] = np.nan
        remarks = np.select([separated, free], ["separated", NOT_IDENTIFIED], "")
        notes = {
            f"Standard errors are robust ({self.cov_type}).": self.meat is not None,
            "Weights count as repeated rows. For class weights or sampling weights, use a robust "
            "cov_type.": self.weighted and self.meat is None,
            "Separated coefficients have no finite estimate. Use firth=True, or a penalty.": (
                self.separated
            ),
            NOT_IDENTIFIED_NOTE: (free & ~separated).any(),
            f"Standard errors need more rows than columns, and at most {KEPT_FEATURES:,} columns. "
            f"With several classes they need at most {MOST_SOFTMAX_PARAMETERS} coefficients, "
            "weight in every class and no separation.": (
                self.moments is None or (outputs > 1 and self.softmax is None)
            ),
        }
        return replace(
            listing,
            stderr=stderr.ravel(),
            remarks=remarks.tolist() * outputs,
            notes=listing.notes + [note for note, applies in notes.items() if applies],
            **criteria(self.log_likelihood, rank * outputs, self.weight),
        )


def examine(
    solved: Solved,
    X: Matrix,
    labels: Labels,
    weights: Floats | None,
    fit_intercept: bool,
    cov_type: str,
) -> tuple[Solved, Information]:
    """The fit of the smallest norm among those as good as `solved`, and its information."""
    data, own, curvature = curvature_data(
        solved.coef[0], solved.intercept[0], X, labels, weights, fit_intercept
    )
    counts = np.ones(len(own)) if weights is None else weights
    separated = tuple(solved.points.diverging)
    information = Information(
        len(labels.classes) - 1,
        float((counts * own).sum()),
        float(counts.sum()),
        weights is not None,
        separated,
    )
    binary = labels.outputs == 1
    if not _native.suits_moments(data):
        return solved, information
    # Dependent columns leave a choice. Regressing the logits on X takes the smallest norm.
    fits = fit_ridge(data, np.zeros(1))
    if fits.rank < data.features and not separated:
        even = fit_ridge(data.reweighted(weights), np.zeros(1)) if binary else fits
        solved = solved._replace(coef=even.coef[None], intercept=even.intercept[None])
    if fits.moments is None or (data.features > KEPT_FEATURES and cov_type == CLASSICAL):
        return solved, information
    information = information._replace(moments=fits.moments)
    if cov_type != CLASSICAL:
        residuals = (1 - 2.0 * labels.codes) * np.expm1(own) / curvature
        meat = Covariance.of(fits.moments, fit_intercept).robust_meat(
            data, residuals, fits.moments.count, cov_type
        )
        return solved, information._replace(meat=meat, cov_type=cov_type)
    small = (data.features + 1) * (labels.outputs - 1) <= MOST_SOFTMAX_PARAMETERS
    if not binary and small and not separated and labels.totals(weights).all():
        data = _native.Dataset(X, labels.codes, weights, fit_intercept)
        information = information._replace(softmax=_softmax_information(solved, data, fits.moments))
    return solved, information


def curvature_data(
    coef: Floats,
    intercept: Floats,
    X: Matrix,
    labels: Labels,
    weights: Floats | None,
    fit_intercept: bool,
) -> tuple[_native.Dataset, Floats, Any]:
    """The logits under the weights of `Information`, each row's log likelihood, and p (1 − p)."""
    logits = _native.predict(X, coef, intercept)
    logs = _native.class_probabilities(logits, True)
    own = np.take_along_axis(logs, labels.codes.astype(np.intp)[:, None], axis=1)[:, 0]
    curvature: Any = 1.0
    if labels.outputs == 1:
        curvature = np.exp(logs[:, 0] + logs[:, 1]).clip(min=_LEAST_CURVATURE)
        weights = curvature * (np.ones(len(own)) if weights is None else weights)
    return _native.Dataset(X, logits, weights, fit_intercept), own, curvature


def _softmax_information(solved: Solved, data: _native.Dataset, moments: _native.Moments) -> Floats:
    coef, intercept = solved.coef[0], solved.intercept[0]
    loss = _native.LogLoss(data, len(coef))
    loss.evaluate(np.vstack([intercept + coef @ loss.offsets, coef.T]).ravel())
    return whitened_information(loss.hessian(), loss.offsets, moments, data.fit_intercept)


def whitened_information(
    mean_hessian: Floats, offsets: Floats, moments: _native.Moments, fit_intercept: bool
) -> Floats:
    """`Information.softmax`, from the Hessian of the mean loss for the columns less `offsets`."""
    size, upper = moments.features + 1, np.triu(mean_hessian)
    classes = len(upper) // size
    hessian = moments.weight * (upper + np.triu(upper, 1).T).reshape(size, classes, size, classes)
    covariance = Covariance.of(moments, fit_intercept)
    basis = covariance._replace(centre=covariance.centre - offsets).full_root()
    whitened = np.einsum("ia,ikjl,jb->akbl", basis, hessian[:, 1:, :, 1:], basis, optimize=True)
    if not fit_intercept:
        whitened[0, :, 0, :] = np.eye(classes - 1)  # Its coordinate is unused, but must invert.
    return np.asarray(whitened.reshape(len(whitened) * (classes - 1), -1))


def _intercept_diverges(root: Floats, separated: tuple[int, ...]) -> bool:
    """Whether its error is huge, or would be far smaller if the separated values were known."""
    directions = np.linalg.qr(root[np.add(separated, 1)].T)[0]
    remaining = np.linalg.norm(root[0] - directions @ (directions.T @ root[0]))
    return bool(np.linalg.norm(root[0]) > _RUNAWAY * min(float(remaining), 1.0))
