"""Branches from transformers encoders, against transformers itself. The models are tiny and random."""

import json
import pickle
import shutil

import numpy as np
import pytest
import torch
import transformers

from nadakata.acoustic.settings import SpeechEncoder, TextEncoder, Voice
from nadakata.core.errors import UsageError
from nadakata.core.row import Row, Span
from nadakata.extraction.extractor import Extractor
from nadakata.extraction.request import ExtractionRequest, FeatureSpec, chosen_layers
from nadakata.io.options import read_options
from nadakata.pretrained.checkpoint import find_checkpoint
from nadakata.pretrained.encoders import TextModel
from nadakata.pretrained.pinned import CheckpointRecord, Checkpoints
from nadakata.workflows.transformers import TextEmbeddings
from tests.extracting import extract

EXACT = {"asr": "openai/whisper-tiny", "precision": "float32", "device": "cpu", "jobs": 1, "progress": False}
SIZES = {"hidden_size": 32, "num_attention_heads": 2, "intermediate_size": 32}
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "pay", "me", "now", "she", "had"]


def measured(rows, extractor, options=EXACT, **needs):
    measure = FeatureSpec(extractor)
    clips = extract(rows, ExtractionRequest(features=frozenset({measure}), **needs), options)
    return [clip.features.get(measure.key) for clip in clips]


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    torch.manual_seed(0)
    config = transformers.BertConfig(vocab_size=10, num_hidden_layers=2, max_position_embeddings=16, **SIZES)
    model, folder = transformers.BertModel(config).eval(), tmp_path_factory.mktemp("bert")
    model.save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(WORDS))

    def states(text):
        tokens = [2, *map(WORDS.index, text.split()), 3]
        return model(torch.tensor([tokens])).last_hidden_state[0].detach().numpy()

    return str(folder), states


@pytest.fixture
def row(data):
    return Row(Span(data / "emodb/audio/03a01Nc.flac"))


def test_texts_are_encoded_as_transformers_does_whatever_their_neighbours(bert):
    folder, states = bert
    texts = ["pay me now", "now", "me me me pay now now"]
    rows = [*(Row(text=text) for text in [*texts, " "]), Row(error="bad cell")]
    *means, empty, failed = measured(rows, TextEncoder(model=folder))
    np.testing.assert_allclose(means, [states(text).mean(0) for text in texts], atol=1e-5)
    assert (empty.shape, np.isnan(empty).all(), failed) == ((32,), True, None)
    (first,) = measured(rows[:1], TextEncoder(model=folder, pooling="first", prefix="she "))
    np.testing.assert_allclose(first, states("she pay me now")[0], atol=1e-5)


def test_all_of_a_long_text_is_read(bert):
    folder, states = bert
    (vector,) = measured([Row(text="pay " * 12 + "me now")], TextEncoder(model=folder))
    np.testing.assert_allclose(vector, np.vstack([states("pay " * 12), states("me now")]).mean(0), atol=1e-5)


def test_audio_is_transcribed_for_a_text_encoder_and_the_cache_goes_by_the_text(bert, row, monkeypatch):
    measure = FeatureSpec(TextEncoder(model=bert[0]))
    (clip,) = extract([row], ExtractionRequest(features=frozenset({measure})), dict(EXACT, precision="auto"))
    monkeypatch.delattr(TextModel, "encode")
    (again,) = measured([Row(text=clip.transcript.text)], measure.settings, dict(EXACT, precision="auto"))
    assert np.isfinite(again).all()
    np.testing.assert_array_equal(again, clip.features[measure.key])


def test_text_embeddings_are_a_transformer(bert):
    embeddings = TextEmbeddings(bert[0], jobs=1).set_output(transform="pandas")
    table = embeddings.fit_transform(["pay me", "now"])
    assert table.columns[-1] == "text_encoder_31"
    np.testing.assert_allclose(table.iloc[1], bert[1]("now").mean(0), atol=1e-2)


def test_code_that_comes_with_a_model_is_never_run(bert, tmp_path):
    folder = shutil.copytree(bert[0], tmp_path / "model")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    own = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    (folder / "config.json").write_text(json.dumps(own))
    with pytest.raises(UsageError, match="cannot be used as a text encoder"):
        measured([Row(text="pay")], TextEncoder(model=str(folder)))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(("kind", "stable"), [("Wav2Vec2", False), ("Hubert", True), ("WavLM", False)])
def test_speech_is_encoded_as_transformers_does(kind, stable, row, decoded, tmp_path):
    torch.manual_seed(0)
    config = getattr(transformers, f"{kind}Config")(
        num_hidden_layers=6, conv_dim=[8] * 7, do_stable_layer_norm=stable, **SIZES
    )
    model = getattr(transformers, f"{kind}Model")(config).eval()
    model.save_pretrained(tmp_path)
    samples = decoded(row.span.source).samples
    with torch.inference_mode():
        heard = model(
            torch.tensor((samples - samples.mean()) / samples.std())[None], output_hidden_states=True
        )
    states = torch.cat(heard.hidden_states[1:]).numpy()
    (vector,) = measured([row], SpeechEncoder(model=str(tmp_path)))
    np.testing.assert_allclose(vector, np.stack([states[:4].mean(1), states[:4].std(1)], 1), atol=1e-3)
    (frames,) = measured([row], SpeechEncoder(model=str(tmp_path), layers=[6, 1], step=0.02))
    assert len(frames) == np.ceil(len(samples) / 320)
    np.testing.assert_allclose(frames[:20], np.hstack(states[[5, 0], :20]), atol=1e-3)
    with pytest.raises(UsageError, match="does not read text"):
        measured([Row(text="pay")], TextEncoder(model=str(tmp_path)))


def test_whisper_as_a_speech_encoder_gives_the_voice_and_the_layers_above_it(row):
    options = dict(EXACT, precision="auto")
    (voice,) = measured([row], Voice(), options)
    (layers,) = measured([row], SpeechEncoder(model=EXACT["asr"], layers=[1, 2, 3, 4]), options)
    (frames,) = measured([row], Voice(step=0.02), options)
    np.testing.assert_allclose(layers[:3], voice, atol=1e-3)
    count = len(chosen_layers(Voice(step=0.02), find_checkpoint(EXACT["asr"])))
    np.testing.assert_allclose(frames.mean(0).reshape(count, -1), voice[:, 0], atol=1e-3)


def test_a_wrong_layer_or_kind_of_model_is_named(bert, row):
    for extractor, cause in [
        (Voice(layers=[4]), "use speech_encoder"),
        (SpeechEncoder(model=EXACT["asr"], layers=[5]), "no layer 5"),
        (SpeechEncoder(model=bert[0]), "does not listen"),
    ]:
        with pytest.raises(UsageError, match=cause):
            measured([row], extractor)


def test_a_pinned_checkpoint_stands_in_for_the_name(bert):
    spec = FeatureSpec(TextEncoder(model="no such/model/at all"))
    pinned = Checkpoints(records={spec.model: CheckpointRecord.of(find_checkpoint(bert[0]))})
    extractor = Extractor.for_command(read_options(EXACT), pinned)
    (clip,) = extractor.extract([Row(text="pay")], request := ExtractionRequest(features=frozenset({spec})))
    np.testing.assert_allclose(clip.features[spec.key], bert[1]("pay").mean(0), atol=1e-5)
    assert pickle.loads(pickle.dumps(request)) in {request}
