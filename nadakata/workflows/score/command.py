"""Score recordings or texts with a trained model or a starter."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nadakata.core.errors import UsageError, log
from nadakata.core.options import Options
from nadakata.core.row import Row
from nadakata.fusion.threshold import Threshold
from nadakata.io.provenance import Output, OutputGuard
from nadakata.io.results.cells import records
from nadakata.io.results.tables import check_output, write_table
from nadakata.io.tables.manifest import Inputs, check_not_inputs, input_paths, read_inputs
from nadakata.io.tables.sheet import read_sheet
from nadakata.model.coverage import Coverage
from nadakata.model.decision import IS_NOT_COVERED
from nadakata.model.folder import Description
from nadakata.model.model import Model, load, load_starter
from nadakata.model.prediction import NOT_COVERED, Layout
from nadakata.model.predictor import Predictor
from nadakata.model.target import Task
from nadakata.pretrained.pinned import Checkpoints, find_encoder, find_recorded, uses_asr
from nadakata.workflows.listing import named_index
from nadakata.workflows.options import read_options, share
from nadakata.workflows.score.assessing import Assessor
from nadakata.workflows.score.scored import Scored, Stretch
from nadakata.workflows.score.tables import ScoreTable
from nadakata.workflows.streaming.batches import Batches, deliver
from nadakata.workflows.streaming.job import Finished, finishing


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
    **options: Any,
) -> pd.DataFrame | Batches:
    """A row for each input row, in order, or with `segments` for each stretch of one.

    A row that fails says why in `error`, and the rest finish. `model` is a model, its folder or a starter's
    name. With `by`, the ranking of that column's groups is in the result's `attrs["by"]`. With `stream`,
    the table stays on disk and comes in batches.
    """
    settings = read_options(options)
    trained = _model(model, classifier)
    description = trained.description
    task = description.task.with_positive(positive)
    if task.classes and task.flagged is not None:
        task = task.with_positive(task.classes[task.flagged])
    predictor = _deciding(trained.predictor(settings.machine), task, threshold)
    layout = Layout(description.recipe, task, _least_sureness(task, unsure))
    manifest = read_inputs(inputs, settings, out=out, known_columns=trained.columns)
    if out is not None:
        check_output(out, rows=len(manifest))
    outputs = [out, report, None if out is None or by is None else groups_file(out, by)]
    check_not_inputs(filter(None, outputs), [*input_paths(inputs), *trained.files])
    if report is not None:
        from nadakata.workflows.review.page import check_review, write_review

        check_review(report, manifest)
    if by is not None:
        from nadakata.workflows.score.group_rates import check_groups, group_rates

        check_groups(manifest, task, by)
    guard = OutputGuard(overwrite=settings.overwrite)
    groups = None if out is None or by is None else _groups_output(out, by)
    guard.check([groups] if groups else [])
    checkpoints = _checkpoints(description, manifest.rows, settings)
    stretches: list[list[Stretch]] | None = None if report is None else []
    work = Assessor(description, predictor, layout, settings, checkpoints, segments, stretches)
    asked = ("score", description.model_dump_json(), task, threshold, unsure, segments)
    # A page needs more of each row than an interrupted run keeps.
    resume = report is None
    models = [starter.classifier or "" for starter in description.recipe.starters]
    with finishing(manifest, work, settings, out=out, asked=asked, models=models, resume=resume) as finished:
        _warn_if_none_covered(finished, predictor)
        table = ScoreTable(finished, layout, segments=segments)
        scores = deliver(
            Batches(finished, table), out, stream=stream, index=None if segments else named_index(inputs)
        )
        if by is None and report is None:
            return scores
        by_row = ScoreTable(finished, layout, segments=False) if segments else table
        results = by_row.results(finished, None if report else ["predicted", *layout.number_columns])
        scored = Scored(
            manifest, task, list(description.recipe.branches), trained.name, results, stretches or []
        )
        rates = None if by is None else group_rates(scored, by)
        if rates is not None:
            scores.attrs["by"] = records(rates)
            if groups:
                with guard, guard.writing(groups) as draft:
                    write_table(rates, draft)
    if report is not None:
        pinned = replace(settings, asr=checkpoints.asr.folder) if checkpoints.asr else settings
        write_review(scored, report, pinned, rates)
    return scores


def _model(model: Model | str | Path | None, classifier: str | Path | None) -> Model:
    if isinstance(model, Model):
        return model
    return load(model, classifier=classifier) if model else load_starter(classifier=classifier)


def _warn_if_none_covered(finished: Finished, predictor: Predictor) -> None:
    """A table of nothing but "not covered" is easily taken for one without any flag."""
    example = None
    for line in (outcome.cells[0] for outcome in finished):
        if line["predicted"] != NOT_COVERED and not pd.isna(line["predicted"]):
            return
        if (line["reasons"] or "").endswith(IS_NOT_COVERED):  # A model of numbers says so only here.
            example = example or line["reasons"]
    if example:
        learnt = [code for code in (predictor.coverage or Coverage()).languages if code.islower()]
        advice = f"It learnt {', '.join(learnt)}. " if learnt else ""
        log.warning(
            f"No row was scored: {example}. {advice}If the language was mistaken, name it with --language."
        )


def groups_file(out: str | Path, column: object) -> Path:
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


def _deciding(predictor: Predictor, task: Task, threshold: float | str | None) -> Predictor:
    verdicts = replace(predictor.verdicts, task=task)
    if threshold is not None:
        if task.flagged is None:
            raise UsageError(
                "--threshold is the probability above which one class is flagged. Name it with --positive."
            )
        probability = share("--threshold", threshold)
        verdicts = replace(
            verdicts, threshold=Threshold(task.flagged, float(np.log(probability / (1 - probability))))
        )
    return replace(predictor, verdicts=verdicts)


def _least_sureness(task: Task, unsure: float | str | None) -> float:
    if unsure is None:
        return 0.0
    if task.classes is None:
        raise UsageError("--unsure is for classes, and this model predicts a number.")
    if (least := share("--unsure", unsure)) <= 1 / task.outputs:
        raise UsageError(
            f"--unsure is how sure an answer must be, and one of {task.outputs} classes is always at least "
            f"{1 / task.outputs:.2f} sure. Try 0.8."
        )
    return least


def _checkpoints(description: Description, rows: Sequence[Row], settings: Options) -> Checkpoints:
    """A model that never heard a checkpoint's words or voice may use any."""
    record, asr = description.checkpoint, None
    if record and (settings.asr or uses_asr(description.recipe, rows, settings)):
        asr = find_recorded(record, settings.asr)
    return Checkpoints(asr, {name: find_encoder(name, one) for name, one in description.encoders.items()})
