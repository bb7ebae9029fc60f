"""The redactor: texts and transcripts in, the same with a tag in the place of each value out."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import groupby, pairwise
from typing import NamedTuple

import regex

from nadakata.core.errors import ClipError
from nadakata.core.options import RedactionOptions
from nadakata.core.transcript import Keyword, Segment, Transcript, Word
from nadakata.redaction.detector import Detector, Value
from nadakata.redaction.misheard import misheard_after, misheard_before
from nadakata.redaction.sound import redactions_of
from nadakata.redaction.tokens import Utterance
from nadakata.redaction.vocabulary import LANGUAGES, LIKE_INDONESIAN, TAG, Kind
from nadakata.text.keyword_hits import hit_confidence, keyword_for
from nadakata.text.matching import Matcher

# Whisper cannot tell the language of so few words.
FEW_WORDS = 3
_PAUSE_SECONDS = 0.5
# Underscores join words in names and notes. Inside a word, other marks may be a mask: "Wi*son".
_LISTABLE = regex.compile(rf"{TAG.pattern}|(?P<word>[\p{{L}}\p{{N}}](?:[^\s_\[]*[\p{{L}}\p{{M}}\p{{N}}])?)")


class _Hidden(NamedTuple):
    """The characters `start:end` of a text, and the kind of their tag."""

    start: int
    end: int
    kind: Kind


class _Phrase(NamedTuple):
    """The characters `start:end` of a `segment`, which were said from `time` on."""

    time: float
    segment: int
    start: int
    end: int


class Redactor:
    """Replaces personal values, and the words of the user's list, by tags such as `[PHONE]`."""

    languages = LANGUAGES

    def __init__(self, options: RedactionOptions) -> None:
        self.options = options

    @property
    def keywords(self) -> tuple[Keyword, ...]:
        """The listed words, for the recognizer to spot where it wrote another."""
        return tuple(
            keyword_for(word, self.options.threshold) for word in self.options.words if "*" not in word
        )

    def text(self, text: str, language: str | None = None, detector: Detector | None = None) -> str:
        """A typed text, redacted. One in a language that cannot be searched is hidden whole."""
        if not can_search(language) and len(text.split()) > FEW_WORDS:
            return Kind.REDACTED.tag
        return with_tags(text, self.find([Utterance(text)], {language}, detector))

    def transcript(self, transcript: Transcript, *, is_all: bool = False) -> Transcript:
        """The transcript, with one timed word for each tag. Raises ClipError if it cannot be searched.

        One that `is_all` that can be heard gets its `redactions`.
        """
        _check_searchable(transcript)
        detector = Detector()
        segments = tuple(self.segments(transcript.segments, detector))
        if transcript.text == " ".join(segment.text for segment in transcript.segments):
            text = " ".join(segment.text for segment in segments)
        else:
            text = self.text(transcript.text, None if segments else transcript.language, detector)
        # Given turns may call a speaker by a listed name, or by a phone number.
        speakers = tuple(
            replace(one, name=None) if one.name and self.text(one.name) != one.name else one
            for one in transcript.speakers
        )
        redacted = replace(transcript, text=text, segments=segments, speakers=speakers)
        return replace(redacted, redactions=redactions_of(redacted)) if is_all else redacted

    def segments(self, segments: Sequence[Segment], detector: Detector | None = None) -> list[Segment]:
        """The segments of one conversation, on any channels, redacted."""
        located = [_located(segment) for segment in segments]
        is_interleaved = len({segment.channel for segment in segments}) > 1
        phrases = [
            phrase
            for index, (segment, places) in enumerate(located)
            for phrase in _phrases(index, segment, places if is_interleaved else ())
        ]
        phrases.sort(key=lambda phrase: phrase.time)
        owners = [located[phrase.segment][0] for phrase in phrases]
        utterances = [
            Utterance(owner.text[phrase.start : phrase.end], (owner.channel, owner.speaker))
            for phrase, owner in zip(phrases, owners, strict=True)
        ]
        hidden = [list(self._guessed(*one)) for one in located]
        for value in self.find(utterances, {segment.language for segment in segments}, detector):
            _, index, offset, _ = phrases[value.utterance]
            hidden[index].append(_with_misheard(value, offset, *located[index]))
        return [self._tagged(*one, _merged(own)) for one, own in zip(located, hidden, strict=True)]

    def find(
        self,
        utterances: Sequence[Utterance],
        languages: Iterable[str | None] = (None,),
        detector: Detector | None = None,
    ) -> list[Value]:
        """The values and the listed words. They may overlap."""
        return [*(detector or Detector()).find(utterances), *self._listed(utterances, set(languages))]

    @cached_property
    def _matchers(self) -> dict[str, Matcher]:
        return {code: Matcher(self.options.words, code, allow=self.options.allow) for code in LANGUAGES}

    def _listed(self, utterances: Sequence[Utterance], languages: set[str | None]) -> Iterator[Value]:
        """The listed words. A phrase may run over its speaker's pauses, and over the other's replies."""
        by_speaker: dict[Hashable, list[tuple[int, regex.Match[str]]]] = defaultdict(list)
        for index, (text, speaker) in enumerate(utterances if self.options.words else ()):
            by_speaker[speaker] += [(index, one) for one in _LISTABLE.finditer(text) if one["word"]]
        # Indonesian's loose spelling rules would find its words in English ones.
        for code in ["en"] if languages == {"en"} else LANGUAGES:
            for words in by_speaker.values():
                for match in self._matchers[code].find([word[0] for _, word in words]):
                    for index, part in groupby(words[match.first : match.end], lambda pair: pair[0]):
                        own = [word for _, word in part]
                        yield Value(Kind.REDACTED, index, own[0].start(), own[-1].end())

    def _guessed(self, segment: Segment, places: Sequence[range]) -> Iterator[_Hidden]:
        """The words that the recognizer probably wrote for a listed one."""
        for hit in segment.keyword_hits:
            if (
                hit.text in self.options.words
                and hit_confidence(hit, segment.language) > self.options.threshold
            ):
                words = zip(segment.words, places, strict=True)
                own = [place for word, place in words if hit.start <= word.start < hit.end]
                allowed = Matcher(self.options.allow, segment.language).find(hit.heard.split())
                if own and not allowed:
                    yield _Hidden(own[0].start, own[-1].stop, Kind.REDACTED)

    def _tagged(self, segment: Segment, places: Sequence[range], hidden: Sequence[_Hidden]) -> Segment:
        words = tuple(_tagged_words(segment, places, hidden)) if hidden else segment.words
        tags = [word for word in words if TAG.search(word.text)]
        # A keyword hit quotes what was written in its place.
        hits = tuple(
            hit
            for hit in segment.keyword_hits
            if hit.text not in self.options.words
            and not any(word.start < hit.end and hit.start < word.end for word in tags)
        )
        return replace(segment, text=_replaced(segment.text, hidden), words=words, keyword_hits=hits)


