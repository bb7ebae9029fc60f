"""A `ScoredRows` whose scores a test chooses."""

import numpy as np
import pandas as pd

from nadakata.core.target import ClassTarget
from nadakata.core.transcript import Segment, Transcript, Word
from nadakata.io.options import read_options
from nadakata.io.tables.manifest import read_inputs
from nadakata.model.prediction import Prediction
from nadakata.report.scored import ScoredRows, ScoredSegment

TOXIC = ClassTarget(("clean", "toxic"), "toxic")


def segment(span, text, score, target=TOXIC, *, seconds=2.0, attributions=None, agitation=None):
    """Its words are evenly timed. Above 0.6 the verdict is the last class, and below 0.4 the first."""
    segments, words = (), text.split()
    if span and words:
        seconds = span.end - span.start if span.end else seconds
        edges = np.linspace(span.start, span.start + seconds, len(words) + 1)
        timed = tuple(Word(word, *edges[at : at + 2], 1.0) for at, word in enumerate(words))
        segments = (Segment(text, edges[0], edges[-1], span.channel, timed),)
    verdict = score
    if target.classes:
        verdict = target.classes[-1] if score > 0.6 else target.classes[0] if score < 0.4 else "unsure"
    prediction = Prediction(
        verdict,
        reasons="some reasons",
        start=span and span.start,
        end=span and span.start + seconds,
        attributions=attributions or {},
        agitation=agitation,
        transcript=Transcript(text, "en", segments),
    )
    return ScoredSegment(prediction, span, score)


def made_up(table, scores, target=TOXIC, *, attributions=None, options=None):
    """A score is a number, None for a row that failed, or the segments of a long row."""
    manifest, lines, by_row = read_inputs(table, read_options(options or {}).sheet), [], []
    for row, score in zip(manifest.rows, scores, strict=True):
        line = {"text": row.text, "predicted": None, "reasons": None, "error": None}
        own = score if isinstance(score, list) else []
        if score is None:
            line["error"] = row.error or "the file is damaged"
        else:
            own = own or [segment(row.span, row.text or "", score, target, attributions=attributions)]
            worst = max(own, key=lambda one: one.score)
            line |= {
                "text": " ".join(one.prediction.transcript.text for one in own),
                "predicted": worst.prediction.predicted,
            }
            line |= _numbers(target, worst.score, "") | _numbers(target, worst.score / 2, "words_")
            if len(own) > 1:
                line |= {"worst_start": worst.span.start, "worst_channel": worst.span.channel}
        lines.append(_numbers(target, np.nan, "") | line)
        by_row.append(own)
    results = pd.DataFrame(lines)
    return ScoredRows(manifest, target, ["words"], "made-up", results, by_row)


def _numbers(target, score, branch):
    if target.classes is None:
        return {f"{branch}predicted": score}
    others = dict.fromkeys(target.classes[:-1], (1 - score) / (len(target.classes) - 1))
    return {f"{branch}p_{name}": chance for name, chance in (others | {target.classes[-1]: score}).items()}
