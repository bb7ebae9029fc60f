"""Writes a recording with silence, a beep or a chime inside its cuts. No sample outside them is touched."""

import math
import shutil
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from nadakata.censoring.cuts import Cut, cuts_table
from nadakata.censoring.finding import heed
from nadakata.censoring.outputs import CensorTarget, audio_output, cuts_output
from nadakata.censoring.words import spelling_test
from nadakata.core.errors import ClipError, log
from nadakata.core.options import RedactionOptions
from nadakata.io.audio.rewriting.formats import output_format
from nadakata.io.audio.rewriting.metadata import TEXTS, Scrubber
from nadakata.io.audio.rewriting.rewrite import contents_of, rewrite
from nadakata.io.provenance import OutputGuard
from nadakata.io.results.tables import write_table
from nadakata.redaction.cells import may_hold_value
from nadakata.redaction.redactor import redactor_for
from nadakata.redaction.sound import is_redaction
from nadakata.redaction.vocabulary import Kind

# A filler gives the samples to put in a word's place, from the seconds since its cut began.
Wave = NDArray[np.float64]
Filler = Callable[[Wave], Wave]

_LEVEL = 0.125  # 18 dB under full scale, about that of speech
_BEEP_HZ = 1000
# Of a struck bar, as (hertz, share). All fit in a telephone's band.
_PARTIALS = ((880, 0.7), (1320, 0.2), (2429, 0.1))
_STRIKE_SECONDS, _RING_SECONDS, _ATTACK_SECONDS = 0.8, 0.3, 0.004


_FADE_SECONDS = 0.005
_TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}

TimeRange = tuple[float, float]


class MisplacedCutError(ClipError):
    """A cut names a time, channel or track that the recording does not have."""


def write_censored(
    target: CensorTarget,
    cuts: Sequence[Cut],
    guard: OutputGuard,
    filler: Filler,
    *,
    one_track: bool,
    keep_subtitles: bool,
    sheet: bool,
    may_copy: bool,
    redaction: RedactionOptions | None = None,
) -> None:
    """Write the recording, and with `sheet` its cuts file. Neither appears unless both are whole.

    Another program may play more of a file that is cut short than was transcribed, so that is not one to
    copy. Nor is a redacted one, in which a value may lie where FFmpeg does not look.
    """
    scrubber = _scrubber(cuts, redaction, keep_subtitles=keep_subtitles)
    file, contents = target.file, contents_of(target.file, scrubber)
    _check_tracks(target, cuts, contents.channels)
    tracks = target.tracks(len(contents.channels), one_track=one_track)
    covers = {
        track: Cover([cut for cut in cuts if cut.track in (None, track)], channels, filler)
        for track, channels in enumerate(contents.channels[:tracks], start=1)
    }
    kind = output_format(target.out)
    if left_out := contents.tracks - tracks:
        log.warning(f"{file}: the output has {tracks} of its {contents.tracks} audio tracks")
    if texts := " and ".join(one for one in contents.findings if one in TEXTS):
        advice = "" if scrubber.private else ". --keep-subtitles copies them, uncensored"
        log.warning(
            f"{file}: its {texts} are {'not censored' if scrubber.keep_text else f'left out{advice}'}"
        )
    if others := " and ".join(one for one in contents.findings if one not in TEXTS):
        log.warning(f"{file}: its {others} are left out")
    unchanged = may_copy and not cuts and not left_out and all(map(scrubber.keeps, contents.findings))
    same_form = target.out.suffix.lower() == file.suffix.lower() and kind.reader == contents.reader
    with guard.writing(audio_output(target), named=target.named) as draft:
        if same_form and unchanged and contents.well_formed and not scrubber.private:
            shutil.copyfile(file, draft)  # Encoding again could only lose.
        else:
            rewrite(file, draft, covers, cache(heed), scrubber)
            end = max(cover.reached for cover in covers.values())
            if late := [cut for cut in cuts if cut.start > end and (cut.track or 1) <= tracks]:
                raise MisplacedCutError(
                    f"{file}: a cut starts at {late[0].start:g} s, but it ends at {end:.2f} s"
                )
        if sheet:
            with guard.writing(cuts_output(target)) as table:
                write_table(cuts_table(cuts), table)


def _scrubber(cuts: Sequence[Cut], redaction: RedactionOptions | None, *, keep_subtitles: bool) -> Scrubber:
    """What to leave out. The cuts file of a redaction asks for the same again, though it names no value."""
    spoken = [cut for cut in cuts if not is_redaction(cut.word)]
    spells = spelling_test(spoken)
    if redaction is None and len(spoken) == len(cuts):
        return Scrubber(spells, any(not (cut.word or cut.heard) for cut in cuts), keep_subtitles)
    redactor = redactor_for(redaction or RedactionOptions())
    # Without the list, any tag may hold one of its words.
    is_unknown = not redactor.options.words and any(cut.word == Kind.REDACTED.tag for cut in cuts)
    return Scrubber(
        lambda text: is_unknown or spells(text) or may_hold_value(redactor, text), blind=True, private=True
    )


