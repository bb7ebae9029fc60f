"""Finding the speech that Whisper passed over or translated, so that it can be decoded alone.

Whisper takes a window for one voice in one language. It drops what does not fit, such as digits before a
sentence, a second voice or a phrase said twice, and it translates another language or drops that too.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from statistics import fmean

import numpy as np
import regex
from rapidfuzz import fuzz
from rapidfuzz.distance import LCSseq

from nadakata.asr.recognizer import SPEECH, AsrRequest, runs_of
from nadakata.asr.whisper.languages import probability_of
from nadakata.core.audio import Samples
from nadakata.core.letters import letters_of
from nadakata.core.transcript import Segment, Word
from nadakata.pretrained.vad import FRAME, FRAMES_A_SECOND

# In the detector's frames. It goes on reporting speech for a moment after a word has ended.
_SHORTEST, _MARGIN = 8, 10
_SHORTEST_IN_PHRASE, _CUT_REACH = 16, 8
_LIKELY_SPEECH, _LIKELY_FRAMES = 0.8, 4
# Of the probability that the window's language has in its clearest phrase.
_LEAST_LANGUAGE_SHARE = 0.7
_CONFIDENT = 0.5
_FEW_WORDS_SECONDS, _SECONDS_A_DIGIT = 1.0, 0.3
_MORE_WORDS, _OTHER_LETTERS = 1.3, 0.5
_FEWEST_LONE_WORDS = 2
_NEARBY_WORDS, _REPEATED_LETTERS = 2, 70  # Beyond as many as were found; in percent.
_SYLLABLE, _BREAK_IN_WORD = 14, 7  # In frames.
_SPOKEN_WORD = regex.compile(r"\d|\p{L}[\p{L}\p{M}']*")


@dataclass(frozen=True, eq=False)
class SubWindow:
    """A part of a window, with the `words` that the window's transcription has there."""

    request: AsrRequest
    words: tuple[Word, ...]
    is_suspect: bool


