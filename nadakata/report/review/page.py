"""Puts the review page together as one file."""

import base64
import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from importlib.resources import files
from typing import Any

from markupsafe import Markup

from nadakata.report.page import render

# They share one scope, in which a constant must come before the code that runs at once and reads it.
_SCRIPTS = (
    "dom data reviews review_file manifest player search filters list words time_plot contours timeline "
    "detail labelling moving groups keys main"
)


def review_page(
    job: Mapping[str, Any], details: Iterable[object], sounds: Mapping[int, bytes], **context: Any
) -> Iterator[str]:
    """In pieces, so that a large page is never whole in memory.

    The browser reads `job` at once, and a row's `details` and embedded sound only when the row is opened.
    """
    here = files(__package__)
    script = "\n".join((here / "script" / f"{name}.js").read_text("utf-8") for name in _SCRIPTS.split())
    return render(
        "review.html",
        job=job,
        job_json=_json(job),
        details=map(_json, details),
        sounds=((place, Markup(as_base64(sound))) for place, sound in sounds.items()),
        script=Markup(script),
        script_hash=Markup(as_base64(hashlib.sha256(script.encode()).digest())),
        style=Markup((here / "review.css").read_text("utf-8")),
        **context,
    )


def as_base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _json(content: object) -> Markup:
    """On one line, and without the one character that could end a script element."""
    text = json.dumps(content, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return Markup(text.replace("<", "\\u003c"))
