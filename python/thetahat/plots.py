"""Pictures of arrays. Each function draws on `ax`, or on a new figure, and returns the axes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from thetahat._types import Floats

Axes = Any  # matplotlib is optional.

_NAMED_LINES = 8
_LONGEST_LABEL = 32
_MOST_POINTS = 20_000


def plot_path(
    penalties: Floats,
    coef: Floats,
    names: Sequence[str],
    labels: tuple[str, str],
    chosen: float | None = None,
    ax: Axes = None,
) -> Axes:
    """A line for each column of `coef`. The largest are coloured and named, and the rest grey."""
    # A figure of our own has room for the legend beside the lines.
    place = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False} if ax is None else {}
    ax = _axes(ax)
    from matplotlib.collections import LineCollection

    sizes = np.abs(coef).max(axis=0)
    # Those that count in the chosen model come first.
    own = sizes if chosen is None else np.abs(coef[np.abs(penalties - chosen).argmin()])
    order = np.lexsort((-sizes, -own))[: np.count_nonzero(sizes)]
    named, others = order[:_NAMED_LINES], order[_NAMED_LINES:]
    _penalty_axis(ax, penalties, labels[0])
    ax.axhline(0, color="black", linewidth=0.5)
    if others.size:
        lines = np.stack(np.broadcast_arrays(penalties, coef[:, others].T), axis=-1)
        grey = LineCollection(list(lines), colors="0.75", linewidths=0.6, zorder=1)
        grey.set(label=f"{others.size:,} more", rasterized=others.size > 500)
        ax.add_collection(grey)
    marker = "o" if len(penalties) == 1 else None
    colours = [f"C{k + (k >= 7)}" for k in range(len(named))]  # C7 is grey.
    handles = [
        ax.plot(penalties, coef[:, j], color=colour, marker=marker, label=names[j])[0]
        for j, colour in zip(named, colours, strict=True)
    ]
    if others.size:
        handles.append(grey)
    if chosen is not None:
        handles.append(ax.axvline(chosen, color="black", linestyle="--", label="chosen"))
    ax.autoscale_view()
    ax.set_ylabel(labels[1])
    _legend(ax, handles, **place)
    return ax


def plot_cv(
    candidates: Floats,
    validation: Floats,
    standard_error: Floats,
    training: Floats | None,
    choices: Mapping[str, float],
    labels: tuple[str, str],
    ax: Axes = None,
) -> Axes:
    """Validation errors with their bars, and a vertical line for each rule's choice."""
    ax = _axes(ax)
    if candidates.dtype.kind == "i":
        ax.set(xticks=candidates, xlabel=labels[0])
    else:
        _penalty_axis(ax, candidates, labels[0])
    style = {"fmt": "o-", "markersize": 3, "linewidth": 1, "ecolor": "0.75"}
    handles = [ax.errorbar(candidates, validation, standard_error, label="validation", **style)]
    if training is not None:
        handles += ax.plot(candidates, training, color="C1", label="training")
    for (rule, value), dashes in zip(choices.items(), ("--", ":"), strict=False):
        label = f"{rule}: {value:.3g}"
        handles.append(ax.axvline(value, color="black", linestyle=dashes, label=label))
    if validation.min() > 0 and validation.max() > 100 * validation.min():
        ax.set_yscale("log")
    ax.set_ylabel(labels[1], parse_math=False)
    _legend(ax, handles)
    return ax


def plot_residuals(predicted: Floats, residuals: Floats, ax: Axes = None) -> Axes:
    """Residuals against predictions, with a colour for each column."""
    ax = _axes(ax)
    rows, targets = predicted.shape
    shown = np.arange(rows)
    if rows > _MOST_POINTS:
        # A sample shows the bulk, and the worst rows are what the plot is for.
        worst = np.argpartition(-np.abs(residuals), 100, axis=0)[:100]
        shown = np.union1d(np.random.default_rng(0).choice(rows, _MOST_POINTS, False), worst)
        ax.set_title(f"{len(shown):,} of {rows:,} rows, with the largest residuals", size="medium")
    style = {"s": 14, "linewidths": 0, "alpha": np.clip(20 / np.sqrt(len(shown)), 0.25, 0.8)}
    handles = [
        ax.scatter(predicted[shown, t], residuals[shown, t], label=f"target {t}", **style)
        for t in range(targets)
    ]
    ax.axhline(0, color="black", linewidth=0.8)
    ax.set(xlabel="predicted", ylabel="observed − predicted")
    if 1 < targets <= _NAMED_LINES:
        _legend(ax, handles)
    return ax


def plot_loss(training: ArrayLike, validation: ArrayLike | None = None, ax: Axes = None) -> Axes:
    """The loss of each epoch."""
    ax = _axes(ax)
    given = {"training": training, "validation": validation}
    curves = {name: np.asarray(losses) for name, losses in given.items() if losses is not None}
    handles = [
        ax.plot(np.arange(1, len(losses) + 1), losses, ".-", markersize=3, label=name)[0]
        for name, losses in curves.items()
    ]
    losses = np.concatenate([each[~np.isnan(each)] for each in curves.values()])
    if losses.size and losses.max() > 10 * losses.min() > 0:
        ax.set_yscale("log")
    ax.xaxis.get_major_locator().set_params(integer=True)
    ax.set(xlabel="epoch", ylabel="loss")
    _legend(ax, handles)
    return ax


def _axes(ax: Axes) -> Axes:
    if ax is not None:
        if not hasattr(ax, "axhline"):
            raise TypeError(f"ax must be one matplotlib Axes, but is a {type(ax).__name__}.")
        return ax
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("Plots need matplotlib: pip install 'thetahat[plot]'.") from error
    return pyplot.subplots(layout="constrained")[1]


def _penalty_axis(ax: Axes, penalties: Floats, label: str) -> None:
    if penalties.all():
        ax.set_xscale("log")
    elif penalties.any():
        ax.set_xscale("symlog", linthresh=penalties[penalties > 0].min())
    ax.set_xlabel(label)


def _legend(ax: Axes, handles: list[Any], **place: Any) -> None:
    if not handles:
        return
    # Labels are set afterwards, as matplotlib would drop "_id" and typeset "$a_b$".
    legend = ax.legend(handles, ["-"] * len(handles), fontsize="small", **place)
    for text, handle in zip(legend.get_texts(), handles, strict=True):
        label = handle.get_label()
        if len(label) > _LONGEST_LABEL:
            label = f"{label[: _LONGEST_LABEL // 2]}…{label[1 - _LONGEST_LABEL // 2 :]}"
        text.set(text=label, parse_math=False, usetex=False)
