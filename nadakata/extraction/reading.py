"""The measures that come from a text encoder, cached by the text."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice

import numpy as np

from nadakata.acoustic.extractors import TextEncoder
from nadakata.core.clip import ClipFeatures
from nadakata.extraction import results
from nadakata.extraction.plan import Plan
from nadakata.extraction.request import FeatureSpec
from nadakata.io.cache import Cache

_CLIPS_AT_ONCE = 512


def with_text_measures(
    clips: Generator[ClipFeatures, None, None], plan: Plan, cache: Cache, cores: int
) -> Generator[ClipFeatures, None, None]:
    with closing(clips):
        while batch := list(islice(clips, _CLIPS_AT_ONCE)):
            texts = list(dict.fromkeys(clip.transcript.text for clip in batch if clip.transcript))
            found = {one.key: _vectors(one, texts, plan, cache, cores) for one in plan.text_measures}
            for clip in batch:
                own = {
                    key: vectors[clip.transcript.text] for key, vectors in found.items() if clip.transcript
                }
                yield replace(clip, features={**clip.features, **own})


def _vectors(
    measure: FeatureSpec, texts: Sequence[str], plan: Plan, cache: Cache, cores: int
) -> dict[str, np.ndarray]:
    keys = {text: plan.text_key(measure, text) for text in texts}
    vectors = {text: results.array_from(stored) for text, key in keys.items() if (stored := cache.get(key))}
    if missing := [text for text in texts if text not in vectors]:
        from nadakata.pretrained.numerics import choose_numerics
        from nadakata.pretrained.text_model import load_text_model

        settings = measure.settings
        assert isinstance(settings, TextEncoder)
        numerics = choose_numerics(plan.options.device, plan.options.precision)
        model = load_text_model(plan.checkpoint_of(measure), numerics)
        encoded = model.encode([settings.prefix + text for text in missing], settings.pooling, cores)
        for text, vector in zip(missing, encoded, strict=True):
            vectors[text] = vector if text.strip() else np.full_like(vector, np.nan)
            cache.put(keys[text], results.to_bytes(vectors[text]))
    return vectors
