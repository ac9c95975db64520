"""Names in any script, in figures."""

import pytest

from itemsplit.report import figure


def drawn(label):
    with figure.style():
        drawing = figure.new_figure(3, 2)
        drawing.subplots().plot([label, "b"], [0, 1])
    return drawing, figure.png(drawing)


def test_two_names_look_different_where_the_machine_has_a_font():
    (first, one), (_, other) = drawn("対照"), drawn("介入")
    if "no font" in first.get_supxlabel():
        pytest.skip("this machine has no Japanese font")
    assert one != other


def test_a_figure_says_so_where_it_has_none(caplog):
    assert "no font for some characters (Unnamed)" in drawn("\U0003fffd")[0].get_supxlabel()
    assert "no font" in caplog.text
    assert not drawn("Größe ρ")[0].get_supxlabel()
