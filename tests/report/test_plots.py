import math
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nadakata.io.atomic import atomic_folder
from nadakata.io.result_folder import earlier_files
from nadakata.report.plots import (
    Estimate,
    LineSeries,
    PlotAxis,
    PointSeries,
    ReferenceLine,
    bars,
    chart,
    confusion,
    dots,
    heat_map,
)
from nadakata.report.plots.drawing import shorten, width_of, wrap
from nadakata.report.training import training_page

SVG = "{http://www.w3.org/2000/svg}"
VALUES = st.sampled_from([None, math.nan, math.inf, 0.0]) | st.integers(-(10**9), 10**9).map(
    lambda n: n / 1e4
)


def every_kind(label, values):
    axis, rows = (
        PlotAxis(label, label),
        [Estimate(label, value, value, values[0], values[-1]) for value in values],
    )
    series = [
        LineSeries(label, values, values, values, values),
        PointSeries(label, values, values, tips=[label] * len(values)),
    ]
    return [
        dots(label, rows, axis, reference=ReferenceLine(1, label), legend=(label, label)),
        bars(label, rows, axis),
        chart(label, series, PlotAxis(label, log=True), axis),
        heat_map(label, [values], [label], [label] * len(values), axis, titles=(label, label)),
        confusion(label, [[1, 0], [0, 0]], [label, label]),
    ]


def shapes(plot, tag):
    return list(ElementTree.fromstring(plot.svg()).iter(SVG + tag))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.text(st.characters() | st.sampled_from("<>&\"'\x00\ud800")), st.lists(VALUES, min_size=1, max_size=4)
)
def test_any_text_and_numbers_make_a_plain_svg_file(label, values):
    for plot in every_kind(label, values):
        for element in ElementTree.fromstring(plot.svg().encode()).iter():
            assert element.tag.removeprefix(SVG) in {
                "svg",
                "g",
                "title",
                "rect",
                "path",
                "line",
                "circle",
                "text",
            }
            drawn = " ".join(value for key, value in element.attrib.items() if key != "aria-label")
            assert not any(word in drawn for word in ("nan", "inf", "var("))


def test_marks_stand_where_the_axis_says():
    plot = dots("", [Estimate("a", 0.7, 0.6, 0.9), Estimate("b", 0.5)], PlotAxis("UAR", "%"))
    ticks = {text.text: text.get("x") for text in shapes(plot, "text")}
    [line] = shapes(plot, "line")
    assert [circle.get("cx") for circle in shapes(plot, "circle")] == [ticks["70"], ticks["50"]]
    assert (line.get("x1"), line.get("x2")) == (ticks["60"], ticks["90"])
    assert "UAR (%)" in ticks


def test_a_log_axis_spaces_powers_evenly():
    plot = chart("", [PointSeries("", [1, 10, 100, 0], [1, 2, 3, 4])], PlotAxis("x", log=True), PlotAxis("y"))
    first, second, third = (float(circle.get("cx")) for circle in shapes(plot, "circle"))
    assert second - first == pytest.approx(third - second, abs=0.02)


@pytest.mark.parametrize(("higher", "best"), [(True, "90.0"), (False, "10.0")])
def test_a_heat_map_marks_the_best(higher, best):
    plot = heat_map(
        "", [[0.1], [0.9], [None]], "abc", "x", PlotAxis("", "%"), titles=("", ""), higher_is_better=higher
    )
    assert [text.text for text in shapes(plot, "text") if text.get("font-weight")] == [best]


@settings(derandomize=True)
@given(st.integers(-1000, 1000), st.integers(0, 1000), st.integers(-9, 9))
def test_an_axis_holds_its_values_with_few_ticks(low, width, power):
    low, high = low * 10.0**power, (low + width) * 10.0**power
    scale = PlotAxis("").over([None, low, high], 0, 100)
    assert -1e-4 <= scale.position(low) <= scale.position(high) <= 100 + 1e-4
    assert 2 <= len(scale.ticks) <= 9


def test_long_labels_keep_the_ends_that_tell_them_apart():
    one, other = (wrap("a very long name " * 9 + end, 200) for end in ("c=1", "c=10"))
    assert one != other
    assert max(map(width_of, [*one, shorten("語" * 99, 200)])) <= 200


def test_plot_files_have_safe_distinct_names_and_replace_only_their_forerunners(make_metrics, tmp_path):
    metrics = make_metrics()
    for name in ("../../up", "語", "言", "x" * 300):
        metrics["systems"][name] = metrics["systems"]["words"]
    first, second = training_page(metrics), training_page(make_metrics(None))
    (tmp_path / "plots").mkdir()
    (tmp_path / "plots" / "mine.svg").write_text("<svg/>")
    for report in (first, second):
        with atomic_folder(tmp_path, replaces=earlier_files(tmp_path)) as draft:
            report.write(draft)
        written = {file.relative_to(tmp_path).as_posix() for file in tmp_path.rglob("*.svg")}
        assert written == {*report.plots, "plots/mine.svg"}
    assert len(first.plots) == first.html.count("<svg") == 17
