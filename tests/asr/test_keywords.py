"""Keyword spotting: weighing phrases against what was written."""

import numpy as np
import pytest
import torch

from nadakata.asr.recognizer import AsrRequest
from nadakata.asr.whisper import keywords
from nadakata.asr.whisper.keywords import phonetic_similarity
from nadakata.censoring.words import built_in
from nadakata.core.audio import Audio
from nadakata.core.transcript import Keyword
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
                encoder_outputs=(output.states[None].cpu(),), decoder_input_ids=torch.tensor([start + rest])
            ).logits
            theirs = logits[0, len(start) - 1 : -1, : end + 1].log_softmax(-1)[range(len(rest)), rest]
            assert ours == pytest.approx(theirs.tolist(), abs=2e-2)


def test_spotting_changes_no_word_and_a_sentence_explains_its_own(tiny, awkward, decoded):
    audio = decoded(awkward / "audio" / "clean.flac")
    outputs = [one.output for one in tiny.encode([audio], pool=None, whole=True, on_clip=print)]
    requests, phrases = [AsrRequest(audio, ("en",))], ("knight", "neat", "brick", "sand", "still", "banana")
    ((plain, _),), *_ = written = tiny.transcribe(requests, outputs)
    ((spotted,),) = tiny.spot_keywords(requests, written, list(map(Keyword, phrases)))
    assert (spotted.text, spotted.words) == (plain.text, plain.words)
    assert {hit.text for hit in spotted.keyword_hits if hit.odds > 0} <= {"knight"}


def test_the_kept_rivals_rule_out_most_windows_and_no_hit(tiny, tiny_engine, data, decoded, monkeypatch):
    files = [
        *sorted((data / "tapad/audio").glob("*/*"))[::80],
        *sorted((data / "timit/audio").iterdir())[:8],
    ]
    requests = [AsrRequest(decoded(file), ("en",), number) for number, file in enumerate(files)]
    written = tiny.transcribe(requests, tiny_engine.outputs(requests, tiny._tail))
    words, trees, tree = [Keyword(word, "en", 0) for word in built_in("en").guessed], [], tiny_engine.tree
    monkeypatch.setattr(tiny_engine, "tree", lambda *given: trees.append(1) or tree(*given))

    def hits():
        trees.clear()
        found = tiny.spot_keywords(requests, written, words)
        return [(hit.text, hit.heard) for own in found for one in own for hit in one.keyword_hits], len(trees)

    quick, few = hits()
    monkeypatch.setattr(keywords, "_SLACK", 100)
    every, many = hits()
    assert quick == every != []
    assert few < 0.7 * many


def test_a_part_is_cut_again_from_its_place():
    rng = np.random.default_rng(0)
    speech = np.r_[np.zeros(20), np.ones(80)].astype(np.float32)
    window = AsrRequest(Audio(rng.random(51_000, np.float32), 7.123), speech=speech)
    led = window.crop(18, 100).with_lead_in()
    for part in (window, window.crop(5, 60), led, led.crop(3, 40), led.crop(30, 90).with_lead_in()):
        again = window.part(part.place)
        np.testing.assert_equal([again.audio.samples, again.speech], [part.audio.samples, part.speech])
        assert again.audio.start == pytest.approx(part.audio.start)


def test_spellings_of_one_sound_are_alike():
    alike = phonetic_similarity(
        ["phuck", "Wright.", "gunt", "table"], ["fuck", "write", "cunt", "cunt"]
    ).diagonal()
    assert alike[0] == alike[1] == 1 > alike[2] > 0.8 and alike[3] < 0.5
