"""Whisper's two networks, run over any number of clips in batches that suit the device."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar

from torch import Tensor

from nadakata.asr import batches
from nadakata.asr.recognizer import AsrRequest, Encoding, OnClip, Pool, lower_depth
from nadakata.asr.whisper.decoder import WhisperDecoder
from nadakata.asr.whisper.decoding import GreedyDecoder, Hypothesis
from nadakata.asr.whisper.encoder import SilenceTail, WhisperEncoder, encoded_frames, own_frames
from nadakata.asr.whisper.kv_cache import number_bytes
from nadakata.asr.whisper.merging import Frames
from nadakata.asr.whisper.token_tree import TokenTree
from nadakata.asr.whisper.vocabulary import WhisperVocabulary
from nadakata.core.audio import Audio
from nadakata.pretrained.checkpoint import Checkpoint
from nadakata.pretrained.device import DeviceConfig, check_finite
from nadakata.pretrained.threads import InferenceThreads
from nadakata.pretrained.weights import LayerMaker

T = TypeVar("T")

# On a CPU the packed matrix should stay in the cache; a GPU wants all it can get.
_PACKED_FRAMES = {"cpu": 512, "cuda": 24_000}
# For all threads together.
_MEMORY_BYTES = {"cpu": 600e6, "cuda": 6e9}
_MOST_ROWS = {"cpu": 96, "cuda": 256}
# With fewer, a step is mostly Python and the reading of weights, which each thread would repeat.
_ROWS_WORTH_A_THREAD = 12


class WhisperEngine:
    """Whisper's encoder, and its decoder once that is needed.

    Without a `tail`, clips are padded to 30 s as in Whisper itself. The encoder merges frames by its
    `merge_limits`, once it is given some.
    """

    def __init__(
        self, checkpoint: Checkpoint, device_config: DeviceConfig, threads: InferenceThreads
    ) -> None:
        self.checkpoint, self.device_config = checkpoint, device_config
        self.threads = threads
        self._config: dict[str, Any] = checkpoint.settings("config.json")
        self._make = LayerMaker(checkpoint, device_config)
        self.encoder = WhisperEncoder(self._config, self._make, self.threads)
        self.merge_limits: dict[int, float] = {}
        self._tail_pairs: dict[SilenceTail | None, Tensor | None] = {None: None}

    @cached_property
    def vocabulary(self) -> WhisperVocabulary:
        """The tokenizer and the special tokens."""
        return WhisperVocabulary(self.checkpoint)

    @cached_property
    def decoder(self) -> WhisperDecoder:
        """The decoder, which the voice features never load."""
        heads = self.checkpoint.settings("generation_config.json").get("alignment_heads")
        return WhisperDecoder(self._config, self._make, self.threads, heads)

    @cached_property
    def greedy(self) -> GreedyDecoder:
        """The greedy decoding loop."""
        return GreedyDecoder(self.decoder, self.vocabulary)

    def encode(
        self,
        clips: Sequence[Audio],
        tail: SilenceTail | None,
        *,
        pool: Pool | None = None,
        whole: bool = True,
        on_clip: OnClip = lambda _: None,
    ) -> list[Encoding]:
        """Run the encoder over `clips`: through all its layers if `whole`, or else the lower ones.

        `pool` never sees merged frames, so for it the lower layers after a merge are computed a second time.
        """
        encoder, lower = self.encoder, lower_depth(self.encoder.depth)
        shared = min([lower, *self.merge_limits])

        def run(batch: list[int]) -> list[Encoding]:
            samples = [clips[clip].samples for clip in batch]
            layers = list(islice(encoder.layers(samples, tail), shared if pool is None else lower))
            outputs = encoder.finish(layers[shared - 1], shared, tail, self.merge_limits) if whole else None
            check_finite(
                layers[-1] if outputs is None else [one.states for one in outputs], self.checkpoint.name
            )
            for clip in batch:
                on_clip(clips[clip])
            return [
                Encoding(
                    None if pool is None else pool([layer[row][: own_frames(clip)] for layer in layers]),
                    None if outputs is None else outputs[row],
                )
                for row, clip in enumerate(samples)
            ]

        lengths = [encoded_frames(clip.samples, tail) for clip in clips]
        groups = batches.in_order(lengths, _PACKED_FRAMES[self.device_config.device.type])
        # The largest first, so that the threads end together.
        return self._run_batches(run, sorted(groups, key=lambda group: -sum(lengths[clip] for clip in group)))

    def outputs(self, requests: Sequence[AsrRequest], tail: SilenceTail | None) -> list[Frames]:
        """The encoder's output for each request's audio."""
        encodings = self.encode([request.audio for request in requests], tail)
        return [encoding.output for encoding in encodings if encoding.output is not None]

    def decode(
        self,
        requests: Sequence[AsrRequest],
        outputs: Sequence[Frames],
        tail: SilenceTail | None,
    ) -> list[Hypothesis]:
        """The greedy hypothesis of each request, from the encoder's `outputs`."""
        if not requests:
            return []
        greedy, pairs, device = self.greedy, self._tail_keys_values(tail), self.device_config.device.type

        def run(batch: list[int]) -> list[Hypothesis]:
            return greedy([requests[i] for i in batch], [outputs[i] for i in batch], pairs)

        frame_bytes = (
            2 * self._config["decoder_layers"] * self._config["d_model"] * number_bytes(self.device_config)
        )
        threads = min(self.threads.count, 1 + len(outputs) // _ROWS_WORTH_A_THREAD)
        lengths = [len(output) for output in outputs]
        frames, rows = int(_MEMORY_BYTES[device] / frame_bytes / threads), _MOST_ROWS[device] // threads
        return self._run_batches(run, batches.of_like_length(lengths, frames, rows, threads))

    def tree(self, output: Frames, tail: SilenceTail | None) -> TokenTree:
        """A token tree, for weighing texts against each other on one clip that has been decoded."""
        return TokenTree(self.decoder, output, self._tail_keys_values(tail), self.vocabulary.end)

    def _tail_keys_values(self, tail: SilenceTail | None) -> Tensor | None:
        if tail is not None and tail not in self._tail_pairs:
            (self._tail_pairs[tail],) = self.threads.map(self.decoder.tail_pairs, [tail])
        return self._tail_pairs[tail]

    def _run_batches(self, run: Callable[[list[int]], list[T]], groups: list[list[int]]) -> list[T]:
        """Every clip's result, in the clips' order."""
        found: dict[int, T] = {}
        for batch, results in zip(
            groups, self.threads.map(lambda b: batches.halving(run, b), groups), strict=True
        ):
            found.update(zip(batch, results, strict=True))
        return [found[clip] for clip in range(len(found))]
