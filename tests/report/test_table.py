import csv
import io
import shutil
import subprocess

import numpy as np
import pytest
from markdown_it import MarkdownIt

from itemsplit.report import figure, page
from itemsplit.report.table import Block, Column, Interval, Table, WithError

AWKWARD = [
    "[a] & 5% of $x_1^2$ #{}~\\input{x}",
    "*b* <script>|`c` _d_ [e](f)",
    "=1+1",
    "søvn é ą þ 睡眠 сон 😀 χ² θ̂",
    "two\n\nlines\x00",
]


def awkward_table(copies=1):
    columns = [
        Column(AWKWARD[0]),
        Column("Mean", AWKWARD[1]),
        Column("95%", AWKWARD[1]),
        Column("p", p_value=True),
    ]
    rows = [[text, WithError(-0.25, 0.01), Interval(-1e-9, np.float64(2)), 1e-7] for text in AWKWARD]
    return Table(AWKWARD[0], columns, [Block(rows, AWKWARD[3])] * copies, AWKWARD)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("copies", [1, 12])
def test_latex_compiles_with_any_text(tmp_path, copies):
    (tmp_path / "table.tex").write_text(awkward_table(copies).latex())
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,longtable}\begin{document}\input{table}\end{document}"
    )
    run = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, input=b""
    )
    assert run.returncode == 0, run.stdout.decode(errors="replace")


def test_markup_in_text_stays_text():
    table = awkward_table()
    for html in table.html(), MarkdownIt().enable("table").render(table.markdown()):
        assert "*b* &lt;script&gt;|`c` _d_ [e](f)</td>" in html
        assert "\N{MINUS SIGN}0.250 (0.010)" in html
        assert "[0.000, 2.000]" in html
        assert "&lt;0.001" in html


def test_csv_has_plain_numbers_and_no_formula():
    heading, *rows = csv.reader(io.StringIO(awkward_table().csv()))
    assert len(heading) == 7
    assert rows[2] == [AWKWARD[3], "'=1+1", "-0.25", "0.01", "-1e-09", "2.0", "1e-07"]


def test_a_figure_with_dollar_signs_reaches_files_and_a_page():
    with figure.style():
        drawn = figure.new_figure(2, 2)
        drawn.subplots().set_title(r"$\nonsense{$")
    files = figure.files(drawn, "figure")
    image = page.image(files["figure.png"], '"<b>')
    assert files["figure.pdf"].startswith(b"%PDF")
    assert "base64,iVBOR" in image
    assert "<b>" not in image + page.render("base.html.j2", title="<b>")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("numbers", [3, 11])
def test_latex_with_long_text_stays_on_the_page(tmp_path, numbers):
    columns = [Column("Wording", wrap_cm=3), *[Column("Value", digits=2)] * numbers]
    rows = [["I stay at home most of the time, since a walk would hurt. " * 2, *[-1.5] * numbers]] * 24
    preamble = r"\documentclass{article}\usepackage{booktabs,longtable}\begin{document}"
    (tmp_path / "paper.tex").write_text(
        preamble + Table("Long", columns, [Block(rows)]).latex() + r"\end{document}"
    )
    run = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, input=b""
    )
    assert run.returncode == 0
    assert b"Float too large" not in run.stdout
    assert b"Overfull" not in run.stdout
