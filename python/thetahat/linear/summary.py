"""A table of coefficients, for a terminal, a notebook or a data frame."""

import textwrap
from dataclasses import dataclass, field
from html import escape
from typing import Any

import numpy as np
from scipy import special

from thetahat import _checks
from thetahat._types import Floats

# A longer table is cut to its largest entries.
_MOST_ROWS = 120
_FACTS = {
    "rows": "rows",
    "dof": "residual degrees of freedom",
    "sigma": "noise sd",
    "r2": "R²",
    "adjusted_r2": "adjusted R²",
    "log_likelihood": "log-likelihood",
    "aic": "AIC",
    "bic": "BIC",
}


def read_level(level: Any) -> float:
    return _checks.number("level", level, 0, 1, ends="()")


def critical_value(level: float, dof: float | None) -> float:
    """Half the width of a central interval of Student's t, or without `dof` of the normal."""
    tail = (1 - level) / 2
    return -float(special.ndtri(tail) if dof is None else special.stdtrit(dof, tail))


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """A model's coefficients, the intercept first. What the model can't claim is NaN or None.

    Attributes
    ----------
    names : list of str
    coef, stderr, statistic, pvalue : arrays of shape (k,)
        The statistic is t for least squares and z for logistic regression. Tests are two-sided.
    conf_int : array of shape (k, 2)
        Intervals that cover with probability `level`.
    remarks : list of str
        For each coefficient "not identified", "separated" or "".
    odds_ratio : array of shape (k,), or None
    positive_class : label or None
        The class whose odds a model of two classes gives.
    rows, dof, sigma, r2, adjusted_r2, log_likelihood, aic, bic : number or None
        `dof` is the residual degrees of freedom, and `sigma` the noise's standard deviation.
    notes : list of str
        How to read the table: the prior, the baselines, the meaning of the weights.
    """

    title: str
    names: list[str]
    coef: Floats
    stderr: Floats
    level: float
    remarks: list[str]
    notes: list[str] = field(default_factory=list)
    tested: bool = True
    log_odds: bool = False
    positive_class: Any = None
    rows: float | None = None
    dof: int | None = None
    sigma: float | None = None
    r2: float | None = None
    adjusted_r2: float | None = None
    log_likelihood: float | None = None
    aic: float | None = None
    bic: float | None = None

    @property
    def statistic(self) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.coef / (self.stderr if self.tested else np.nan)

    @property
    def pvalue(self) -> Floats:
        below = -np.abs(self.statistic)
        tail = special.ndtr(below) if self.dof is None else special.stdtr(self.dof, below)
        return np.asarray(2 * tail)

    @property
    def conf_int(self) -> Floats:
        reach = critical_value(self.level, self.dof) * self.stderr
        return np.column_stack([self.coef - reach, self.coef + reach])

    @property
    def odds_ratio(self) -> Floats | None:
        if not self.log_odds:
            return None
        with np.errstate(over="ignore"):
            return np.where([not remark for remark in self.remarks], np.exp(self.coef), np.nan)

    def to_frame(self) -> Any:
        """A pandas data frame, with a row for each name."""
        import pandas  # type: ignore[import-untyped]

        remarks = {"remark": self.remarks} if any(self.remarks) else {}
        return pandas.DataFrame(self._columns() | remarks, index=self.names)

    def __repr__(self) -> str:
        table, notes = self._table()
        table = [[cell if cell.isprintable() else repr(cell) for cell in row] for row in table]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = [
            "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip()
            for name, *cells in table
        ]
        lines.insert(1, "-" * (sum(widths) + 2 * len(widths) - 2))
        return "\n".join([self.title, "", *lines, "", *(textwrap.fill(n, 88) for n in notes)])

    def _repr_html_(self) -> str:
        (header, *body), notes = self._table()
        rows = [_html_row(header, "th"), *(_html_row(row, "td") for row in body)]
        # The classes keep MathJax away from names with dollar signs.
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<table><caption>{_html(self.title)}</caption>{''.join(rows)}</table>"
            f"<p>{'<br>'.join(map(_html, notes))}</p></div>"
        )

    def _columns(self) -> dict[str, Floats]:
        columns = {"coef": self.coef}
        if not np.isnan(self.stderr).all():
            columns["stderr"] = self.stderr
            if self.tested:
                columns.update(statistic=self.statistic, pvalue=self.pvalue)
            columns["lower"], columns["upper"] = self.conf_int.T
        if (odds := self.odds_ratio) is not None:
            columns["odds_ratio"] = odds
        return columns

    def _table(self) -> tuple[list[list[str]], list[str]]:
        """The cells, headings first, and the lines to go below them."""
        headings = {
            "statistic": "z" if self.dof is None else "t",
            "pvalue": "p",
            "lower": f"{50 - 50 * self.level:g}%",
            "upper": f"{50 + 50 * self.level:g}%",
            "odds_ratio": "odds ratio",
        }
        columns, shown = self._columns(), self._shown()
        table = [["", *(headings.get(name, name) for name in columns), ""]]
        for j in shown:
            cells = (_cell(name, values[j]) for name, values in columns.items())
            table.append([self.names[j], *cells, self.remarks[j]])
        facts = [
            f"{label} {value:,}" if isinstance(value, int) else f"{label} {value:.6g}"
            for name, label in _FACTS.items()
            if (value := getattr(self, name)) is not None and not np.isnan(float(value))
        ]
        halves = [facts] if len(facts) <= 4 else [facts[:3], facts[3:]]
        notes = [", ".join(half) for half in halves if half]
        if hidden := len(self.coef) - len(shown):
            kind = "zero" if np.count_nonzero(self.coef) <= len(shown) else "smaller"
            notes.append(f"{hidden:,} {kind} coefficients are not shown. to_frame() has them all.")
        return [row if any(self.remarks) else row[:-1] for row in table], notes + self.notes

    def _shown(self) -> list[int]:
        if len(self.coef) <= _MOST_ROWS:
            return list(range(len(self.coef)))
        sizes = np.abs(self.coef if np.isnan(self.statistic).all() else self.statistic)
        largest = np.argsort(-sizes, kind="stable")[:_MOST_ROWS]
        return sorted({0, *largest[self.coef[largest] != 0].tolist()})


def _cell(column: str, value: float) -> str:
    if np.isnan(float(value)):
        return ""
    if column == "pvalue":
        return f"{value:.3g}" if value > 1e-300 else "<1e-300"
    return f"{value + 0:.4g}" if column == "statistic" else f"{value + 0:.5g}"


def _html(text: str) -> str:
    return escape(text).replace("$", "<span>$</span>")


def _html_row(cells: list[str], tag: str) -> str:
    name, *values = map(_html, cells)
    rest = "".join(f"<{tag}>{value}</{tag}>" for value in values)
    return f'<tr><th style="text-align:left">{name}</th>{rest}</tr>'
