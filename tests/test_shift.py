"""ShiftDetector holds its level, and finds and names real changes.

``python -m tests.test_shift`` prints the tables of rates in the manual.
"""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse, stats
from sklearn.exceptions import NotFittedError

import thetahat as th


def correlated(random, rows):
    """Columns 0 to 2 have correlations of 0.8. Columns 3 to 5 are independent."""
    X = random.normal(size=(rows, 6))
    X[:, :3] = (X[:, :3] + 2 * random.normal(size=(rows, 1))) / np.sqrt(5)
    return X


DISTRIBUTIONS = {
    "normal": correlated,
    "log-normal": lambda random, rows: np.exp(2 * correlated(random, rows)),
    "Cauchy": lambda random, rows: random.standard_cauchy((rows, 6)),
    "0/1": lambda random, rows: 1.0 * (correlated(random, rows) > [0, 0, 1, 0, 1, 1]),
    "rare 0/1": lambda random, rows: 1.0 * (random.random((rows, 6)) < 0.01),
}


def false_alarms(distribution, new_rows, trials, old_rows=200, level=0.05):
    random, alarms = np.random.default_rng(new_rows), 0
    for _ in range(trials):
        X = DISTRIBUTIONS[distribution](random, old_rows + new_rows)
        alarms += th.ShiftDetector(level).fit(X[:old_rows]).check(X[old_rows:]).shifted
    return alarms


CHANGES = {
    "Moved by half a standard deviation": lambda random, column: column + 0.5,
    "Multiplied by 1.5": lambda random, column: 1.5 * column,
    "Shuffled": lambda random, column: random.permutation(column),
}


def detections(change, new_rows, trials):
    random, named = np.random.default_rng(new_rows), 0
    for _ in range(trials):
        old, new = correlated(random, 500), correlated(random, new_rows)
        new[:, 1] = CHANGES[change](random, new[:, 1])
        named += "x1" in th.ShiftDetector().fit(old).check(new).features
    return named


@pytest.fixture
def old():
    return correlated(np.random.default_rng(1), 1000)


@pytest.mark.parametrize("level", [0.05, np.float32(0.05)], ids=repr)
def test_a_report_is_true_only_if_it_found_a_shift(old, level):
    detector = th.ShiftDetector(level).fit(old)
    assert detector.check(old + 1)
    assert not detector.check(old)


@pytest.fixture
def new():
    return correlated(np.random.default_rng(2), 300)


def found(report):
    return [(change.feature, change.kind) for change in report.changes]


@pytest.mark.parametrize("new_rows", [3, 60])
@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
def test_false_alarms_come_at_the_stated_level(distribution, new_rows):
    lowest, highest = stats.binom.interval(0.999, 120, 0.2)
    alarms = false_alarms(distribution, new_rows, 120, old_rows=80, level=0.2)
    assert alarms <= highest
    # Rare ones leave so few outcomes that no test can use up its level.
    assert alarms >= lowest or distribution == "rare 0/1"


@pytest.mark.parametrize("change", CHANGES)
def test_modest_changes_are_usually_caught_in_a_hundred_rows(change):
    assert detections(change, 100, 10) >= 8


def test_a_moved_column_is_named_alone_with_its_size(old, new):
    new[:, 1] += 1.5
    report = th.ShiftDetector().fit(old).check(new)
    assert report.shifted
    assert found(report) == [("x1", "mean")]
    size = (new[:, 1].mean() - old[:, 1].mean()) / old[:, 1].std()
    assert report.changes[0].size == pytest.approx(size)


@pytest.mark.parametrize("factor", [0.5, 2, 1000])
def test_a_rescaled_column_is_named_alone_with_its_size(old, new, factor):
    new[:, 1] *= factor
    report = th.ShiftDetector().fit(old).check(new)
    assert report.features == ["x1"]
    spread = report.changes[found(report).index(("x1", "spread"))]
    assert spread.size == pytest.approx(new[:, 1].std() / old[:, 1].std())


@pytest.mark.parametrize("form", [np.asarray, np.exp, np.sign])
def test_a_shuffled_column_comes_first_among_those_it_was_related_to(old, new, form):
    old, new = form(old), form(new)
    new[:, 2] = np.random.default_rng(0).permutation(new[:, 2])
    report = th.ShiftDetector().fit(old).check(new)
    assert found(report)[0] == ("x2", "relation")
    assert set(report.features) <= {"x0", "x1", "x2"}
    change = report.changes[0]
    expected = [np.corrcoef(X.T)[2, int(change.partner[1])] for X in (old, new)]
    assert [change.before, change.after] == pytest.approx(expected)


def test_a_new_relation_is_found(old, new):
    new[:, 4] = new[:, 5]
    assert set(th.ShiftDetector().fit(old).check(new).features) == {"x4", "x5"}


def test_a_constant_column_is_quiet_until_it_changes(old, new):
    old[:, 3], new[:, 3] = 0.1, 0.1
    detector = th.ShiftDetector().fit(old)
    assert not detector.check(new).shifted
    new[:, 3] = 0.2
    assert detector.check(new).features == ["x3"]
    assert detector.check(new).changes[0].size == np.inf


