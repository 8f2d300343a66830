"""Races thetahat against other CPU libraries and updates docs/benchmarks.md."""

import argparse
import os
import signal
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from threadpoolctl import threadpool_limits

from bench import machine, report
from bench.cache import Cache
from bench.datasets import Source
from bench.flops import measure_peak_gflops
from bench.libraries import LIBRARIES, library_of
from bench.processes import BENCH, Workers
from bench.race import Race, Rules
from bench.results import Result, load_results, write_json
from bench.rows import ROWS, Row, select

RESULTS = BENCH / "results.json"
DOCS = BENCH.parent / "docs"
VARIATIONS = ("only", "seed", "order", "scale", "threads")  # Any of these makes a run unofficial.


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", help="row names or prefixes of them (default: all)")
    add("--list", action="store_true", help="list the rows and stop")
    add("--render", action="store_true", help="rewrite the docs from stored results and stop")
    add("--only", type=lambda names: names.split(","), default=[], metavar="A,B",
        help="run these contestants, and take the others' times from earlier runs")  # fmt: skip
    add("--seed", type=int, default=0, help="seed of the data")
    add("--order", choices="CF", default="C", help="thetahat's input: C or CSR, Fortran or CSC")
    add("--scale", type=float, default=1.0, help="factor on the number of rows")
    add("--threads", type=int, default=machine.available_cores(), help="default: all cores")
    add("--no-defaults", action="store_true", help="skip the peers' runs on their defaults")
    add("--limit", type=float, default=60.0, help="seconds after which any run is stopped")
    add("--peak", type=float, help="the machine's float32 GFLOP/s (default: measured)")
    add("--cache", type=Path, default=BENCH / ".bench_cache", help="folder of tuned tolerances")
    add("--data", type=Path, default=BENCH.parents[1] / "shared" / "data", help="holds real/")
    add("--fashion-mnist", type=Path, default=Path("/usr/share/datasets/fashion-mnist"),
        help="folder of the idx files (default: Debian's)")  # fmt: skip
    add("--adelie-python", default=os.environ.get("ADELIE_PYTHON", sys.executable),
        help="an interpreter that has adelie (default: $ADELIE_PYTHON)")  # fmt: skip
    return parser


def race_row(row: Row, workers: Workers, args: argparse.Namespace) -> Result:
    try:
        problem = row.dataset(Source(args.seed, args.scale, args.data, args.fashion_mnist))
    except FileNotFoundError:
        return Result()
    cache = Cache(args.cache, row.name, problem, args.seed, args.threads)
    rules = Rules(args.order, args.limit, args.only, with_defaults=not args.no_defaults)
    with tempfile.TemporaryDirectory(prefix="thetahat-bench-") as folder:
        result = Race(row, problem, Path(folder), workers, cache, rules).run()
    result.machine = machine.describe(args.threads)
    libraries = set(map(library_of, result.runs))
    result.versions = {name: v for name, v in workers.versions.items() if name in libraries}
    if row.flops and result.ours.status == "ok":
        result.share_of_peak = row.flops(problem) / result.ours.seconds / (args.peak * 1e9)
    return result


def render_docs() -> None:
    from bench.chart import draw_ratios  # Trial runs need no matplotlib.

    results = load_results(RESULTS)
    races = [(row, results[row.name]) for row in ROWS if row.name in results]
    if races:
        report.update_page(DOCS / "benchmarks.md", races)
        draw_ratios(DOCS / "benchmarks.svg", races)


def race_rows(rows: list[Row], args: argparse.Namespace, *, official: bool) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Clean up as after Ctrl-C.
    machine.confine_to(args.threads)
    if args.peak is None and any(row.flops for row in rows):
        args.peak = measure_peak_gflops(args.threads)
        print(f"Peak: {args.peak:.0f} GFLOP/s in float32\n")
    # One BLAS thread here, lest a pool still spin from scoring while a contestant is timed.
    with threadpool_limits(1), closing(Workers(args.threads, args.adelie_python)) as workers:
        for row in rows:
            result = race_row(row, workers, args)
            print(report.terminal_text(row, result), flush=True)
            if official:
                write_json(RESULTS, load_results(RESULTS) | {row.name: result})
    if official:
        render_docs()


def main() -> None:
    parser = make_parser()
    args = parser.parse_args()
    try:
        rows = select(args.rows)
    except ValueError as error:
        parser.error(str(error))
    if unknown := [name for name in args.only if library_of(name) not in LIBRARIES]:
        parser.error(f"unknown contestant {unknown[0]!r}; choose from {', '.join(LIBRARIES)}")

    if args.list:
        for row in rows:
            print(f"{row.name:22} {row.target:4g}×  {row.title:48} {row.peers}")
    elif args.render:
        render_docs()
    else:
        official = all(getattr(args, name) == parser.get_default(name) for name in VARIATIONS)
        race_rows(rows, args, official=official)


if __name__ == "__main__":
    main()