def _check_tracks(target: CensorTarget, cuts: Sequence[Cut], channels: Sequence[int]) -> None:
    for cut in cuts:
        where = f"{target.file}: the cut at {cut.start:g} s is on"
        if cut.track and cut.track > len(channels):
            raise MisplacedCutError(f"{where} track {cut.track}, but the file has {len(channels)}")
        count = channels[cut.track - 1] if cut.track else min(channels)
        if cut.channel and cut.channel > count:
            raise MisplacedCutError(f"{where} channel {cut.channel}, but the file has {count}")


class Cover:
    """The edit for one track, which has so many `channels`. `reached` is the last second that it saw."""

    def __init__(self, cuts: Sequence[Cut], channels: int, filler: Filler) -> None:
        self._filler, self.reached = filler, 0.0
        self._anywhere = _merged(cuts)
        self._by_channel = [
            _merged(cut for cut in cuts if cut.channel in (None, channel + 1)) for channel in range(channels)
        ]

    def __call__(self, second: float, frame: av.AudioFrame) -> av.AudioFrame:
        """The frame that starts at `second`, with the filler faded in over the samples inside cuts."""
        rate, count = frame.sample_rate, frame.layout.nb_channels
        first = round(second * rate)
        span = first / rate, (first + frame.samples) / rate
        self.reached = span[1]
        if not any(_touching(self._anywhere, *span)):
            return frame
        frame.make_writable()
        times = (first + np.arange(frame.samples)) / rate
        # Where the layout changes, as for a mono announcement, the channels cannot be told apart.
        ranges = self._by_channel if count == len(self._by_channel) else [self._anywhere] * count
        for samples, own in zip(_channels(frame), ranges, strict=True):
            for start, end in _touching(own, *span):
                inside = slice(*np.searchsorted(times, [start, end]))
                samples[inside] = self._covered(samples[inside], times[inside] - start, end - start)
        return frame

    def _covered(self, samples: np.ndarray, seconds: np.ndarray, length: float) -> np.ndarray:
        from_edge = np.minimum(seconds, length - seconds) / min(_FADE_SECONDS, length / 2)
        share = np.sin(np.pi / 2 * np.minimum(from_edge, 1)) ** 2
        if samples.dtype.kind == "f":
            return (1 - share) * np.nan_to_num(samples) + share * self._filler(seconds)
        scale = 2.0 ** (8 * samples.itemsize - 1)
        zero = scale if samples.dtype.kind == "u" else 0
        return np.rint((1 - share) * samples + share * (zero + scale * self._filler(seconds)))


def _channels(frame: av.AudioFrame) -> list[np.ndarray]:
    """Views, through which the frame can be changed."""
    kind, count = _TYPES[frame.format.packed.name], frame.layout.nb_channels
    planes: Sequence[Any] = frame.planes
    if frame.format.is_planar:
        return [np.frombuffer(plane, kind, frame.samples) for plane in planes]
    return list(np.frombuffer(planes[0], kind, frame.samples * count).reshape(-1, count).T)


def _merged(cuts: Iterable[Cut]) -> list[TimeRange]:
    """Cuts that meet become one, or the word would come through where one fades into the next."""
    ranges: list[TimeRange] = []
    for cut in sorted(cuts, key=lambda cut: cut.start):
        if ranges and cut.start <= ranges[-1][1]:
            ranges[-1] = ranges[-1][0], max(cut.end, ranges[-1][1])
        else:
            ranges.append((cut.start, cut.end))
    return ranges


def _touching(ranges: Sequence[TimeRange], start: float, end: float) -> Iterator[TimeRange]:
    first = bisect_right(ranges, start, key=lambda one: one[1])
    yield from ranges[first : bisect_right(ranges, (end, -math.inf))]


def _beep(seconds: Wave) -> Wave:
    return _LEVEL * np.sin(2 * np.pi * _BEEP_HZ * seconds)


def _chime(seconds: Wave) -> Wave:
    """Struck again through a long cut, and damped just before, so that no strike clicks."""
    age = seconds % _STRIKE_SECONDS
    edges = np.minimum(np.minimum(age, _STRIKE_SECONDS - age) / _ATTACK_SECONDS, 1)
    tone = sum(share * np.sin(2 * np.pi * hertz * age) for hertz, share in _PARTIALS)
    return 2 * _LEVEL * edges * np.exp(-age / _RING_SECONDS) * tone


FILLERS: dict[str, Filler] = {"mute": np.zeros_like, "beep": _beep, "chime": _chime}
