"""The measures that come from a speech encoder of the recipe's own."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING, Protocol

from nadakata.acoustic.extractors import SpeechEncoder
from nadakata.acoustic.grid import Timed
from nadakata.acoustic.voice import pool_chosen
from nadakata.core.audio import Samples
from nadakata.extraction.chunks import Part
from nadakata.extraction.columns import chosen_layers
from nadakata.extraction.plan import Plan
from nadakata.extraction.request import FeatureSpec
from nadakata.pretrained.checkpoint import Checkpoint

if TYPE_CHECKING:
    from torch import Tensor

    from nadakata.extraction.segmenter import Window
    from nadakata.pretrained.numerics import Numerics


class Encoder(Protocol):
    def __call__(self, samples: Samples) -> "list[Tensor]":
        """Each layer's states over the clip: (frames, width)."""


def encode_speech(parts: Sequence[Part], plan: Plan, cores: int) -> None:
    """Add what each window gives to its job. Measures of one model share its pass."""
    by_model: dict[str, dict[tuple[Part, Window], list[FeatureSpec]]] = defaultdict(lambda: defaultdict(list))
    for part in parts:
        for measure in part.wanted("speech_encoder"):
            assert isinstance(measure.settings, SpeechEncoder)
            for window in part.windows:
                by_model[measure.settings.model][part, window].append(measure)
    for windows in by_model.values():
        _encode(windows, plan, cores)


def _encode(windows: "dict[tuple[Part, Window], list[FeatureSpec]]", plan: Plan, cores: int) -> None:
    from nadakata.pretrained.lanes import InferenceThreads
    from nadakata.pretrained.numerics import check_finite, choose_numerics

    checkpoint = plan.checkpoint_of(next(iter(windows.values()))[0])
    settings = {
        measure: measure.settings
        for measure in plan.measures
        if isinstance(measure.settings, SpeechEncoder) and plan.checkpoint_of(measure) == checkpoint
    }
    layers = {measure: chosen_layers(extractor, checkpoint) for measure, extractor in settings.items()}
    numerics = choose_numerics(plan.options.device, plan.options.precision)
    encoder = _load(checkpoint, numerics, max(map(max, layers.values())), plan.options.full_padding)

    def run(place: "tuple[Part, Window]") -> list[Timed]:
        audio, shift = place[1].audio, place[1].shift
        states = encoder(audio.samples)
        check_finite(states[-1], checkpoint.name)
        rate = len(states[0]) / audio.duration
        pooled = (pool_chosen(states, layers[one], settings[one].step, rate) for one in windows[place])
        return [Timed.of(value, audio, shift) for value in pooled]

    results = InferenceThreads(cores, on_cpu=numerics.on_cpu).map(run, list(windows))
    for ((part, _), measures), given in zip(windows.items(), results, strict=True):
        for measure, timed in zip(measures, given, strict=True):
            part.job.by_window[measure.key].append(timed)


@lru_cache(maxsize=2)
def _load(checkpoint: Checkpoint, numerics: "Numerics", depth: int, full_padding: bool) -> Encoder:
    if checkpoint.settings("config.json").get("model_type") != "whisper":
        from nadakata.pretrained.speech_model import SpeechModel

        return SpeechModel(checkpoint, numerics, depth)
    from nadakata.asr.loading import load_engine
    from nadakata.asr.tail import trusted_tail
    from nadakata.pretrained.whisper_encoder import own_frames

    engine = load_engine(checkpoint, numerics, 1)
    # Without a tokenizer the silence tail cannot be checked.
    tail = trusted_tail(engine) if checkpoint.has_tokenizer and not full_padding else None
    encoder = engine.encoder
    return lambda samples: [
        states[: own_frames(samples)] for (states,) in islice(encoder.layers([samples], tail), depth)
    ]
