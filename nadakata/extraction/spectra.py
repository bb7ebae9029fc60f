"""The spectral measures of parts, many clips at a time."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from nadakata.acoustic.spectra.frames import condense
from nadakata.acoustic.spectra.pieces import Piece
from nadakata.core.audio import RATE
from nadakata.core.options import Options
from nadakata.extraction.chunks import Part

if TYPE_CHECKING:
    from nadakata.pretrained.lanes import InferenceThreads

# On a CPU, frames should be condensed while they are still in the cache.
_SECONDS_A_LANE = {"cpu": 20, "cuda": 1000}


class Spectra:
    def __init__(self, options: Options, cores: int) -> None:
        self._options, self._cores = options, cores

    def measure(self, parts: Sequence[Part]) -> None:
        """Add what each piece gives to its job."""
        wanted: dict[Any, list[tuple[list, Piece]]] = defaultdict(list)
        for part in parts:
            for measure in part.measures if part.pieces else ():
                wanted[measure.settings] += [(part.job.by_window[measure.key], one) for one in part.pieces]
        for extractor, places in wanted.items():
            from nadakata.acoustic.spectra.batches import measure_pieces
            from nadakata.asr.batches import in_order

            device, lanes = self._machine
            lengths = [len(piece.samples) for _, piece in places]
            for group in in_order(lengths, _SECONDS_A_LANE[device.type] * RATE * lanes.count):
                measured = measure_pieces(extractor, [places[place][1] for place in group], device, lanes)
                for place, frames in zip(group, measured, strict=True):
                    places[place][0].append(condense(extractor, frames))

    @cached_property
    def _machine(self) -> "tuple[Any, InferenceThreads]":
        from nadakata.pretrained.lanes import InferenceThreads
        from nadakata.pretrained.numerics import choose_numerics

        numerics = choose_numerics(self._options.device, self._options.precision)
        return numerics.device, InferenceThreads(self._cores, on_cpu=numerics.on_cpu)
