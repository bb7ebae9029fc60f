"""Keyword spotting: weighing phrases against what was written."""

import numpy as np
import pytest
import torch

from nadakata.asr.recognizer import AsrRequest
from nadakata.asr.whisper.keywords import phonetic_similarity
from nadakata.core.audio import Audio
from tests.asr.test_engine import engine_for


@pytest.mark.parametrize("device", ["cpu", *["cuda"] * torch.cuda.is_available()])
def test_the_tree_gives_each_text_the_likelihood_that_transformers_gives_it(random_whisper, device):
    oracle, folder = random_whisper()
    engine = engine_for(folder, device)
    [output] = engine.outputs([AsrRequest(Audio(np.random.default_rng(0).random(8000, np.float32)))], None)
    prompt, end = tuple(engine.vocabulary.prompt("en")), engine.vocabulary.end
    texts = [(prompt, (5, 6, 7, end)), ((*prompt, 5), (9, 7)), (prompt, tuple(range(250)) + tuple(range(30)))]
    with torch.inference_mode():
        tree = engine.tree(output, None)
        found = tree.log_probs(texts[:1]) + tree.log_probs(texts[1:])
        for (start, rest), ours in zip(texts, found, strict=True):
            logits = oracle(
                encoder_outputs=(output[None].cpu(),), decoder_input_ids=torch.tensor([start + rest])
            ).logits
            theirs = logits[0, len(start) - 1 : -1, : end + 1].log_softmax(-1)[range(len(rest)), rest]
            assert ours == pytest.approx(theirs.tolist(), abs=2e-2)


def test_spotting_changes_no_word_and_a_sentence_explains_its_own(tiny, awkward, decoded):
    audio = decoded(awkward / "audio" / "clean.flac")
    outputs = [one.output for one in tiny.encode([audio], pool=None, whole=True)]
    plain, spotted = (
        tiny.transcribe([AsrRequest(audio, ("en",), keywords=phrases)], outputs, word_times=True)[0][0]
        for phrases in ((), ("knight", "neat", "brick", "sand", "still", "banana"))
    )
    assert (spotted.text, spotted.words) == (plain.text, plain.words)
    assert {hit.text for hit in spotted.keyword_hits if hit.odds > 0} <= {"knight"}


def test_spellings_of_one_sound_are_alike():
    alike = phonetic_similarity(
        ["phuck", "Wright.", "gunt", "table"], ["fuck", "write", "cunt", "cunt"]
    ).diagonal()
    assert alike[0] == alike[1] == 1 > alike[2] > 0.8 and alike[3] < 0.5