def test_rare_columns_do_not_hide_a_change_in_a_small_batch(old, new):
    rare = np.random.default_rng(0).random((1010, 40)) < 0.002
    new[:, 4] += 2
    report = th.ShiftDetector().fit(np.c_[old, rare[10:]]).check(np.c_[new[:10], rare[:10]])
    assert report.features == ["x4"]


def test_units_change_nothing(old, new):
    new[:, 0] += 0.22
    scale, offset = np.array([1e-9, 1, 1e9, -3, 1, 1]), np.array([0, 1e9, 0, 0, 5, 0])
    plain = th.ShiftDetector().fit(old).check(new)
    scaled = th.ShiftDetector().fit(old * scale + offset).check(new * scale + offset)
    assert (scaled.pvalue, found(scaled)) == (plain.pvalue, found(plain))
    assert [c.size for c in scaled.changes] == pytest.approx([c.size for c in plain.changes])


def test_rounding_to_float32_is_no_shift(old):
    tenths = np.c_[old.round(1), np.full(len(old), 0.1)]
    assert th.ShiftDetector().fit(tenths).check(tenths.astype(np.float32)).pvalue == 1


def test_rounding_in_float64_is_no_shift(old):
    tenths = np.c_[old.round(1), np.full(len(old), 0.3)]
    assert th.ShiftDetector().fit(tenths).check(np.nextafter(tenths, 2 * tenths)).pvalue == 1


def test_a_change_of_rates_is_not_taken_for_a_change_of_relations(old, new):
    report = th.ShiftDetector().fit(old[:, 3:] > 0).check(new[:, 3:] > 1)
    assert len(report.features) == 3
    assert "relation" not in [change.kind for change in report.changes]


@pytest.mark.parametrize(
    "container", [np.asfortranarray, sparse.csr_array, sparse.csc_matrix, pd.DataFrame]
)
def test_every_container_gives_the_same_report(old, new, container):
    old, new = old.clip(0), (new * [1, 1, 1, 2, 1, 1]).clip(0)
    expected = th.ShiftDetector().fit(old).check(new)
    assert expected.shifted
    assert str(th.ShiftDetector().fit(container(old)).check(container(new))) == str(expected)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_report_names_the_columns_and_levels_of_a_frame(old, new, frame):
    before = frame({"age": old[:, 0], "smokes": np.where(old[:, 4] > 1, "yes", "no")})
    after = frame({"smokes": np.where(new[:, 4] > 0, "yes", "no"), "age": new[:, 0]})
    report = th.ShiftDetector().fit(before).check(after)
    assert report.features == ["smokes[yes]"]
    assert "Shift found in 300 new rows" in str(report)
    assert f"smokes[yes]  mean {np.mean(old[:, 4] > 1):g} to" in str(report)


def test_the_sample_is_bounded_and_drawn_from_all_of_sorted_rows(new):
    old = correlated(np.random.default_rng(3), 20_000)
    detector = th.ShiftDetector(max_rows=500).fit(old[old[:, 0].argsort()])
    assert detector._profile.sample.shape == (500, 6)
    assert not detector.check(new).shifted


def test_wide_data_is_tested_without_relations():
    X = np.random.default_rng(0).normal(size=(80, 1001))
    X[50:, 1000] += 3
    report = th.ShiftDetector().fit(X[:50]).check(X[50:])
    assert report.features == ["x1000"]
    assert "Relations were not tested" in str(report)


def test_bad_input_is_named(old, new):
    with pytest.raises(NotFittedError):
        th.ShiftDetector().check(new)
    for level in (0, 0.95, "5%"):
        with pytest.raises(ValueError, match="level"):
            th.ShiftDetector(level).fit(old)
    with pytest.raises(ValueError, match="at least 2"):
        th.ShiftDetector().fit(old[:1])
    with pytest.raises(ValueError, match="5 features"):
        th.ShiftDetector().fit(old).check(new[:, :5])
    new[7, 2] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        th.ShiftDetector(max_rows=2).fit(old).check(new)


def test_a_baseline_level_that_vanishes_is_named():
    random = np.random.default_rng(0)
    old = pd.DataFrame({"x": random.normal(size=1200), "town": list("abcdefgh") * 150})
    report = th.ShiftDetector().fit(old).check(old[old["town"] != "a"][:140])
    ((feature, kind, before, after, *_),) = report.changes
    assert (feature, kind, before, after) == ("town[a]", "mean", 0.125, 0)


def test_a_change_is_printed_with_enough_digits_to_see_it():
    times = 1.7e9 + np.arange(100.0)[:, None]
    report = th.ShiftDetector().fit(times).check(times + 50)
    assert "mean 1700000050 to 1700000100" in repr(report)


if __name__ == "__main__":
    for name in DISTRIBUTIONS:
        rates = [f"{false_alarms(name, rows, 1000) / 1000:.1%}" for rows in (1, 10, 200)]
        print("|", " | ".join([name, *rates]), "|", flush=True)
    for name in CHANGES:
        print(f"| {name} | {detections(name, 20, 100)}% | {detections(name, 100, 100)}% |")