@lru_cache(maxsize=4)
def redactor_for(options: RedactionOptions) -> Redactor:
    """A redactor that is kept, since a long list takes a while to index."""
    return Redactor(options)


def can_search(language: str | None) -> bool:
    """Whether the detector knows the language's numbers. It tries any text whose language is not known."""
    return language in (None, *LANGUAGES, *LIKE_INDONESIAN)


def with_tags(text: str, values: Iterable[Value]) -> str:
    """One utterance's text, with a tag in the place of each of its values."""
    return _replaced(text, _merged(_Hidden(value.start, value.end, value.kind) for value in values))


def _check_searchable(transcript: Transcript) -> None:
    foreign = [segment for segment in transcript.segments if not can_search(segment.language)]
    if sum(len(one.words or one.text.split()) for one in foreign) > FEW_WORDS:
        what = f"the speech at {foreign[0].start:.0f} s is in '{foreign[0].language}'"
    elif (
        not (transcript.segments or can_search(transcript.language))
        and len(transcript.text.split()) > FEW_WORDS
    ):
        what = f"the text is in '{transcript.language}'"
    else:
        return
    raise ClipError(
        f"{what}, and only English and Indonesian can be redacted. If the language was mistaken, name it "
        "with --language"
    )


def _located(segment: Segment) -> tuple[Segment, list[range]]:
    """The segment, and where each of its words stands in its text."""
    places, at = [], 0
    for word in segment.words:
        written = word.text.strip()
        if (at := segment.text.find(written, at)) < 0:
            return _located(replace(segment, text=" ".join(word.text.strip() for word in segment.words)))
        places.append(range(at, at := at + len(written)))
    return segment, places


def _phrases(index: int, segment: Segment, places: Sequence[range]) -> Iterator[_Phrase]:
    """A segment cut at its pauses, in which the other channel may have asked or answered something."""
    words = segment.words if places else ()
    starts = [
        (word.start, place.start)
        for (before, word), place in zip(pairwise(words), places[1:], strict=True)
        if word.start - before.end >= _PAUSE_SECONDS
    ]
    edges = [(words[0].start if words else segment.start, 0), *starts, (segment.end, len(segment.text))]
    return (_Phrase(time, index, start, end) for (time, start), (_, end) in pairwise(edges))


def _with_misheard(value: Value, offset: int, segment: Segment, places: Sequence[range]) -> _Hidden:
    """A value of the phrase that begins at `offset`, with the words beside it that are misheard digits."""
    start, end = offset + value.start, offset + value.end
    if value.kind not in (Kind.EMAIL, Kind.REDACTED):
        first = bisect_right(places, start, key=lambda place: place.stop)
        after = bisect_left(places, end, key=lambda place: place.start)
        if count := misheard_before(segment.words, first):
            start = places[first - count].start
        if count := misheard_after(segment.words, after, lacks_digits=value.lacks_digits):
            end = len(segment.text[: places[after + count - 1].stop].rstrip(".,?!"))
    return _Hidden(start, end, value.kind)


def _merged(hidden: Iterable[_Hidden]) -> list[_Hidden]:
    """In order. Those that overlap, and those of one kind that only a space parts, become one."""
    merged: list[_Hidden] = []
    for one in sorted(hidden):
        if merged and one.start < merged[-1].end + 2 * (one.kind == merged[-1].kind):
            merged[-1] = merged[-1]._replace(end=max(one.end, merged[-1].end))
        else:
            merged.append(one)
    return merged


def _replaced(text: str, hidden: Sequence[_Hidden], start: int = 0, end: int | None = None) -> str:
    """`text[start:end]`, which holds all of `hidden`, with their tags."""
    parts = []
    for one in hidden:
        parts += [text[start : one.start], one.kind.tag]
        start = one.end
    return "".join([*parts, text[start:end]])


def _tagged_words(segment: Segment, places: Sequence[range], hidden: Sequence[_Hidden]) -> Iterator[Word]:
    """The words, with all those that share a value as one."""
    starts, ends = [one.start for one in hidden], [one.end for one in hidden]
    first = 0
    for last, place in enumerate(places):
        start = places[first].start
        own = hidden[bisect_right(ends, start) : bisect_left(starts, place.stop)]
        if own and last + 1 < len(places) and own[-1].end > places[last + 1].start:
            continue
        words = segment.words[first : last + 1]
        text = _replaced(segment.text, own, start, place.stop) if own else words[0].text
        yield Word(text, words[0].start, words[-1].end, min(word.confidence for word in words))
        first = last + 1
