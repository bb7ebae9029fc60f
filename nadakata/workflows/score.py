"""`nadakata score`: score recordings or texts with a trained model or a starter."""

import re
from collections.abc import Generator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Literal, Unpack, overload

import pandas as pd

from nadakata.core.errors import UsageError, log
from nadakata.core.options import Keywords, ScoreKeywords
from nadakata.core.row import Row
from nadakata.extraction.progress import showing_progress
from nadakata.fusion.decision import NOT_COVERED
from nadakata.io.options import read_options
from nadakata.io.provenance import Output, OutputGuard
from nadakata.io.results.cells import records
from nadakata.io.results.journal import RowResult
from nadakata.io.results.tables import check_output, write_table
from nadakata.io.tables.manifest import Inputs, check_not_inputs, input_paths, read_inputs
from nadakata.io.tables.sheet import read_sheet
from nadakata.model.coverage import IS_NOT_COVERED
from nadakata.model.model import Model
from nadakata.model.pipeline import Pipeline
from nadakata.report.scored import ScoredRows, ScoredSegment, scored_segments
from nadakata.workflows.jobs import Batches, FinishedJob, deliver, run_job
from nadakata.workflows.score_table import LineFormatter, ScoreTable, number_columns
from nadakata.workflows.tables import named_index


@overload
def score(
    inputs: Inputs,
    *,
    model: Model | str | Path | None = None,
    classifier: str | Path | None = None,
    stream: Literal[False] = False,
    **options: Unpack[ScoreKeywords],
) -> pd.DataFrame: ...
@overload
def score(
    inputs: Inputs,
    *,
    model: Model | str | Path | None = None,
    classifier: str | Path | None = None,
    stream: Literal[True],
    **options: Unpack[ScoreKeywords],
) -> Batches: ...
@overload
def score(
    inputs: Inputs,
    *,
    model: Model | str | Path | None = None,
    classifier: str | Path | None = None,
    stream: bool,
    **options: Unpack[ScoreKeywords],
) -> pd.DataFrame | Batches: ...
def score(
    inputs: Inputs,
    *,
    model: Model | str | Path | None = None,
    out: str | Path | None = None,
    report: str | Path | None = None,
    segments: bool = False,
    by: str | None = None,
    positive: str | None = None,
    threshold: float | str | None = None,
    unsure: float | str | None = None,
    classifier: str | Path | None = None,
    stream: bool = False,
    **options: Unpack[Keywords],
) -> pd.DataFrame | Batches:
    """Score recordings or texts, into a table with a row for each input row, in order.

    With `segments` it has a row for each segment. A row that fails says why in `error`, and the rest finish.
    `model` is a model, its folder or a starter's name. With `by`, the ranking of that column's groups is in
    the result's `attrs["by"]`. With `stream`, the table stays on disk and comes in batches.
    """
    settings = read_options(options)
    trained = _model(model, classifier).configured(settings.machine, positive, threshold, unsure)
    description, target, lines = trained.description, trained.target, LineFormatter(trained)
    manifest = read_inputs(inputs, settings.sheet, out=out, known_columns=trained.columns)
    if out is not None:
        check_output(out, rows=len(manifest))
    outputs = [out, report, None if out is None or by is None else groups_file(out, by)]
    check_not_inputs(filter(None, outputs), [*input_paths(inputs), *trained.files])
    if report is not None:
        from nadakata.report.review.page import check_review, write_review

        check_review(report, manifest)
    if by is not None:
        from nadakata.report.group_rates import check_groups, group_rates

        check_groups(manifest, target, by)
    guard = OutputGuard(overwrite=settings.overwrite)
    groups = None if out is None or by is None else _groups_output(out, by)
    guard.check([groups] if groups else [])
    pipeline = Pipeline.for_command(trained, settings)
    shown: list[list[ScoredSegment]] = []

    def work(rows: Sequence[Row]) -> Generator[list[RowResult], None, None]:
        waiting = iter(rows)
        with (
            closing(pipeline.predict(rows, word_times=report is not None)) as batches,
            showing_progress(pipeline.extractor, rows, show=settings.progress) as done,
        ):
            for batch in batches:
                for one in batch:
                    done(one.warnings)
                    if report is not None:
                        shown.append(scored_segments(next(waiting), one, trained))
                yield [
                    RowResult([lines.of_row(one), *(lines.of_segments(one) if segments else ())], one.error)
                    for one in batch
                ]

    asked = ("score", description.model_dump_json(), target, threshold, unsure, segments)
    # A page needs more of each row than an interrupted run keeps.
    resume = report is None
    models = [starter.classifier or "" for starter in description.recipe.starters]
    with run_job(manifest, work, settings, out=out, asked=asked, models=models, resume=resume) as finished:
        _warn_if_none_covered(finished, trained.learnt_languages)
        table = ScoreTable(finished, lines, segments=segments)
        scores = deliver(
            Batches(finished, table),
            out,
            stream=stream,
            index=None if segments else named_index(inputs, len(manifest)),
        )
        if by is None and report is None:
            return scores
        by_row = ScoreTable(finished, lines, segments=False) if segments else table
        results = by_row.results(finished, None if report else ["predicted", *number_columns(trained)])
        scored = ScoredRows(manifest, target, list(description.recipe.branches), trained.name, results, shown)
        rates = None if by is None else group_rates(scored, by)
        if rates is not None:
            scores.attrs["by"] = records(rates)
            if groups:
                with guard, guard.writing(groups) as draft:
                    write_table(rates, draft)
    if report is not None:
        write_review(scored, report, pipeline.extractor, settings, rates)
    return scores


def _model(model: Model | str | Path | None, classifier: str | Path | None) -> Model:
    if isinstance(model, Model):
        return model
    return Model.load(model, classifier=classifier) if model else Model.starter(classifier=classifier)


def _warn_if_none_covered(finished: FinishedJob, learnt: list[str]) -> None:
    """A table of nothing but "not covered" is easily taken for one without any flag."""
    example = None
    for line in (result.cells[0] for result in finished):
        if line["predicted"] != NOT_COVERED and not pd.isna(line["predicted"]):
            return
        if (line["reasons"] or "").endswith(IS_NOT_COVERED):  # A model of numbers says so only here.
            example = example or line["reasons"]
    if example:
        advice = f"It learnt {', '.join(learnt)}. " if learnt else ""
        log.warning(
            f"No row was scored: {example}. {advice}If the language was mistaken, name it with --language."
        )


def groups_file(out: str | Path, column: object) -> Path:
    """Where the table of `--by` goes, such as `scores.by-team.csv` beside `scores.csv`."""
    name = re.sub(r"[^0-9A-Za-z_-]+", "-", str(column).strip())
    return Path(out).with_suffix(f".by-{name}{Path(out).suffix}")


def _groups_output(out: str | Path, column: object) -> Output:
    file = groups_file(out, column).expanduser()
    return Output(file.parent, file.name, "score", looks_own=_ranks_groups)


def _ranks_groups(file: Path) -> bool:
    """Whether it has the columns of a table of groups, and no other."""
    try:
        headers = read_sheet(file, frozenset({"rows", "scored"})).headers
    except UsageError:
        return False
    figures = ("flagged,unsure,rate", "mean")
    return ",".join(map(str, headers[1:])) in [f"rows,scored,{one},low,high,worst" for one in figures]
