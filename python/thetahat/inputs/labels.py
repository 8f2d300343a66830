"""Class labels of any type."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from thetahat import _checks
from thetahat._types import Data, Floats
from thetahat.inputs.arrays import as_design, read_matrix
from thetahat.inputs.targets import require_rows, require_target, warn_of_column_vector


class Labels(NamedTuple):
    """The sorted classes, and each row's position among them.

    With several labels a row, `codes` is a matrix of 0 and 1, and `classes` numbers its columns.
    """

    classes: NDArray[Any]
    codes: NDArray[Any]

    @classmethod
    def read(cls, y: Data, rows: int, classes: Data = None) -> "Labels":
        """`classes`, if given, are all that there can be."""
        values = _label_array(y)
        require_rows("y", len(values), rows)
        if values.ndim == 2:
            return cls(np.arange(values.shape[1]), _indicators(values))
        found, codes = _encode(values)
        if classes is not None:
            known = _encode(_label_array(classes))[0]
            position = {label: k for k, label in enumerate(known.tolist())}
            if unknown := [label for label in found.tolist() if label not in position]:
                raise ValueError(
                    f"y has the class {unknown[0]!r}, which is not in {known.tolist()}."
                )
            found, codes = known, np.array([position[label] for label in found.tolist()])[codes]
        if len(found) < 2:
            raise ValueError(f"y needs two classes or more, but has only one class: {found[0]}.")
        return cls(found, codes.astype(np.uint8 if len(found) <= 256 else np.float64, copy=False))

    @property
    def multilabel(self) -> bool:
        return self.codes.ndim == 2

    @property
    def outputs(self) -> int:
        return 1 if len(self.classes) == 2 and not self.multilabel else len(self.classes)

    def totals(self, weights: Floats | None) -> Floats:
        """The weight of each class."""
        codes = self.codes if self.codes.dtype == np.uint8 else self.codes.astype(np.int64)
        return np.bincount(codes, weights, len(self.classes)).astype(np.float64)

    def column(self, label: int) -> "Labels":
        """One of several labels, as two classes."""
        return Labels(np.arange(2), self.codes[:, label])

    def weighted(self, class_weight: Any, weights: Floats | None) -> Floats | None:
        """The sample weights times those of each row's class."""
        if class_weight is None:
            return weights
        if self.multilabel:
            raise ValueError("class_weight has no meaning for several labels. Use sample_weight.")
        if isinstance(class_weight, Mapping):
            classes = self.classes.tolist()
            unknown = [label for label in class_weight if label not in classes]
            if unknown and any(label not in class_weight for label in classes):
                raise ValueError(
                    f"class_weight names {unknown[0]!r}, but the classes are {classes}."
                )
            factors = np.array(
                [_checks.number("class_weight", class_weight.get(c, 1)) for c in classes]
            )
        else:
            if not (isinstance(class_weight, str) and class_weight == "balanced"):
                raise _checks.refuse("class_weight", 'a dict by class, or "balanced"', class_weight)
            totals = self.totals(weights)
            factors = totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, np.inf)
        by_row = factors[self.codes.astype(np.intp)] * (1 if weights is None else weights)
        if not by_row.any():
            raise ValueError("class_weight and sample_weight leave no row with a positive weight.")
        return by_row  # type: ignore[no-any-return]


def matches(y: Data, predicted: NDArray[Any]) -> NDArray[np.bool_]:
    """Which rows have all their labels as predicted."""
    values = _label_array(y)
    require_rows("y", len(values), len(predicted))
    if values.shape != predicted.shape:
        raise ValueError(f"y has shape {values.shape}, but the predictions {predicted.shape}.")
    if values.ndim == 2:
        return (_indicators(values) == predicted).all(axis=1)  # type: ignore[no-any-return]
    classes, codes = _encode(values)
    if isinstance(classes[0], str) != isinstance(predicted[0], str):
        raise ValueError(
            f"y has labels such as {classes.item(0)!r}, but the model {predicted.item(0)!r}. "
            "Give y in the type that it had in fitting."
        )
    return classes[codes] == predicted  # type: ignore[no-any-return]


def _indicators(values: NDArray[Any]) -> NDArray[np.uint8]:
    if not ((values == 0) | (values == 1)).all():
        raise ValueError("A y with several columns must hold only 0 and 1, one column a label.")
    return values.astype(np.uint8)


def is_missing(label: Any) -> bool:
    return not isinstance(label, str) and str(label) in ("None", "nan", "<NA>", "NaT")


def _label_array(y: Data) -> NDArray[Any]:
    if type(y) is not np.ndarray:
        require_target(y)
        if np.ma.is_masked(y):
            raise _missing(int(np.argwhere(y.mask)[0, 0]), "a masked value")
        y = _dense_labels(y) if sparse.issparse(y) else y
        # NumPy would turn a NaN among strings into the class "nan".
        mixed = isinstance(y, list | tuple) and len({isinstance(label, str) for label in y}) > 1
        y = np.asarray(y, dtype=object if mixed else None)
    if y.ndim == 2 and y.shape[1] == 1:
        warn_of_column_vector()
        return y[:, 0]  # type: ignore[no-any-return]
    if y.ndim not in (1, 2) or y.size == 0:
        raise ValueError(f"y should be a 1d array of labels, but has shape {y.shape}.")
    return y  # type: ignore[no-any-return]


def _dense_labels(y: Data) -> NDArray[Any]:
    """By way of the kernels, which check the indices that SciPy would trust."""
    table = as_design(read_matrix(y if y.ndim == 2 else y.reshape(-1, 1))).read()
    return table.astype(y.dtype).reshape(y.shape)


def _encode(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    if values.dtype.kind == "O":
        return _encode_objects(values.tolist())
    if values.dtype.kind in "biuf":
        # Two classes need no sort, which would take as long as a small fit.
        lowest, highest = values.min(), values.max()
        is_high = values == highest
        if lowest < highest and (is_high | (values == lowest)).all():
            return _checked(np.array([lowest, highest]), values), is_high.view(np.uint8)
    classes = _checked(np.unique(values), values)
    return classes, np.searchsorted(classes, values)


def _encode_objects(labels: list[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    distinct = set(labels)
    if not all(isinstance(label, str) for label in distinct):
        for row, label in enumerate(labels):
            if is_missing(label):
                raise _missing(row, repr(label))
        if (uniform := np.array(labels)).dtype.kind in "biuf":
            return _encode(uniform)
    try:
        position = {label: k for k, label in enumerate(sorted(distinct))}
    except TypeError:
        types = sorted({type(label).__name__ for label in distinct})
        raise ValueError(
            f"Unknown label type: y mixes {' and '.join(types)}. Use one type."
        ) from None
    codes = np.fromiter(map(position.__getitem__, labels), np.int64, len(labels))
    return np.fromiter(position, object, len(position)), codes


def _checked(classes: NDArray[Any], values: NDArray[Any]) -> NDArray[Any]:
    if classes.dtype.kind in "fmM" and not np.isfinite(classes).all():
        row = int(np.argmin(np.isfinite(values)))
        raise _missing(row, "NaN" if np.isnan(values[row]) else "infinity")
    if classes.dtype.kind == "c" or (classes.dtype.kind == "f" and (classes % 1).any()):
        raise ValueError(
            "Unknown label type: continuous. y must hold classes; for numbers, use a regressor."
        )
    return classes


def _missing(row: int, what: str) -> ValueError:
    return ValueError(f"Input y contains {what} in row {row}. Drop the row or fill in its class.")
