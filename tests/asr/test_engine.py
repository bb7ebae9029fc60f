"""The networks against transformers, on random weights. These run on a GPU too, wherever there is one."""

import numpy as np
import pytest
import torch
from torchaudio.functional import melscale_fbanks
from transformers import WhisperFeatureExtractor

from nadakata.acoustic.pooling import pool_layers
from nadakata.asr import batches
from nadakata.asr.recognizer import AsrRequest
from nadakata.asr.whisper import kv_cache
from nadakata.asr.whisper.encoder import PEAK, WhisperLogMel, mel_filters
from nadakata.asr.whisper.engine import WhisperEngine
from nadakata.core.audio import Audio
from nadakata.core.errors import RunError
from nadakata.core.machine import cpu_has_avx2
from nadakata.pretrained.checkpoint import find_checkpoint
from nadakata.pretrained.device import DeviceConfig, choose_device_config
from nadakata.pretrained.threads import InferenceThreads

# (device, precision, tolerance). Only what this machine has is collected, since a skip would hide a fault.
KINDS = [("cpu", "float32", 2e-3), ("cpu", "bfloat16", 0.15)]
KINDS += [("cpu", "int8", 0.15)] * cpu_has_avx2()
KINDS += [("cuda", "float32", 2e-2), ("cuda", "float16", 0.05)] * torch.cuda.is_available()
TEXTS = ["the first text", "a second, rather longer text", "3"]


def sounds(*seconds):
    rng = np.random.default_rng(0)
    waves = (rng.normal(0, 0.1, round(16_000 * length)) for length in seconds)
    return [Audio((wave * np.sin(np.arange(len(wave)) / 900)).astype(np.float32)) for wave in waves]


def engine_for(folder, device="cpu", precision="float32"):
    config = choose_device_config(device, precision)
    return WhisperEngine(find_checkpoint(folder), config, InferenceThreads(2, on_cpu=config.on_cpu))


def tail_of(engine):
    return engine.threads.map(engine.encoder.measure_tail, [[clip.samples for clip in sounds(0.5)]])[0]


def decode(engine, requests, tail):
    return engine.decode(requests, engine.outputs(requests, tail), tail)


@pytest.fixture(scope="module")
def whisper(random_whisper):
    return random_whisper(bands=128)


def features(clip, bands):
    mel = WhisperFeatureExtractor(bands)(
        clip.samples, sampling_rate=16_000, return_tensors="pt"
    ).input_features
    return mel - mel.max() + PEAK


@pytest.mark.parametrize("bands", [80, 128])
def test_the_mel_filters_have_the_bits_that_released_models_were_trained_on(bands):
    assert torch.equal(
        mel_filters(bands), melscale_fbanks(201, 0.0, 8000.0, bands, 16_000, "slaney", "slaney")
    )


@pytest.mark.parametrize("bands", [80, 128])
def test_log_mel_is_whispers_at_a_fixed_level(bands):
    (clip,) = sounds(1.3)
    for gain in (1, 1e-4):
        ours = WhisperLogMel(bands, torch.device("cpu"))(clip.samples * np.float32(gain), 3000)
        torch.testing.assert_close(ours.T, features(clip, bands)[0], atol=1e-3, rtol=0)


