"""What the review page says of all its rows together."""

from collections import Counter
from typing import Any

from nadakata.core.target import Target


def score_scale(target: Target, scores: list[float | None]) -> dict[str, Any]:
    if target.classes:
        name = f"p({target.positive})" if target.positive else "confidence"
        return {"scoreName": name, "scale": [0, 1], "decimals": 2}
    known = [score for score in scores if score is not None] or [0.0]
    width = max(known) - min(known) or abs(known[0]) or 1
    decimals = next((places for places in range(8) if width * 10**places >= 50), 8)
    return {"scoreName": "predicted", "scale": [min(known), max(known)], "decimals": decimals}


def finding(target: Target, rows: list[dict[str, Any]], noun: str) -> str:
    scores = [row["score"] for row in rows if row["score"] is not None]
    verdicts = Counter(row["verdict"] for row in rows)
    total = f"{len(rows):,} {noun}{'s' * (len(rows) != 1)}"
    if not scores:
        lead = f"No score could be given to the {total}"
    elif target.classes is None:
        low, high = (
            f"{score:,.{score_scale(target, scores)['decimals']}f}" for score in (min(scores), max(scores))
        )
        lead = f"The predictions for {total} run from {low} to {high}"
    else:
        name = target.positive or max(target.classes, key=lambda name: verdicts[name])
        verb = f"{'is' if verdicts[name] == 1 else 'are'} {'flagged as' if target.positive else 'predicted to be'}"
        lead = f"{verdicts[name]:,} of {total} {verb} {name}"
    failed = sum(row["error"] is not None for row in rows)
    others = Counter(
        row["verdict"] or "without a score"
        for row in rows
        if not row["error"]
        and (row["score"] is None or (target.classes and row["verdict"] not in target.classes))
    )
    rest = [f"{count:,} {'is' if count == 1 else 'are'} {what}" for what, count in others.items()]
    rest += [f"{failed:,} failed"] * bool(failed)
    return f"{lead}; {', '.join(rest)}." if rest else f"{lead}."