def divide(
    request: AsrRequest,
    transcription: Segment,
    phrase_language_probs: Sequence[Mapping[str, float]],
    *,
    finely: bool,
) -> list[SubWindow]:
    """The window cut around its suspect speech, or nothing if it has none or cannot be cut.

    Neighbouring suspects stay together, for their context, unless it is to be cut `finely`.
    """
    free = _is_free(len(request.speech), request.audio.start, list(map(_spoken_out, transcription.words)))
    strange = _in_other_language(transcription.language or "", phrase_language_probs) or [False] * len(
        request.phrases
    )
    units: list[tuple[int, int, bool]] = []
    in_numerals = _phrases_in_numerals(request, transcription.words)
    for (first, end), is_strange in zip(request.phrases, strange, strict=True):
        words = _words_in(request, transcription.words, first - _CUT_REACH // 2, end)
        if not words:
            is_passed_over = (first, end) not in in_numerals and _is_likely_speech(request.speech[first:end])
            units.append((first, end, is_passed_over))
            continue
        is_confident = _confidence(words) >= _CONFIDENT
        # A few clear words say little of their language.
        is_brief = end - first < _FEW_WORDS_SECONDS * FRAMES_A_SECOND
        # A sentence's first word is often timed on what was dropped before it.
        is_stray = words == transcription.words[:1] and words[0].text.isalpha() and not is_confident
        if is_stray or (is_strange and not (is_brief and is_confident)):
            units.append((first, end, True))
        else:
            units += _around_gaps(request, free, first, end)
    units = [
        (first, end, suspect and not _ends_a_word(units, at, free))
        for at, (first, end, suspect) in enumerate(units)
    ]
    if all(suspect for _, _, suspect in units):
        finely = True
    starts = [
        at for at in range(1, len(units)) if units[at][2] != units[at - 1][2] or (finely and units[at][2])
    ]
    if not starts:
        return []
    cuts = [0, *((units[at - 1][1] + units[at][0]) // 2 for at in starts), len(request.speech)]
    return [
        SubWindow(
            request.crop(first, end).with_lead_in(),
            _words_in(request, transcription.words, first, end),
            units[at][2],
        )
        for at, (first, end) in zip([0, *starts], pairwise(cuts), strict=True)
    ]


def adds_words(transcription: Sequence[Segment], subwindow: SubWindow, language: str) -> bool:
    """Whether a sub-window by itself has another language, more words, or other and likelier words."""
    words = [word for segment in transcription for word in segment.words]
    if not words:
        return False
    if any(segment.text and segment.language != language for segment in transcription):
        return True
    texts = [" ".join(word.text for word in some) for some in (words, subwindow.words)]
    new_count, old_count = (len(_SPOKEN_WORD.findall(text)) for text in texts)
    if new_count > _MORE_WORDS * old_count:
        return True
    if not subwindow.words:
        return False  # Only marks, such as "..." or "♪", were found.
    new, old = map(letters_of, texts)
    # A numeral and its name have no letter in common.
    differs = LCSseq.similarity(new, old) <= _OTHER_LETTERS * len(new) and not old.isdigit()
    return differs and _confidence(words) > _confidence(subwindow.words)


def fills_a_gap(found: Sequence[Segment], subwindow: SubWindow, transcription: Segment) -> bool:
    """Whether what was `found` in a sub-window can join the window's `transcription` as that stands.

    It cannot where the words around it may be the same speech, timed wrongly or written as a numeral.
    """
    new, old = [word.text for one in found for word in one.words], transcription.words
    if subwindow.words or any(one.text and one.language != transcription.language for one in found):
        return False
    if any(one.text != " ".join(word.text for word in one.words) for one in (transcription, *found)):
        return False  # `joined` would put spaces into a script that has none.
    at = sum(word.start + word.end < 2 * subwindow.request.audio.start for word in old)
    reach = len(new) + _NEARBY_WORDS
    letters, nearby = (
        letters_of(" ".join(texts))
        for texts in (new, [word.text for word in old[max(0, at - reach) : at + reach]])
    )
    has_numeral = any(map(str.isdigit, letters + nearby))
    return not has_numeral and fuzz.partial_ratio(letters, nearby) < _REPEATED_LETTERS


def lone_words(text: str, phrases: int) -> int:
    """How many words were said one by one, as digits are. 0 for running speech, and if each is a numeral."""
    words = _SPOKEN_WORD.findall(text)
    is_settled = all(map(str.isdigit, words)) and len(words) >= phrases
    if phrases < _FEWEST_LONE_WORDS or len(words) > phrases + 2 or is_settled:
        return 0
    return max(phrases, len(words))


def merged(segments: Sequence[Segment]) -> list[Segment]:
    """A window's segments, with neighbours in one language joined. Those without text come last."""
    written = groupby((one for one in segments if one.text), lambda one: one.language)
    return [*(joined(list(run)) for _, run in written), *(one for one in segments if not one.text)]


def joined(segments: Sequence[Segment]) -> Segment:
    """One segment with the words of all, in order of time."""
    if len(segments) == 1:
        return segments[0]
    words = tuple(sorted((word for one in segments for word in one.words), key=lambda word: word.start))
    follow = all(one.end <= other.start for one, other in pairwise(segments))
    return replace(
        segments[0],
        text=" ".join(one.text for one in (segments if follow else words)),
        start=min(one.start for one in segments),
        end=max(one.end for one in segments),
        words=words,
        keyword_hits=tuple(hit for one in segments for hit in one.keyword_hits),
    )


def unwritten(speech: Samples, start: float, words: Sequence[Word]) -> list[tuple[float, float]]:
    """The (start, end) times of the speech that holds no word, in a window that begins at `start`."""
    runs = np.array(_runs(speech, _is_free(len(speech), start, words)))
    return [(first, end) for first, end in (start + runs / FRAMES_A_SECOND).tolist()]


def omitted(request: AsrRequest, words: Sequence[Word]) -> list[AsrRequest]:
    """A request for each run of speech without a word, however short, with some of the pause around it."""
    requests, done = [], 0
    free = _is_free(len(request.speech), request.audio.start, words)
    runs = _runs(request.speech, free)
    for number, (first, end) in enumerate(runs):
        limit = (end + runs[number + 1][0]) // 2 if number + 1 < len(runs) else len(free)
        taken = np.flatnonzero(~free)
        first = int(max(first - _MARGIN, done, *(taken[taken < first] + 1)))
        done = int(min(end + _MARGIN, limit, *taken[taken >= end]))
        requests.append(request.crop(first, done))
    return requests if not free.all() else []


def _spoken_out(word: Word) -> Word:
    """Widened if it is a long numeral, whose few tokens are timed on only a part of what was said."""
    more = _SECONDS_A_DIGIT * max(0, sum(map(str.isdigit, word.text)) - 1)
    return replace(word, start=word.start - more, end=word.end + more)


def _phrases_in_numerals(request: AsrRequest, words: Sequence[Word]) -> set[tuple[int, int]]:
    """The brief phrases around each numeral that has a digit for every one of them."""
    found = set[tuple[int, int]]()
    for word in map(_spoken_out, words):
        digits = sum(map(str.isdigit, word.text))
        near = [
            one
            for one in request.phrases
            if digits and word.start <= request.time_of(sum(one) // 2) < word.end
        ]
        if len(near) <= digits:
            found.update(one for one in near if one[1] - one[0] < _FEW_WORDS_SECONDS * FRAMES_A_SECOND)
    return found


def _in_other_language(language: str, phrase_language_probs: Sequence[Mapping[str, float]]) -> list[bool]:
    chances = [probability_of(language, probs) for probs in phrase_language_probs]
    return [chance < _LEAST_LANGUAGE_SHARE * max(chances) for chance in chances]


def _around_gaps(request: AsrRequest, free: np.ndarray, first: int, end: int) -> list[tuple[int, int, bool]]:
    """A phrase as runs of frames, of which those that hold speech and no word are suspect."""
    units, done = [], first
    for start, stop in np.add(runs_of(free[first:end]), first).tolist():
        if stop - start >= _SHORTEST_IN_PHRASE and _is_likely_speech(request.speech[start:stop]):
            if start > first:
                units.append((done, cut := _quietest(request, start, done + 1, stop - _CUT_REACH), False))
                done = cut
            cut = _quietest(request, stop, done + 1, end) if stop < end else end
            units.append((done, cut, True))
            done = cut
    return [*units, (done, end, False)] if done < end else units


def _ends_a_word(units: Sequence[tuple[int, int, bool]], at: int, free: np.ndarray) -> bool:
    """A lone unwritten syllable just after written speech is most often the rest of a drawn-out word."""
    first, end, _ = units[at]
    if not at or units[at - 1][2] or any(suspect for _, _, suspect in units[at + 1 : at + 2]):
        return False
    return end - first < _SYLLABLE and first - units[at - 1][1] < _BREAK_IN_WORD and bool(free[end - 1])


def _quietest(request: AsrRequest, near: int, first: int, end: int) -> int:
    """The frame from `first` up to `end`, and close to `near`, at which a cut does least harm."""
    first = max(first, near - _CUT_REACH)
    frames = range(first, max(first + 1, min(end, near + _CUT_REACH)))
    samples = request.audio.samples
    return min(frames, key=lambda frame: np.square(samples[(frame - 1) * FRAME : (frame + 1) * FRAME]).sum())


def _words_in(request: AsrRequest, words: Sequence[Word], first: int, end: int) -> tuple[Word, ...]:
    start, stop = request.time_of(first), request.time_of(end)
    return tuple(word for word in words if start <= (word.start + word.end) / 2 < stop)


def _confidence(words: Sequence[Word]) -> float:
    return fmean(word.confidence for word in words)


def _is_likely_speech(speech: Samples) -> bool:
    return bool(np.count_nonzero(speech >= _LIKELY_SPEECH) >= _LIKELY_FRAMES)


def _is_free(frames: int, start: float, words: Sequence[Word]) -> np.ndarray:
    times = start + np.arange(frames)[:, None] / FRAMES_A_SECOND
    starts, ends = np.array([[word.start, word.end] for word in words]).reshape(-1, 2).T
    return ~((starts < times + 1 / FRAMES_A_SECOND) & (times < ends)).any(1)


def _runs(speech: Samples, free: np.ndarray) -> list[tuple[int, int]]:
    return [(first, end) for first, end in runs_of(free & (speech >= SPEECH)) if end - first >= _SHORTEST]
