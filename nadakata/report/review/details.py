"""What the review page shows of a row that is opened."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from nadakata.core.row import Row
from nadakata.core.target import Target
from nadakata.io.tables.cells import cell_text
from nadakata.report.review.audio import Sounds, stretch_end
from nadakata.report.review.evidence import Evidence, Evidences
from nadakata.report.review.scored import Scored, Stretch
from nadakata.report.review.summaries import Record, each_row, number, worst_stretch
from nadakata.report.review.telling import largest_attributions, word_weights


def row_details(scored: Scored, evidence: Evidences, sounds: Sounds) -> Iterator[Record]:
    for place, (row, stretches, result) in enumerate(each_row(scored)):
        own, audio = (
            [_stretch(one, evidence.of(one), scored.target) for one in stretches],
            sounds.players.get(place),
        )
        long = len(stretches) > 1
        notes = [
            *(warning for stretch in stretches for warning in stretch.clip.warnings),
            sounds.faults.get(place),
        ]
        yield {
            "fields": _manifest_fields(row, stretches),
            "audio": audio,
            "span": long
            and row.span
            and [row.span.start, audio["end"] if audio else max(one["end"] for one in own)],
            "worst": worst_stretch(stretches, result) if long else None,
            "branches": _branch_scores(scored, result),
            "reasons": cell_text(result["reasons"]),
            "notes": list(dict.fromkeys(filter(None, notes))),
            "stretches": own,
        }


def _stretch(stretch: Stretch, evidence: Evidence, target: Target) -> Record:
    def time(seconds: float | None) -> float | None:
        return None if seconds is None else round(float(seconds), 3)

    span, transcript = stretch.span, stretch.clip.transcript
    weights = word_weights([word[0] for word in evidence.words], stretch.attributions)
    return {
        "start": time(span.start) if span else None,
        "end": time(stretch_end(stretch)) if span else None,
        "channel": span.channel if span else None,
        "language": transcript.language if transcript else None,
        "score": number(stretch.score),
        "verdict": stretch.predicted if target.classes else None,
        "agitation": number(stretch.agitation),
        "reasons": stretch.reasons,
        "effects": largest_attributions(stretch.attributions),
        "words": [
            [text, time(start), time(end), float(weight), channel]
            for (text, start, end, channel), weight in zip(evidence.words, weights, strict=True)
        ],
        "contours": evidence.contours,
        "caveats": evidence.caveats,
    }


def _branch_scores(scored: Scored, result: Mapping[Any, Any]) -> list[float | None]:
    target, column = scored.target, "predicted"
    if target.classes:
        likeliest = max(target.classes, key=lambda name: number(result[f"p_{name}"]) or 0)
        verdict = cell_text(result["predicted"])
        column = f"p_{target.positive or (verdict if verdict in target.classes else likeliest)}"
    return [number(result.get(f"{branch}_{column}")) for branch in scored.branches]


def _manifest_fields(row: Row, stretches: Sequence[Stretch]) -> Record:
    """Paths are absolute, since the browser chooses where the manifest is saved.

    A short row keeps the words that were judged. Those heard in a long one are heard again, with their times.
    """
    heard = stretches[0].clip.transcript if len(stretches) == 1 else None
    fields: Record = {
        "speaker": row.speaker,
        "language": row.language or (heard.language if heard else None),
        "split": row.split,
        "text": heard.text if heard else row.text,
    }
    if span := row.span:
        source = span.source
        fields["file"] = str(source.parent.resolve() / source.name if isinstance(source, Path) else source)
        fields |= {
            "channel": span.channel,
            "start": span.start if span.start or span.end else None,
            "end": span.end,
        }
    return {name: value for name, value in fields.items() if value is not None}
