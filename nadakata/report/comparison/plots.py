"""The plots of the comparison report."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from nadakata.report.plots import Axis, Line, Plot, Reference, Row, chart, confusion, dots, heat_map
from nadakata.report.plots.curves import History, held_out_curves
from nadakata.report.wording import MetricFormat

Figures = Mapping[str, Any]

_MOST_LINES = 6
_MOST_MATRICES, _MOST_CELLS = 24, 4000


def comparison_plots(
    figures: Figures, measures: Mapping[str, MetricFormat], kinds: Mapping[str, str]
) -> dict[str, Any]:
    key, classes = figures["metric"], figures["classes"]
    measure, main = measures[key], figures["validations"][figures["main"]]
    results = main["results"]
    guess = Reference(main["baseline"]["value"], f"always the {'commonest class' if classes else 'mean'}")
    behind = replace(
        measure.axis, name=f"{measure.name} minus the best recipe's", unit=measure.difference_unit
    )
    sources = {
        f"{kinds[kind].capitalize()}: {one['system']}": one["figure"]
        for kind, one in figures["sources"].items()
    }
    mixed = [
        Row.of(name, results[name][key], second=one["figure"]["value"])
        for name, one in figures["ignoring_speakers"].items()
    ]
    matrices = min(_MOST_MATRICES, max(2, _MOST_CELLS // len(classes) ** 2)) if classes else 0
    return {
        "recipes": dots(
            f"{measure.name} of each recipe",
            _best_first({name: result[key] for name, result in results.items()}),
            measure.axis,
            reference=guess,
        ),
        "differences": dots(
            "Difference from the best",
            [Row.of(name, result["minus_best"]) for name, result in list(results.items())[1:]],
            behind,
            reference=Reference(0, f"as good as {next(iter(results), '')}"),
        ),
        "sources": dots("Words, voice or both", _best_first(sources), measure.axis, reference=guess),
        "validations": list(_by_validation(figures, measures)),
        "speakers": dots(
            "Ignoring speakers", mixed, measure.axis, legend=("speakers apart", "speakers ignored")
        ),
        "classes": classes and _by_class(results, classes),
        "confusions": {
            name: confusion(f"Confusion of {name}", result["confusion"], classes)
            for name, result in list(results.items())[:matrices]
        },
        "epochs": dict(_by_epoch(figures["recipes"])),
        "amounts": _by_amount(figures["amounts"], measure),
    }


def _best_first(named: Mapping[str, Any]) -> list[Row]:
    return [
        Row.of(name, one, tone="ink" if place else "accent")
        for place, (name, one) in enumerate(named.items())
    ]


def _by_validation(figures: Figures, measures: Mapping[str, MetricFormat]) -> Iterator[Plot]:
    """The headline figure, and the core paper's: the positive class's F1, or else the macro-F1."""
    key, positive = figures["metric"], figures["positive"]
    paths = {measures[key].axis: [key]}
    if figures["classes"] and len(figures["validations"]) > 1:
        paths[Axis(f"F1 of {positive}" if positive else "Macro-F1", "%")] = (
            ["classes", positive, "f1"] if positive else ["macro_f1"]
        )
    names, schemes = list(figures["recipes"]), figures["validations"]
    for axis, path in paths.items():
        yield heat_map(
            f"Heat map of {axis.name}",
            [
                [_at(scheme["results"], [name, *path, "value"]) for scheme in schemes.values()]
                for name in names
            ],
            names,
            [name.replace("one-", "one ") for name in schemes],
            axis,
            titles=("Recipe", "Validation"),
            higher_is_better=measures[key].higher_is_better,
        )


def _at(content: Any, path: Sequence[str]) -> Any:
    return _at(content.get(path[0]), path[1:]) if path and content is not None else content


def _by_class(results: Figures, classes: Sequence[str]) -> Plot:
    values = [[result["classes"][name]["f1"]["value"] for name in classes] for result in results.values()]
    return heat_map(
        "F1 of each class", values, list(results), classes, Axis("F1", "%"), titles=("Recipe", "Class")
    )


def _by_epoch(recipes: Figures) -> Iterator[tuple[str, list[Plot]]]:
    """The variants of a recipe share a plot, a few at a time."""
    families: dict[str, dict[str, History]] = {}
    for name, recipe in recipes.items():
        for part, history in recipe["curves"].items():
            own = name.removeprefix(recipe["base"]).removeprefix(", ")
            label = f"{own}: {part}" if own and len(recipe["curves"]) > 1 else own or part
            families.setdefault(recipe["base"], {})[label] = history
    for base, histories in families.items():
        lines, count = list(histories.items()), math.ceil(len(histories) / _MOST_LINES)
        size = math.ceil(len(lines) / count)
        for number in range(count):
            title = f"{base}, {number + 1} of {count}" if count > 1 else base
            yield title, held_out_curves(title, dict(lines[number * size : (number + 1) * size]))


def _by_amount(amounts: Figures, measure: MetricFormat) -> Plot | None:
    def line(name: str, points: Sequence[Figures]) -> Line:
        rows, values, low, high = ([one[key] for one in points] for key in ("rows", "value", "low", "high"))
        return Line(name, rows, values, low, high)

    lines = [line(name, points) for name, points in amounts.items()]
    rows = Axis("Training rows", include=(0,), whole=True)
    return chart("Learning curve", lines, rows, measure.axis) if lines else None
