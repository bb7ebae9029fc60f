"""The spectral measures of parts, all clips of a round together."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from nadakata.acoustic.spectra.frames import condense
from nadakata.acoustic.spectra.pieces import Piece
from nadakata.core.options import Options
from nadakata.extraction.parts import Part

if TYPE_CHECKING:
    from nadakata.workers.lanes import Lanes


class Spectra:
    def __init__(self, options: Options, cores: int) -> None:
        self._options, self._cores = options, cores

    def measure(self, parts: Sequence[Part]) -> None:
        """Add what each piece gives to its job."""
        wanted: dict[Any, list[tuple[list, Piece]]] = defaultdict(list)
        for part in parts:
            for measure in part.measures if part.pieces else ():
                wanted[measure.extractor] += [(part.job.by_window[measure.key], one) for one in part.pieces]
        for extractor, places in wanted.items():
            from nadakata.acoustic.spectra.batches import measure_pieces

            measured = measure_pieces(extractor, [piece for _, piece in places], *self._machine)
            for (results, _), frames in zip(places, measured, strict=True):
                results.append(condense(extractor, frames))

    @cached_property
    def _machine(self) -> "tuple[Any, Lanes]":
        from nadakata.pretrained.numerics import choose_numerics
        from nadakata.workers.lanes import Lanes

        numerics = choose_numerics(self._options.device, self._options.precision)
        return numerics.device, Lanes(self._cores, on_cpu=numerics.on_cpu)
