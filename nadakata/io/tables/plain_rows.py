"""Rows as tuples of strings and numbers, which are many times quicker to pack than `Row`s."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from nadakata.core.row import Row, Span
from nadakata.io.tables.cells import label_spellings, name_spellings
from nadakata.io.tables.packed import View, pack

Text = str | None
PlainSpan = tuple[str, int | None, float, float | None]
# label, speaker, span, text, language, split, error, transcript file
PlainRow = tuple[Text, Text, PlainSpan | None, Text, Text, Text, Text, Text]


def as_span(span: PlainSpan) -> Span:
    file, channel, start, end = span
    return Span(Path(file), channel, start, end)


def failed_row(label: Text, speaker: Text, error: str) -> PlainRow:
    return label, speaker, None, None, None, None, error, None


def keep_rows(rows: Iterable[PlainRow]) -> Sequence[Row]:
    """The rows, packed, with one spelling for each label and each speaker."""
    label_counts, speaker_counts = Counter[Text](), Counter[Text]()

    def counted() -> Iterator[PlainRow]:
        for row in rows:
            label_counts[row[0]] += 1
            speaker_counts[row[1]] += 1
            yield row

    packed = pack(counted())
    labels, speakers = label_spellings(label_counts), name_spellings(speaker_counts)

    def row_at(place: int) -> Row:
        label, speaker, span, text, language, split, error, transcript = packed[place]
        return Row(
            as_span(span) if span else None,
            text,
            language,
            labels.get(label, label),
            speakers.get(speaker, speaker),
            split,
            error,
            Path(transcript) if transcript else None,
        )

    return View(row_at, range(len(packed)))
