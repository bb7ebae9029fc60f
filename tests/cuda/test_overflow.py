"""Every pretrained model says when it overflows in float16, a GPU's default, and gives no result."""

import json

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from nadakata.acoustic.settings import SpeechEncoder, TextEncoder
from nadakata.asr.ctc import CtcRecognizer
from nadakata.asr.recognizer import AsrRequest
from nadakata.asr.whisper.encoder import SilenceTail
from nadakata.core.errors import RunError
from nadakata.core.machine import Machine
from nadakata.core.options import AsrOptions
from nadakata.core.row import Row, Span
from nadakata.extraction.extractor import Extractor
from nadakata.extraction.request import ExtractionRequest, FeatureSpec
from nadakata.io.cache import Cache
from nadakata.pretrained.checkpoint import find_checkpoint
from nadakata.pretrained.device import choose_device_config
from nadakata.pretrained.networks import Networks
from nadakata.pretrained.threads import InferenceThreads
from tests.asr.test_engine import engine_for, sounds
from tests.pretrained import test_text_classifier as classifiers

SIZES = {"hidden_size": 32, "num_attention_heads": 2, "intermediate_size": 32}


def overflows():
    return pytest.raises(RunError, match="overflows in float16")


def extract_in_float16(row, settings):
    extractor = Extractor(AsrOptions(), Networks(Machine("cpu", 1, "float16")), Cache(False))
    return list(extractor.extract([row], ExtractionRequest(features=frozenset({FeatureSpec(settings)}))))


def enlarge(folder, part):
    """Makes the biases with `part` in their names too large for float16, and not for float32."""
    weights = load_file(file := folder / "model.safetensors")
    biases = {name: own + 1e5 for name, own in weights.items() if part in name and name.endswith("bias")}
    assert biases
    save_file({name: own.clone() for name, own in (weights | biases).items()}, file, {"format": "pt"})
    return folder


def on_short_clip(folder):
    engine = engine_for(folder, "cpu", "float16")
    tail = SilenceTail(torch.zeros(3, 2, 2, 188, 64).half(), torch.zeros(1500, 128).half())
    return engine, [AsrRequest(clip) for clip in sounds(0.2)], tail


def test_whispers_encoder(random_whisper):
    engine, requests, tail = on_short_clip(enlarge(random_whisper()[1], "encoder.layers.2.fc2"))
    with overflows():
        engine.outputs(requests, tail)


def test_whispers_decoder(random_whisper):
    engine, requests, tail = on_short_clip(enlarge(random_whisper()[1], "decoder.layers.1.fc2"))
    outputs = engine.outputs(requests, tail)
    with overflows():
        engine.decode(requests, outputs, tail)
    with overflows(), torch.inference_mode():
        engine.tree(outputs[0], tail).log_probs([((257,), (65,))])


@pytest.fixture
def wav2vec2(tmp_path):
    shape = {
        "conv_dim": [8, 8],
        "conv_kernel": [10, 8],
        "conv_stride": [20, 16],
        "num_conv_pos_embeddings": 16,
    }
    config = transformers.Wav2Vec2Config(vocab_size=6, num_hidden_layers=2, **shape, **SIZES)
    transformers.Wav2Vec2ForCTC(config).save_pretrained(tmp_path)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(tmp_path)
    letters = ["<pad>", "<s>", "</s>", "<unk>", "|", "A"]
    (tmp_path / "vocab.json").write_text(json.dumps({letter: at for at, letter in enumerate(letters)}))
    return enlarge(tmp_path, "layers.0.feed_forward.output_dense")


def test_a_ctc_model(wav2vec2):
    model = CtcRecognizer(
        find_checkpoint(wav2vec2), choose_device_config("cpu", "float16"), InferenceThreads(1, on_cpu=True)
    )
    with overflows():
        model.encode(sounds(0.2), pool=None, whole=True, on_clip=print)


def test_a_speech_encoder(wav2vec2, examples):
    with overflows():
        extract_in_float16(
            Row(Span(examples / "new/new-1.opus", end=1.0)), SpeechEncoder(model=str(wav2vec2))
        )


def test_a_text_encoder(tmp_path):
    classifiers.save(tmp_path)
    with overflows():
        extract_in_float16(Row(text="sehr nett"), TextEncoder(model=str(enlarge(tmp_path, "0.output.dense"))))


@pytest.mark.parametrize("kind", ["bert", "electra"])
def test_a_classifier(tmp_path, kind):
    classifiers.save(tmp_path, kind)
    classifier = classifiers.load(enlarge(tmp_path, "0.output.dense"), "cpu", "float16")
    with overflows():
        classifier.score(["sehr nett"])
