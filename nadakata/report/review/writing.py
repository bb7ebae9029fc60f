"""The review page of `score --report`."""

import math
from pathlib import Path
from threading import Event
from typing import Any

import pandas as pd

from nadakata.acoustic.agitation import AGITATED
from nadakata.core import limits
from nadakata.core.errors import UsageError
from nadakata.core.options import Options
from nadakata.extraction.extractor import Extractor
from nadakata.extraction.workload import estimate_seconds
from nadakata.io.atomic import atomic_file, check_writable
from nadakata.io.cache import cache_key
from nadakata.io.tables.manifest import Manifest, check_not_inputs
from nadakata.report.group_rates import group_method, worst_places
from nadakata.report.review.audio import gather_sounds
from nadakata.report.review.columns import MANIFEST_HEADERS, Columns
from nadakata.report.review.contours import SCALE
from nadakata.report.review.details import row_details
from nadakata.report.review.evidence import gather_evidence
from nadakata.report.review.headline import finding, score_scale
from nadakata.report.review.page import review_page
from nadakata.report.review.scored import Scored
from nadakata.report.review.summaries import number, row_summaries


def check_review(path: str | Path, manifest: Manifest) -> None:
    """Raise UsageError, before any work starts, if the page cannot be written at `path` or would not open."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"--report writes a web page, so its name must end in .html, unlike '{path}'.")
    check_writable(path)
    check_not_inputs([path], {row.span.source for row in manifest.rows if row.span})
    _check_size(len(manifest), limits.MOST_REVIEW_ROWS, "rows")
    _check_size(
        sum(len(row.text or "") for row in manifest.rows), limits.MOST_REVIEW_CHARACTERS, "characters of text"
    )
    seconds = estimate_seconds(manifest.rows, Event())
    _check_size(seconds.sum() / 3600, limits.MOST_REVIEW_HOURS, "hours of audio")


def write_review(
    scored: Scored,
    path: str | Path,
    extractor: Extractor,
    settings: Options,
    rates: pd.DataFrame | None = None,
) -> None:
    """One page that works offline, with the groups in `rates` if `group_rates` gave any.

    Call `check_review` before scoring. A large job may also get a folder of sound beside it.
    """
    page, target = Path(path).expanduser().resolve(), scored.target
    columns = Columns(scored.manifest, by=None if rates is None else rates.attrs["column"])
    evidence, sounds = (
        gather_evidence(scored, extractor, show=settings.progress),
        gather_sounds(scored, page, settings),
    )
    rows = row_summaries(scored, columns)
    noun = "recording" if any(row.span for row in scored.manifest.rows) else "text"
    job = {
        # The browser keeps the work under these, and within them by each row's content.
        "id": cache_key(str(page), target.classes)[:16],
        "edition": cache_key([(row["key"], row["verdict"]) for row in rows], columns.names)[:16],
        "name": page.stem,
        "noun": noun,
        "classes": target.classes,
        "positive": target.positive,
        **score_scale(target, [row["score"] for row in rows]),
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
        finding=finding(target, rows, noun),
        model=scored.model_name,
        group_method=group_method(target),
    )
    with (
        atomic_file(page) as draft,
        draft.open("w", encoding="utf-8", errors="replace", newline="\n") as file,
    ):
        file.writelines(html)
    sounds.remove_earlier_copies()


def _check_size(size: float, most: int, unit: str) -> None:
    if size > most:
        raise UsageError(
            f"One review page holds up to {most:,} {unit}, and this job has {math.ceil(size):,}. Score it "
            "with --out and without --report, then make a page of the rows that matter, such as the "
            "highest scores."
        )


def _groups(scored: Scored, rates: pd.DataFrame, columns: Columns) -> dict[str, Any]:
    worst, measure = worst_places(scored, columns.by), "rate" if scored.target.classes else "mean"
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
    if scored.target.classes:
        scale = [0, math.ceil(10 * scale[1]) / 10]
    return {"column": columns.headers.index(columns.by), "scale": scale, "groups": groups}
