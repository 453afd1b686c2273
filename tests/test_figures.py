"""Figures show their numbers, keep text as text, and survive awkward values."""

import itertools
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pytest
from scipy.special import expit, softmax
from scipy.stats import binomtest
from sklearn import metrics

from jaxlogreg.figures.boundary import Surface, boundary_figure
from jaxlogreg.figures.calibration import calibration_bins, calibration_figure
from jaxlogreg.figures.coefficients import coefficient_figure
from jaxlogreg.figures.confusion import confusion_figure
from jaxlogreg.figures.convergence import gap_figure
from jaxlogreg.figures.lines import Line, outline
from jaxlogreg.figures.ranking import Ranking, precision_recall_figure, rank, roc_figure
from jaxlogreg.figures.scales import linear, logarithmic, suited
from jaxlogreg.figures.sheet import to_svg
from jaxlogreg.figures.sweep import curve_figure, dot_figure
from jaxlogreg.figures.text import fit, width_of

# Each name, and how it must appear.
NAMES = {
    **{name: name for name in ("<b>", "</script>", "$x$", r"$\bad$", "_a", "é&ü", "身長", "🙂")},
    "a\x00\n\u202e": r"a\x00\n\u202e",
}
LONG = ["Start " + "W" * 100_000 + f" end{number}" for number in range(4)]


def texts(figure):
    root = ElementTree.fromstring(to_svg(figure))
    return [element.text for element in root.iter("{http://www.w3.org/2000/svg}text")]


