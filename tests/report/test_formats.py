import csv
import io
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from harness.report.formats import PACKAGES, Table, podium
from tests.report.field import HOSTILE


def table_of(names, scores, lower_is_better=False):
    frame = pd.DataFrame({"Tracker": names, "Score": scores})
    return Table("t", "Scores of 100%.", frame, podium(frame[["Score"]], lower_is_better))


def text(table, suffix):
    return table.files()[f"t.{suffix}"].decode()


@pytest.mark.parametrize(
    ("scores", "lower_is_better", "places"),
    [
        ([0.1, 0.4, 0.3, 0.2], False, [0, 1, 2, 3]),
        ([0.1, 0.4, 0.3, 0.2], True, [1, 0, 3, 2]),
        ([0.9101, 0.9099, 0.8, np.nan], False, [1, 1, 3, 0]),
        ([0.5, np.nan], False, [0, 0]),
    ],
)
def test_the_best_three(scores, lower_is_better, places):
    assert podium(pd.DataFrame({"x": scores}), lower_is_better)["x"].tolist() == places


def test_every_form_marks_the_best_three():
    table = table_of(list("abcd"), [0.1, 0.4, 0.3, 0.2])
    assert [row[1:] for row in csv.reader(io.StringIO(text(table, "csv")))][1:3] == [
        ["0.100000", ""],
        ["0.400000", "1: Score"],
    ]
    assert all(cell in text(table, "md") for cell in ("**0.400**¹", "**0.300**²", "**0.200**³", " 0.100 "))
    assert all(cell in text(table, "tex") for cell in (r"\textbf{0.400}", r"\underline{0.300}", r"\textit{0.200}"))


def test_formulas_stay_text_in_csv_and_negative_numbers_stay_numbers():
    frame = pd.DataFrame({"Sequence": ["=1+1", "@x", "-2", 'a,"b"'], "+cmd": [-1.0, 1, 2, 3]})
    rows = list(csv.reader(io.StringIO(text(Table("t", "", frame, podium(frame[["+cmd"]])), "csv"))))
    assert [row[0] for row in rows[1:]] == ["'=1+1", "'@x", "'-2", 'a,"b"']
    assert (rows[0][1], rows[1][1]) == ("'+cmd", "-1.000000")


def test_markup_stays_text_in_markdown():
    assert r"\<b\>\|\*x\*[a]\(b)" in text(table_of(["<b>|*x*[a](b)"], [0.5]), "md")


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs pdflatex and pdftotext")
def test_latex_compiles_with_every_name_as_text(site, tmp_path):
    letters = [chr(code) for code in range(33, 0x250)] + ["ḝ", "ệ", "ǖ", "🙂"]
    long = ["".join(letters[start : start + 10]) for start in range(0, len(letters), 10)]
    (tmp_path / "long.tex").write_bytes(table_of(long, np.linspace(0, 1, len(long))).files()["t.tex"])
    inputs = "".join(f"\\input{{{path}}}\\clearpage\n" for path in (*sorted(site.rglob("*.tex")), "long.tex"))
    figure = f"\\includegraphics{{{site / 'demo/figures/success.pdf'}}}"
    paper = f"\\documentclass{{article}}\\usepackage{{{PACKAGES}}}\\begin{{document}}{inputs}{figure}\\end{{document}}"
    (tmp_path / "paper.tex").write_text(paper)
    compiled = subprocess.run(
        ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"], cwd=tmp_path, capture_output=True
    )
    assert compiled.returncode == 0, compiled.stdout.decode(errors="replace")[-2000:]
    first = subprocess.check_output(["pdftotext", "-l", "1", tmp_path / "paper.pdf", "-"], encoding="utf-8")
    assert all(name in first for name in (HOSTILE[0], "=1+1", "../x", "b%", "(U+4E2D)"))
