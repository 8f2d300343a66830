"""Turns results into tables, for the terminal and for the docs."""

import re
from pathlib import Path

from bench.libraries import LIBRARIES, THETAHAT, library_of, title_of
from bench.results import Result, Run, fastest_peer
from bench.rows import Row

Races = list[tuple[Row, Result]]

NOTHING = "\N{EN DASH}"
SUMMARY_HEADER = (
    *("Job", "Shape", "thetahat", "Fastest peer", "Ratio", "Target"),
    *("Accuracy (peer)", "Memory (peer)", "Share of peak"),
)
DETAIL_HEADER = ("Contestant", "Time", "Tolerance", "Accuracy", "Memory", "On its defaults")


def shape_text(result: Result) -> str:
    return " × ".join(f"{size:,}" for size in result.shape)


def _time(run: Run) -> str:
    if run.seconds is None:
        return run.status
    seconds = float(f"{run.seconds:.3g}")
    unit, factor = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{'> ' if run.status == 'overtime' else ''}{seconds * factor:.3g} {unit}"


def _accuracy(row: Row, run: Run) -> str:
    if run.quality is not None:
        return f"{row.task.quality} {run.quality:.4g}"
    if run.error is None:
        return NOTHING
    error = f"{run.error:.0e}" if run.error >= 1e-14 else "< 1e-14"  # The objective's rounding.
    return f"{error}, penalty {run.choice}" if run.choice else error


def _memory(run: Run) -> str:
    return NOTHING if run.memory is None else f"{run.memory / 1e6:,.1f} MB"


def _target(row: Row, result: Result) -> str:
    if result.ratio is None:
        return f"{row.target:g}×"
    verdict = "met" if result.meets(row.target) else "missed"
    return f"{row.target:g}× {verdict if result.is_accurate else 'missed on accuracy'}"


def _summary_cells(row: Row, result: Result) -> tuple[str, ...]:
    if not result.runs:
        return (row.title, "data missing", *[NOTHING] * (len(SUMMARY_HEADER) - 2))
    leader = fastest_peer(result.runs)
    peer = result.runs[leader] if leader else Run("missing")
    return (
        row.title,
        shape_text(result),
        _time(result.ours),
        f"{title_of(leader)} {_time(peer)}" if leader else NOTHING,
        f"**{result.ratio:.1f}×**" if result.ratio else NOTHING,
        _target(row, result),
        f"{_accuracy(row, result.ours)} ({_accuracy(row, peer)})",
        f"{_memory(result.ours)} ({_memory(peer)})",
        f"{result.share_of_peak:.0%}" if result.share_of_peak else NOTHING,
    )


def _detail_cells(row: Row, result: Result) -> list[tuple[str, ...]]:
    lines = []
    defaults = dict(result.defaults)
    for contestant in sorted(result.runs, key=lambda name: name != THETAHAT):
        run = result.runs[contestant]
        default = defaults.pop(library_of(contestant), None)
        on_defaults = _time(default) if default else NOTHING
        if default and default.status == "ok":
            on_defaults += f", {_accuracy(row, default)}"
        time = _time(run) + (" (inaccurate)" if run.status == "ok" and not run.counts else "")
        tolerance = f"{run.tolerance:.0e}" if run.tolerance else NOTHING
        accuracy = _accuracy(row, run)
        lines.append((title_of(contestant), time, tolerance, accuracy, _memory(run), on_defaults))
    return lines


def terminal_text(row: Row, result: Result) -> str:
    if not result.runs:
        return f"{row.name}: data missing\n"
    ratio = f"{result.ratio:.2f}×" if result.ratio else "no ratio"
    heading = f"{row.name} ({shape_text(result)}): {ratio}, target {_target(row, result)}"
    if result.share_of_peak:
        heading += f", {result.share_of_peak:.0%} of peak"
    lines = [DETAIL_HEADER, *_detail_cells(row, result)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    table = ["  " + "  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
    return "\n".join([heading, *table, ""])


def _markdown(header: tuple[str, ...], lines: list[tuple[str, ...]]) -> str:
    rule = ("---",) * len(header)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, rule, *lines])


def _summary(races: Races) -> str:
    machines = sorted({result.machine for _, result in races if result.runs})
    versions = sorted({pair for _, result in races for pair in result.versions.items()})
    software = ", ".join(f"{LIBRARIES[name].title} {version}" for name, version in versions)
    return "\n\n".join(
        [
            "![Speed of thetahat relative to the fastest peer](benchmarks.svg)",
            _markdown(SUMMARY_HEADER, [_summary_cells(*race) for race in races]),
            f"Measured on {'; '.join(machines)}, with {software}.",
        ]
    )


def _details(races: Races) -> str:
    return "\n\n".join(
        f"### `{row.name}`: {row.title}, {shape_text(result)}\n\n"
        + _markdown(DETAIL_HEADER, _detail_cells(row, result))
        for row, result in races
        if result.runs
    )


def update_page(page: Path, races: Races) -> None:
    """Rewrites what lies between `<!-- NAME:begin -->` and `<!-- NAME:end -->`."""
    text = page.read_text(encoding="utf-8")
    for name, content in (("summary", _summary(races)), ("details", _details(races))):
        markers = rf"(<!-- {name}:begin -->).*?(<!-- {name}:end -->)"
        text = re.sub(markers, rf"\1\n{content}\n\2", text, flags=re.DOTALL)
    page.write_text(text, encoding="utf-8")
