"""The forest plot."""

import io

import matplotlib as mpl
import numpy as np
import pytest

from jaxlogreg.figures.forest import MOST_TERMS, draw_forest


def test_names_stay_text_under_any_style():
    figure = draw_forest(["$x$", r"$\bad{$", "<b>"], [1, 2, 3], [0.5, 1, 2], [2, 4, 5])
    stream = io.StringIO()
    with mpl.rc_context({"svg.fonttype": "none", "text.parse_math": True}):
        figure.savefig(stream, format="svg")
    for svg in (stream.getvalue(), figure._repr_svg_()):
        assert all(f">{name}</text>" in svg for name in ("$x$", r"$\bad{$", "&lt;b&gt;"))


@pytest.mark.parametrize("ratio", [0, 1e-300, 1e-90, 0.999, 1e90, np.inf, np.nan])
def test_any_values_give_a_logarithmic_axis_around_1(ratio):
    figure = draw_forest(["a", "b"], [ratio, 2], [0, np.nan], [np.inf, 3])
    (axes,) = figure.axes
    assert axes.get_xscale() == "log"
    assert 0 < axes.get_xlim()[0] < 1 < 3 < axes.get_xlim()[1] < np.inf
    assert "2 (? to 3)" in figure._repr_svg_()


def test_many_terms_are_cut_short():
    figure = draw_forest(["x"] * 5000, *np.ones((3, 5000)))
    assert len(figure.axes[0].get_yticks()) == MOST_TERMS
    assert "first 100 of 5,000" in figure.get_suptitle()
    with pytest.raises(ValueError, match="2 names"):
        draw_forest(["a", "b"], [1], [1], [1])
