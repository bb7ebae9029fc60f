"""From the items that a pipeline is called with to rows."""

import math
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any

from nadakata.core.errors import ClipError, UsageError, unknown_choice
from nadakata.core.limits import MOST_CELL_CHARACTERS
from nadakata.core.row import Row, Span
from nadakata.io.audio.sources import AudioInput, as_source
from nadakata.io.languages import parse_languages
from nadakata.io.options import read_hints

# Audio, or a dictionary that holds some of `_KEYS`.
Item = AudioInput | Mapping[str, Any]

_KEYS = ("audio", "text", "sample_rate", "language", "hints", "channel", "start", "end")
_AUDIO_KEYS = {"array", "bytes", "path", "raw"}  # As Hugging Face's libraries give audio.


def read_items(
    audio: Any, text: Any, shared: Mapping[str, Any], languages: tuple[str, ...]
) -> tuple[list[Row], bool]:
    """The rows of a call, and whether it was a list. `shared` holds the keywords that apply to every item.

    `languages` are the pipeline's own. Raises UsageError for a wrong call, or for a lone item that is wrong.
    """
    if audio is None and text is None:
        raise UsageError("Give the pipeline audio, or text=.")
    shared = {**shared, **_recognition(shared, {"language": languages, "hints": None})}
    audios, texts = _as_list(audio), _as_list(text)
    if audios is None and texts is None:
        try:
            return [_row(audio, text, shared, "the audio")], False
        except ClipError as error:
            raise UsageError(str(error)) from None
    count = len(audios if audios is not None else texts or ())
    if any(
        given is not None and (one is None or len(one) != count)
        for given, one in ((audio, audios), (text, texts))
    ):
        raise UsageError("With lists, give one text for each recording, and None where there is none.")
    rows = []
    for index in range(count):
        name = f"item {index}"
        try:
            rows.append(_row(audios and audios[index], texts and texts[index], shared, name))
        except (ClipError, UsageError) as error:
            rows.append(Row(error=str(error) if str(error).startswith(name) else f"{name}: {error}"))
    return rows, True


def _as_list(given: Any) -> list[Any] | None:
    """The items of a list, a generator or a column. None for a single item, as a list of samples is."""
    if isinstance(given, list | tuple):
        return None if given and isinstance(given[0], Real) and not _is_missing(given[0]) else list(given)
    is_column = hasattr(given, "to_list") and getattr(given, "ndim", 1) == 1
    is_texts = getattr(getattr(given, "dtype", None), "kind", "") in ("O", "U")
    is_stream = hasattr(given, "__next__") and not hasattr(given, "read")
    return _as_list(list(given)) if is_column or is_texts or is_stream else None


def _recognition(given: Mapping[str, Any], otherwise: Mapping[str, Any]) -> dict[str, Any]:
    language, hints = given.get("language"), given.get("hints")
    return {
        "language": otherwise["language"] if _is_missing(language) else parse_languages(language),
        "hints": otherwise["hints"] if _is_missing(hints) else read_hints(hints),
    }


def _row(item: Any, text: Any, shared: Mapping[str, Any], name: str) -> Row:
    own = {"audio": item}
    if isinstance(item, Mapping):
        if not item.keys() & {*_KEYS[:2], *_AUDIO_KEYS}:
            raise unknown_choice("key", str(next(iter(item), "")), ["array", *_KEYS])
        own = {**item} if "audio" in item or not item.keys() & _AUDIO_KEYS else {**item, "audio": item}
    own = {**shared, "text": text} | {key: value for key, value in own.items() if not _is_missing(value)}
    recognition = _recognition(item if isinstance(item, Mapping) else {}, shared)
    span = _span(own, name) if "audio" in own else None
    text = _text(own["text"])
    if span is None and text is None:
        raise ClipError(f"{name}: it has neither audio nor a text")
    languages = recognition["language"]
    language = languages[0] if len(languages) == 1 else None
    # A blank transcript is none, as in a manifest.
    return Row(
        span, (text or None) if span else text, language, languages=languages, hints=recognition["hints"]
    )


def _text(text: Any) -> str | None:
    if _is_missing(text):
        return None
    if not isinstance(text, str):
        raise UsageError(f"text must be a string, not {type(text).__name__}.")
    if len(text) > MOST_CELL_CHARACTERS:
        raise UsageError(f"The text has {len(text):,} characters, and the limit is {MOST_CELL_CHARACTERS:,}.")
    return text.strip()


def _span(own: Mapping[str, Any], name: str) -> Span:
    channel, start, end = own["channel"], own.get("start", 0.0), own.get("end")
    if channel is not None and not (isinstance(channel, Integral) and int(channel) >= 1):
        raise UsageError(f"channel {channel!r} is not a channel: they count 1, 2, …")
    times: Sequence[Any] = (start, math.inf if end is None else end)
    if not all(isinstance(time, Real) for time in times) or not 0 <= times[0] < times[1]:
        raise UsageError(
            f"start and end must be seconds, the one before the other, not {start!r} and {end!r}."
        )
    source = as_source(own["audio"], own["sample_rate"], name)
    return Span(source, None if channel is None else int(channel), float(start), end and float(end))


def _is_missing(value: Any) -> bool:
    """None, or the NaN of an empty cell."""
    return value is None or (isinstance(value, float) and math.isnan(value))
