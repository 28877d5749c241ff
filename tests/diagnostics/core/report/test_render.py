import csv
from io import StringIO
from xml.etree import ElementTree

import pytest

from diagnostics.core.report.layout import Count, Measure, Provenance, ReportTable, Row, Section
from diagnostics.core.report.render.charts import render_chart
from diagnostics.core.report.render.files import as_csv, as_latex
from diagnostics.core.report.render.text import report_text
from diagnostics.core.report.statistics.intervals import Share

ODD = "=[bold]$\\x{$ & <b>_%\x1b[2J"


def table(**chart):
    rows = [
        Row(ODD, [Measure.of(Share.of(38, 94)), Count(7)]),
        Row("empty", [Measure.of(Share.of(0, 0), "nothing scored"), Count(0)]),
    ]
    return ReportTable("key", "Title", "Caption.", "Set", ["Share", "_cases"], rows, **chart)


def test_csv_has_unrounded_parts_the_note_on_every_row_and_no_formula():
    first, empty = csv.DictReader(StringIO(as_csv(table(), "A note.").decode()))
    assert (first["Set"], first["Share count"], first["Share n"]) == (f"'{ODD}", "38", "94")
    assert float(first["Share low"]) < float(first["Share"]) == 38 / 94 < float(first["Share high"])
    assert (empty["Share"], empty["Share low"]) == ("undefined (nothing scored)", "")
    assert first["Note"] == empty["Note"] == "A note."


def test_latex_escapes_names():
    latex = as_latex(table(), "100% invented.").decode()
    assert r"={[}bold]\$\textbackslash{}x\{\$ \& \textless{}b\textgreater{}\_\% {[}2J &" in latex
    assert r"\caption{Title. Caption. 100\% invented.}" in latex
    assert r"40.4\% \\ \scriptsize 31.1--50.5; 38/94" in latex


def test_text_obeys_neither_markup_nor_control_characters():
    text = report_text(Provenance("pets", []), [Section("", ODD, ODD, tables=[table()])])
    assert text.count(ODD.replace("\x1b", " ")) == 3
    assert "\x1b" not in text


@pytest.mark.parametrize("chart", [{"plotted": [0]}, {"shaded": [0, 1]}])
def test_a_chart_shows_names_as_text_with_its_figures_and_note(chart):
    svg = ElementTree.fromstring(render_chart(table(**chart), "A note.", "svg"))
    text = " ".join(svg.itertext())
    for part in (ODD.replace("\x1b", " "), "40.4%", "38/94", "undefined", "Caption. A note."):
        assert part in text


def test_an_indented_explanation_fits_a_terminal():
    rows = [Row("Line", ["yes", "word " * 40])]
    listed = ReportTable("lines", "Lines", "", "Line", ["Answer", "Why"], rows, prose=True)
    text = report_text(Provenance("pets", ()), [Section("key", "Title", "gold", tables=[listed])])
    assert max(map(len, text.splitlines())) == 98