def labels(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def surface(logits, threshold=0.5):
    grid = np.linspace(-2, 2, 21)
    probabilities = softmax(logits(*np.meshgrid(grid, grid)), axis=0).transpose(1, 2, 0)
    points = np.random.default_rng(0).uniform(-2, 2, (30, 2))
    return Surface(grid, grid, probabilities, points, logits(*points.T).argmax(axis=0), threshold)


def panels(names):
    line = Line(np.arange(3), np.array([3, 2, 1.0]), np.full(3, 0.5), np.full(3, 3.5))
    return {names[0]: dict.fromkeys(names, line), names[1]: {names[0]: line}}


def rankings(names):
    return [Ranking(name, np.array([1, 2]), np.array([0, 2])) for name in names]


def fan(count):
    turns = np.linspace(0, 2 * np.pi, count, endpoint=False)
    return surface(lambda x, y: np.array([np.cos(t) * x + np.sin(t) * y for t in turns]))


DRAWINGS = {
    "gap": lambda names: gap_figure(panels(names)),
    "curves": lambda names: curve_figure(panels(names), names[0], names[1]),
    "dots": lambda names: dot_figure(panels(names), names[0], names[1], names),
    "roc": lambda names: roc_figure(rankings(names), {}),
    "confusion": lambda names: confusion_figure({"": np.eye(len(names), dtype=int)}, names),
    "bars": lambda names: coefficient_figure(np.arange(len(names)) - 1.5, names, names[:2]),
    "grid": lambda names: coefficient_figure(np.eye(len(names)), names, names),
    "boundary": lambda names: boundary_figure({names[0]: fan(len(names))}, names[:2], names),
}


@pytest.mark.parametrize("kind", DRAWINGS)
def test_names_stay_text(kind):
    found = [text.partition(": AUC")[0] for text in texts(DRAWINGS[kind](list(NAMES)))]
    assert [shown for shown in NAMES.values() if shown not in found] == []


@pytest.mark.parametrize("kind", DRAWINGS)
def test_long_names_keep_their_ends_and_stay_inside(kind):
    figure = DRAWINGS[kind](LONG)
    found = texts(figure)
    for number in range(len(LONG)):
        assert any(text.startswith("Start") and f"end{number}" in text for text in found)
    box, (width, height) = figure.get_tightbbox(), figure.get_size_inches()
    assert min(box.x0, box.y0, width - box.x1, height - box.y1) >= 0


def test_crowded_panels_wrap_their_titles_and_drop_ticks():
    line = Line(1.7e9 + 1000 * np.arange(5), np.ones(5))
    title = "standardize = true, degree = {}, learning_rate = 0.001"
    figure = curve_figure({title.format(k): {"a": line} for k in range(4)}, "time", "loss")
    for degree, axes in enumerate(figure.axes):
        assert axes.get_title().replace("\n", " ") == title.format(degree)
        boxes = [label.get_window_extent() for label in axes.get_xticklabels()]
        assert len(set(labels(axes.xaxis))) == len(boxes) >= 2
        assert all(left.x1 < right.x0 for left, right in itertools.pairwise(boxes))


def test_a_users_settings_change_nothing_and_are_kept():
    plain = to_svg(DRAWINGS["curves"](["$x$", "b"]))
    theirs = {"text.usetex": True, "svg.fonttype": "path", "savefig.bbox": "tight", "font.size": 30}
    with mpl.rc_context(theirs):
        assert to_svg(DRAWINGS["curves"](["$x$", "b"])) == plain
        assert {key: mpl.rcParams[key] for key in theirs} == theirs


def test_fitted_text_is_never_too_wide():
    rng = np.random.default_rng(0)
    for length in rng.integers(0, 300, 50):
        text = "".join(rng.choice(list("iW 身\t🙂"), length))
        assert width_of(fit(text, 1.5)) <= 1.5


def test_linear_labels_say_where_they_are():
    rng = np.random.default_rng(0)
    for size, ratio in itertools.product((1e-30, 1e-4, 1, 3e4, 1.7e9, 1e299), (1e-9, 1e-3, 1, 5)):
        low = size * rng.uniform(-1, 1)
        scale = linear(low, low + size * ratio)
        written = [float(label.replace(",", "")) for label in scale.labels]
        assert len(written) >= 2
        np.testing.assert_allclose(written, scale.ticks, rtol=0, atol=1e-4 * size * ratio)


@pytest.mark.parametrize("ends", [(1, 1), (2.1, 2.9), (0.3, 40), (1e-14, 300), (1e-300, 1e308)])
def test_logarithmic_labels_say_where_they_are(ends):
    scale = logarithmic(*ends, zero=True)
    written = [float(label.replace(",", "")) for label in scale.labels]
    assert 3 <= len(written) <= 8
    np.testing.assert_allclose(scale.place(written), scale.ticks, atol=1e-12)
    assert np.all(np.diff(scale.ticks) > 0)


@pytest.mark.parametrize("values", [[1, 2, 3, 4], [0, 0.25, 0.5], [0.01, 0.1, 1], [10, 20, 40, 80]])
def test_a_settings_scale_spaces_its_values_evenly(values):
    steps = np.diff(suited(np.array(values)).place(values))
    np.testing.assert_allclose(steps, steps[0])


def test_zero_has_a_place_on_a_logarithmic_axis():
    line = Line(np.array([0, 0.01, 1, 100]), np.array([0.4, 0.3, np.nan, 0.5]))
    (axes,) = curve_figure({"": {"test": line}}, "alpha", "log loss").axes
    assert labels(axes.xaxis) == ["0", "0.01", "1", "100"]
    np.testing.assert_array_equal(axes.lines[0].get_xdata(), axes.get_xticks())
    np.testing.assert_array_equal(axes.lines[0].get_ydata(), line.y)


def test_thinning_keeps_spikes():
    x = np.linspace(0, 1, 200_000)
    y = np.sin(x)
    y[[777, 123_456]] = 5, -5
    kept_x, kept_y = outline(x, y)
    assert len(kept_x) < 2500
    assert {5, -5, y[0], y[-1]} <= set(kept_y)


def test_a_diverging_run_does_not_flatten_the_others():
    steps = np.arange(100)
    lines = {"good": Line(steps, np.r_[0.5 ** steps[:-1], 0]), "bad": Line(steps, 1e3**steps * 1.0)}
    figure = gap_figure({"": lines})
    low, high = figure.axes[0].get_ylim()
    assert -16 < low < figure.axes[0].lines[0].get_ydata().min() < 0 < high < 5
    assert "bad" in texts(figure)


def test_ranking_curves_are_scikit_learns():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=200).round(1)
    y = rng.random(200) < expit(2 * scores - 2)
    chosen = {"chosen": (np.sum(y & (scores > 1)), np.sum(~y & (scores > 1))), "none": (0, 0)}
    curve, _, mark, _ = roc_figure([rank("yes", scores, y)], chosen).axes[0].lines
    expected = metrics.roc_curve(y, scores, drop_intermediate=False)[:2]
    np.testing.assert_allclose(curve.get_data(), expected)
    assert mark.get_xydata().tolist() == [[np.mean(scores[~y] > 1), np.mean(scores[y] > 1)]]

    curve, base, mark = precision_recall_figure([rank("yes", scores, y)], chosen).axes[0].lines
    area = np.trapezoid(*curve.get_path().vertices.T[::-1])
    assert area == pytest.approx(metrics.average_precision_score(y, scores))
    assert base.get_ydata()[0] == pytest.approx(y.mean())
    assert mark.get_ydata()[0] == pytest.approx(metrics.precision_score(y, scores > 1))


