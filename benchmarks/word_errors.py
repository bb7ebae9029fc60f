"""Word error rates, after Whisper's own normalisation for English."""

from functools import cache

import jiwer
import numpy as np
from transformers.models.whisper.english_normalizer import BasicTextNormalizer, EnglishTextNormalizer

from nadakata.core.options import DEFAULT_ASR
from nadakata.pretrained.checkpoint import find_checkpoint


@cache
def normaliser(language="en"):
    if language != "en":
        return BasicTextNormalizer()
    return EnglishTextNormalizer(find_checkpoint(DEFAULT_ASR).settings("normalizer.json"))


def count_errors(references, texts, language="en", piece_words=100):
    """(errors, words) for each run of up to `piece_words` words of the references."""
    clean = normaliser(language)
    result = jiwer.process_words([clean(text) for text in references], [clean(text) for text in texts])
    pieces = []
    for words, chunks in zip(result.references, result.alignments, strict=True):
        errors = np.zeros(len(words))
        for chunk in chunks:
            if chunk.type == "insert":
                errors[min(chunk.ref_start_idx, len(words) - 1)] += chunk.hyp_end_idx - chunk.hyp_start_idx
            elif chunk.type != "equal":
                errors[chunk.ref_start_idx : chunk.ref_end_idx] += 1
        pieces += [(part.sum(), len(part)) for part in np.array_split(errors, -(-len(words) // piece_words))]
    return np.array(pieces)


def rate(counts):
    return 100 * counts[..., 0].sum(-1) / counts[..., 1].sum(-1)


def paired_difference(ours, theirs):
    """The difference in points, with a 95% interval from resampling the pieces."""
    draws = np.random.default_rng(0).integers(len(ours), size=(5000, len(ours)))
    low, high = np.percentile(rate(ours[draws]) - rate(theirs[draws]), [2.5, 97.5])
    return f"{rate(ours) - rate(theirs):+.2f} ({low:+.2f} to {high:+.2f})"
