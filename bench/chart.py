"""Draws each row's ratio to the fastest peer beside its target."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from bench.report import Races, shape_text

MET, MISSED, INK = "#2a6f97", "#e09f3e", "#222222"
TICKS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500)


def draw_ratios(file: Path, races: Races) -> None:
    races = [(row, result) for row, result in races if result.ratio]
    if not races:
        return
    ratios = [result.ratio for _, result in races]
    targets = [row.target for row, _ in races]
    labels = [f"{row.title}  ({shape_text(result)})" for row, result in races]
    colours = [MET if result.meets(row.target) else MISSED for row, result in races]
    places = range(len(races))

    figure = Figure(figsize=(9, 1 + 0.24 * len(races)), layout="constrained")
    axes = figure.subplots()
    axes.set_xscale("log")
    axes.barh(places, [ratio - 1 for ratio in ratios], left=1, height=0.62, color=colours)
    axes.plot(targets, places, "|", color=INK, markersize=11, label="target")
    figures = axes.secondary_yaxis("right")
    figures.set_yticks(places, [f"{ratio:.1f}×" for ratio in ratios], fontsize=8.5)
    figures.tick_params(length=0)
    figures.spines[:].set_visible(False)

    axes.set_xticks(TICKS, [f"{tick:g}×" for tick in TICKS])
    axes.set_yticks(places, labels)
    axes.set(xlim=(min(1, *ratios), 1.1 * max(ratios + targets)), ylim=(len(races) - 0.4, -0.6))
    axes.set_xlabel("Speed of thetahat relative to the fastest peer")
    axes.set_axisbelow(True)
    axes.grid(axis="x", color="#e6e6e6")
    axes.tick_params(which="both", length=0, labelsize=8.5)
    axes.minorticks_off()
    axes.spines[:].set_visible(False)
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), frameon=False, borderaxespad=0)
    # Without a date and random ids, the same results give the same file.
    with matplotlib.rc_context({"svg.hashsalt": "thetahat", "svg.fonttype": "none"}):
        figure.savefig(file, metadata={"Date": None})