def test_calibration_resolves_a_rare_event():
    rng = np.random.default_rng(0)
    probabilities = expit(rng.normal(-9, 2.5, 200_000))
    happened = rng.random(len(probabilities)) < probabilities
    assert happened.mean() < 0.003
    bins = calibration_bins(probabilities, happened)
    assert np.count_nonzero(bins.observed) >= 8
    assert np.mean((bins.low <= bins.predicted) & (bins.predicted <= bins.high)) >= 0.8
    tripled = calibration_bins(np.minimum(3 * probabilities, 1), happened)
    assert np.mean(tripled.high < tripled.predicted) >= 0.7
    assert "0.001" in labels(calibration_figure(probabilities, happened, "fraud").axes[0].xaxis)


def test_calibration_of_certain_answers_has_wilson_intervals():
    probabilities, happened = np.repeat([0.0, 1.0], [95, 5]), np.arange(100) >= 97
    bins = calibration_bins(probabilities, happened)
    assert bins.predicted.tolist() == [0, 1]
    expected = [binomtest(k, n).proportion_ci(method="wilson") for k, n in ((0, 95), (3, 5))]
    np.testing.assert_allclose(np.c_[bins.low, bins.high], expected, atol=1e-7)
    assert "0" in texts(calibration_figure(probabilities, happened, "yes"))


def test_confusion_puts_the_true_class_in_rows():
    (axes,) = confusion_figure({"": np.array([[5000, 7], [0, 3]])}, ["no", "yes"]).axes
    cells = {text.get_position(): text.get_text() for text in axes.texts}
    assert cells == {(0, 0): "5,000", (1, 0): "7", (0, 1): "0", (1, 1): "3"}


def test_a_thousand_classes_are_pooled_and_no_row_is_lost():
    counts = 9 * np.eye(1000, dtype=int)
    counts[700, 900] = 4
    (axes,) = confusion_figure({"": counts}, [f"c{k}" for k in range(1000)]).axes
    assert labels(axes.yaxis)[-3:] == ["c700", "c900", "985 others"]
    assert sum(int(text.get_text().replace(",", "")) for text in axes.texts) == counts.sum()


def test_the_largest_of_thousands_of_coefficients_are_shown():
    coef = np.random.default_rng(0).normal(size=(300, 5000))
    coef[250, [4000, 17]] = -50, 40
    features, classes = [f"x{j}" for j in range(5000)], [f"c{k}" for k in range(300)]
    (bars,) = coefficient_figure(coef[250], features, classes[:2]).axes
    assert labels(bars.yaxis)[:2] == ["x4000", "x17"]
    assert [bar.get_width() for bar in bars.patches[:2]] == [-50, 40]
    grid = coefficient_figure(coef, features, classes).axes[0]
    assert grid.images[0].get_array()[0, labels(grid.xaxis).index("c250")] == -50


@pytest.mark.parametrize("threshold", [0.5, 0.2])
def test_the_boundary_lies_at_the_threshold(threshold):
    model = surface(lambda x, y: np.array([0 * x, 3 * x - y]), threshold)
    (axes,) = boundary_figure({"": model}, ("x", "y"), ["no", "yes"]).axes
    x, y = axes.collections[0].get_paths()[0].vertices.T
    np.testing.assert_allclose(expit(3 * x - y), threshold)
