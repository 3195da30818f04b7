"""A table as CSV, Markdown and LaTeX, with the best three marked and every name kept as text."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

MISSING = "\N{EN DASH}"
PACKAGES = "booktabs,graphicx,longtable,xcolor"

_MARKDOWN_MARKS = "{}", "**{}**¹", "**{}**²", "**{}**³"
_LATEX_MARKS = (
    "{}",
    r"\textcolor{{red}}{{\textbf{{{}}}}}",
    r"\textcolor{{blue}}{{\underline{{{}}}}}",
    r"\textcolor{{green!50!black}}{{\textit{{{}}}}}",
)
_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    # Braces stop these from forming ligatures, or from being read as arguments of the line break before them.
    **{character: f"{{{character}}}" for character in "[]*`'-"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "\N{EN DASH}": "--",
    "\N{UPWARDS ARROW}": r"$\uparrow$",
    "\N{DOWNWARDS ARROW}": r"$\downarrow$",
}
_LATEX_LETTERS = re.compile(r"[ -~]|[a-zA-Z][\u0300-\u0304\u0306-\u0308\u030a-\u030c\u0327]|[ßæÆøØłŁœŒ]")


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    """The stem of its files."""
    caption: str
    frame: pd.DataFrame
    """Text and numbers. The first column names the rows."""
    places: pd.DataFrame
    """1, 2 or 3 for the best values in some of `frame`'s columns, otherwise 0."""
    decimals: Mapping[str, int] = field(default_factory=dict)
    """For columns that do not show three."""
    csv_only: tuple[str, ...] = ()
    """Columns that would crowd a paper."""

    @cached_property
    def cells(self) -> dict[str, list[tuple[str, int]]]:
        """Each column's text and place, row by row."""
        places = self.places.reindex(columns=self.frame.columns, fill_value=0)
        return {
            column: [
                (show(value, self.decimals.get(column, 3)), place)
                for value, place in zip(self.frame[column].tolist(), places[column].tolist(), strict=True)
            ]
            for column in self.frame
            if column not in self.csv_only
        }

    def files(self) -> dict[str, bytes]:
        forms = {"csv": _csv, "md": _markdown, "tex": _latex}
        return {f"{self.name}.{suffix}": write(self).encode() for suffix, write in forms.items()}


def show(value: str | float | None, decimals: int = 3) -> str:
    if isinstance(value, str):
        return value
    return MISSING if value is None or value != value else f"{value:z.{decimals}f}"


def podium(scores: pd.DataFrame, lower_is_better: bool = False, decimals: int = 3) -> pd.DataFrame:
    """The best three of each column. Scores that print alike share a place, and a score with no rival has none."""
    places = scores.round(decimals).rank(method="min", ascending=lower_is_better)
    return places.where((places <= 3) & np.broadcast_to(scores.count() > 1, scores.shape), 0).astype(int)


def latex_text(text: str) -> str:
    """Text that pdfLaTeX typesets as it stands. A character that its standard fonts lack becomes a code point."""
    return "".join(map(_latex_character, text))


def _latex_character(character: str) -> str:
    if character in _LATEX:
        return _LATEX[character]
    if character < "\u0180" and _LATEX_LETTERS.fullmatch(unicodedata.normalize("NFD", character)):
        return character
    return f"(U+{ord(character):04X})"


def _markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_<>|&~$]|(?<=])\(", r"\\\g<0>", " ".join(text.split()))


def _csv_text(value: object) -> object:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value


def _marked(table: Table, escape: Callable[[str], str], marks: tuple[str, ...]) -> tuple[pd.DataFrame, list[bool]]:
    """The cells as markup, and which columns hold numbers."""
    numeric = [pd.api.types.is_numeric_dtype(table.frame[column]) for column in table.cells]
    columns = [[marks[place].format(escape(text)) for text, place in cells] for cells in table.cells.values()]
    return pd.DataFrame(
        zip(*columns, strict=True), columns=[escape(name) for name in table.cells], dtype=object
    ), numeric


def _csv(table: Table) -> str:
    """Numbers stay numbers, so the marks get a column of their own. Headings lose their arrows."""
    frame = table.frame.map(_csv_text).rename(columns=lambda name: _csv_text(name.rstrip(" ↑↓")))
    if len(table.places.columns):
        best = [
            "; ".join(
                f"{place}: {column.rstrip(' ↑↓')}"
                for place, column in sorted(zip(row, table.places, strict=True))
                if place
            )
            for row in table.places.to_numpy().tolist()
        ]
        frame.insert(len(frame.columns), "Best three", best, allow_duplicates=True)
    return frame.to_csv(index=False, float_format="%.6f", lineterminator="\n")


def _markdown(table: Table) -> str:
    frame, numeric = _marked(table, _markdown_text, _MARKDOWN_MARKS)
    alignment = ["right" if number else "left" for number in numeric]
    key = " ¹ ² ³ mark the best three." if table.places.any(axis=None) else ""
    body = frame.to_markdown(index=False, disable_numparse=True, colalign=alignment)
    return f"{_markdown_text(table.caption)}{key}\n\n{body}\n"


def _latex(table: Table) -> str:
    frame, numeric = _marked(table, latex_text, _LATEX_MARKS)
    letters = np.where(numeric, "r", "l")
    caption = latex_text(table.caption)
    if table.places.any(axis=None):
        best = [mark.format(word) for mark, word in zip(_LATEX_MARKS[1:], ("Best", "second", "third"), strict=True)]
        caption += " {}, {} and {}.".format(*best)
    if len(frame) > 40:
        # A table that runs over pages cannot be scaled to fit, so its columns come a few at a time.
        groups = [[0, *range(first, min(first + 5, len(letters)))] for first in range(1, len(letters), 5)]
        body = "\n".join(
            frame.iloc[:, group].to_latex(
                index=False, longtable=True, caption=caption, column_format="".join(letters[group])
            )
            for group in groups
        )
    else:
        tabular = frame.to_latex(index=False, column_format="".join(letters)).strip()
        fitted = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%" + f"\n{tabular}}}"
        body = f"\\begin{{table}}[htbp]\n\\centering\n\\caption{{{caption}}}\\smallskip\n{fitted}\n\\end{{table}}\n"
    return f"% Needs \\usepackage{{{PACKAGES}}}\n{body}"
