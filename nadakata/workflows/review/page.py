"""The review page of `score --report`."""

import math
from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd

from nadakata.acoustic.agitation import AGITATED
from nadakata.core.errors import UsageError
from nadakata.core.options import Options
from nadakata.io.atomic import atomic_file, check_writable
from nadakata.io.cache import cache_key
from nadakata.io.sheets.manifest import Manifest, check_not_inputs
from nadakata.recipes.task import Task
from nadakata.report.review.contours import SCALE
from nadakata.report.review.page import review_page
from nadakata.workflows.review.audio import gather_sounds
from nadakata.workflows.review.columns import MANIFEST_HEADERS, Columns
from nadakata.workflows.review.evidence import gather_evidence
from nadakata.workflows.review.rows import number, row_details, row_summaries
from nadakata.workflows.score.group_rates import group_method, worst_places
from nadakata.workflows.score.scored import Scored


def check_review(path: str | Path, manifest: Manifest) -> None:
    """Raise UsageError, before any work starts, if the page cannot be written at `path`."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"--report writes a web page, so its name must end in .html, unlike '{path}'.")
    check_writable(path)
    check_not_inputs([path], {span.file for row in manifest.rows for span in row.spans})


def write_review(
    scored: Scored, path: str | Path, settings: Options, rates: pd.DataFrame | None = None
) -> None:
    """One page that works offline, with the groups in `rates` if `group_rates` gave any.

    A large job may also get a folder of sound beside it.
    """
    check_review(path, scored.manifest)
    page, task = Path(path).expanduser().resolve(), scored.task
    columns = Columns(scored.manifest, by=None if rates is None else rates.attrs["column"])
    evidence, sounds = gather_evidence(scored, settings), gather_sounds(scored, page, settings)
    rows = row_summaries(scored, columns)
    noun = "recording" if any(row.spans for row in scored.manifest.rows) else "text"
    job = {
        # The browser keeps the work under these, and within them by each row's content.
        "id": cache_key(str(page), task.classes)[:16],
        "edition": cache_key([(row["key"], row["verdict"]) for row in rows], columns.names)[:16],
        "name": page.stem,
        "noun": noun,
        "classes": task.classes,
        "positive": task.positive,
        **_scale(task, [row["score"] for row in rows]),
        "branches": list(scored.branches),
        "agitated": AGITATED,
        "contours": SCALE,
        "columns": columns.names,
        "searched": columns.searched,
        "manifest": MANIFEST_HEADERS,
        "kept": columns.kept,
        "spareSplit": columns.spare_split,
        "by": None if rates is None else _groups(scored, rates, columns),
        "rows": rows,
    }
    html = review_page(
        job,
        row_details(scored, evidence, sounds),
        sounds.embedded,
        linked=sounds.linked,
        finding=_finding(task, rows, noun),
        model=scored.model_name,
        group_method=group_method(task),
    )
    with (
        atomic_file(page) as draft,
        draft.open("w", encoding="utf-8", errors="replace", newline="\n") as file,
    ):
        file.writelines(html)
    sounds.remove_earlier_copies()


def _scale(task: Task, scores: list[float | None]) -> dict[str, Any]:
    if task.classes:
        name = f"p({task.positive})" if task.positive else "confidence"
        return {"scoreName": name, "scale": [0, 1], "decimals": 2}
    known = [score for score in scores if score is not None] or [0.0]
    width = max(known) - min(known) or abs(known[0]) or 1
    decimals = next((places for places in range(8) if width * 10**places >= 50), 8)
    return {"scoreName": "predicted", "scale": [min(known), max(known)], "decimals": decimals}


def _finding(task: Task, rows: list[dict[str, Any]], noun: str) -> str:
    scores = [row["score"] for row in rows if row["score"] is not None]
    verdicts = Counter(row["verdict"] for row in rows)
    total = f"{len(rows):,} {noun}{'s' * (len(rows) != 1)}"
    if not scores:
        lead = f"No score could be given to the {total}"
    elif task.classes is None:
        low, high = (f"{score:,.{_scale(task, scores)['decimals']}f}" for score in (min(scores), max(scores)))
        lead = f"The predictions for {total} run from {low} to {high}"
    else:
        name = task.positive or max(task.classes, key=lambda name: verdicts[name])
        verb = (
            f"{'is' if verdicts[name] == 1 else 'are'} {'flagged as' if task.positive else 'predicted to be'}"
        )
        lead = f"{verdicts[name]:,} of {total} {verb} {name}"
    failed = sum(row["error"] is not None for row in rows)
    others = Counter(
        row["verdict"] or "without a score"
        for row in rows
        if not row["error"]
        and (row["score"] is None or (task.classes and row["verdict"] not in task.classes))
    )
    rest = [f"{count:,} {'is' if count == 1 else 'are'} {what}" for what, count in others.items()]
    rest += [f"{failed:,} failed"] * bool(failed)
    return f"{lead}; {', '.join(rest)}." if rest else f"{lead}."


def _groups(scored: Scored, rates: pd.DataFrame, columns: Columns) -> dict[str, Any]:
    worst, measure = worst_places(scored, columns.by), "rate" if scored.task.classes else "mean"
    groups = [
        {
            "name": name,
            "scored": line["scored"],
            "flagged": line.get("flagged"),
            "value": number(line[measure]),
            "low": number(line["low"]),
            "high": number(line["high"]),
            "worst": worst[name],
        }
        for name, line in zip(rates.iloc[:, 0], rates.to_dict("records"), strict=True)
    ]
    ends = [group[end] for group in groups for end in ("value", "low", "high") if group[end] is not None]
    scale = [min(ends, default=0), max(ends, default=1)]
    if scored.task.classes:
        scale = [0, math.ceil(10 * scale[1]) / 10]
    return {"column": columns.headers.index(columns.by), "scale": scale, "groups": groups}