@pytest.mark.parametrize(("device", "precision", "tolerance"), KINDS)
def test_full_padding_agrees_with_transformers(whisper, device, precision, tolerance):
    model, folder = whisper
    engine, clips = engine_for(folder, device, precision), sounds(1.0, 2.5, 0.3)
    requests = [AsrRequest(clip, text=text) for clip, text in zip(clips, TEXTS, strict=True)]
    encodings = engine.encode(clips, None, pool=pool_layers)
    found = engine.decode(requests, [one.output for one in encodings], None)
    (lower,) = engine.encode(clips[:1], None, pool=pool_layers, whole=False)
    assert lower.output is None
    np.testing.assert_allclose(lower.pooled, encodings[0].pooled, atol=tolerance)
    for clip, hypothesis, encoding in zip(clips, found, encodings, strict=True):
        tokens = torch.tensor([[*engine.vocabulary.prompt("en"), *hypothesis.tokens]])
        with torch.no_grad():
            result = model(features(clip, 128), decoder_input_ids=tokens, output_hidden_states=True)
        chosen = torch.tensor([*hypothesis.tokens, engine.vocabulary.end])
        expected = result.logits[0, 1:, :257].log_softmax(-1).gather(1, chosen[:, None])[:, 0]
        np.testing.assert_allclose(hypothesis.log_probs, expected, atol=tolerance)
        own = result.encoder_hidden_states[2][0, : round(clip.duration * 50)]
        expected = torch.stack([own.mean(0), own.std(0, correction=0)]).numpy()
        assert np.abs(encoding.pooled[1] - expected).max() < tolerance * np.abs(expected).max()


@pytest.mark.parametrize(("device", "precision", "tolerance"), KINDS)
def test_a_clip_gives_the_same_alone_and_in_a_batch(whisper, device, precision, tolerance):
    engine = engine_for(whisper[1], device, precision)
    clips, tail = sounds(1.0, 2.5, 0.3, 0.9, 29.9, 0.001), tail_of(engine)
    requests = [AsrRequest(clip, text=text) for clip, text in zip(clips, TEXTS * 2, strict=True)]
    for request, together in zip(requests, decode(engine, requests, tail), strict=True):
        (alone,) = decode(engine, [request], tail)
        # Rounding to 8 bits magnifies the least difference, so there may be none.
        allowed = 1e-6 if precision == "int8" else tolerance / 2
        np.testing.assert_allclose(together.log_probs, alone.log_probs, atol=allowed, rtol=0)


@pytest.mark.parametrize("device", ["cpu"] + ["cuda"] * torch.cuda.is_available())
def test_fixed_shapes_write_what_shrinking_batches_write(whisper, device):
    fixed, plain = engine_for(whisper[1], device), engine_for(whisper[1])
    fixed.greedy.fixed_shapes = True
    texts = [None, "given", None, "a longer given text", None]
    requests = [
        AsrRequest(clip, text=t) for clip, t in zip(sounds(0.2, 1.0, 0.3, 0.6, 0.1), texts, strict=True)
    ]
    pairs = zip(decode(fixed, requests, tail_of(fixed)), decode(plain, requests, tail_of(plain)), strict=True)
    for one, other in pairs:
        assert one.tokens == other.tokens
        np.testing.assert_allclose(one.attention, other.attention, atol=1e-2)


def test_a_batch_is_halved_until_it_fits():
    def run(batch, room):
        if len(batch) > room:
            raise torch.OutOfMemoryError
        return [-clip for clip in batch]

    assert batches.halving(lambda batch: run(batch, 2), list(range(7))) == [0, -1, -2, -3, -4, -5, -6]
    with pytest.raises(RunError, match="no room"):
        batches.halving(lambda batch: run(batch, 0), [1, 2])


def test_batches_hold_each_clip_once_within_the_budget():
    lengths = np.random.default_rng(0).integers(8, 1500, 300).tolist()
    groups = batches.of_like_length(lengths, 16_000, 48, 2)
    assert sorted(clip for group in groups for clip in group) == list(range(300))
    assert all(len(group) <= 48 and len(group) * max(lengths[i] for i in group) <= 16_000 for group in groups)
    assert len(groups) <= 2 * sum(lengths) / 16_000


@pytest.mark.parametrize(("dtype", "size"), [("uint8", 1), ("float32", 4)])
def test_the_int8_cache_is_sized_by_the_kernel_that_reads_it(monkeypatch, dtype, size):
    kernel = kv_cache.bag_kernel()._replace(dtype=dtype)
    monkeypatch.setattr(kv_cache, "bag_kernel", lambda: kernel)
    assert kv_cache.number_bytes(DeviceConfig(torch.device("cpu"), "int8")) == size
    assert kv_cache.number_bytes(DeviceConfig(torch.device("cpu"), "bfloat16")) == 2
