import json

import pytest
import safetensors.torch
import torch
import transformers

from nadakata.core.errors import UsageError
from nadakata.core.machine import cpu_has_avx2
from nadakata.pretrained.checkpoint import find_checkpoint
from nadakata.pretrained.device import choose_device_config
from nadakata.pretrained.text_classifier import TextClassifier
from nadakata.pretrained.threads import InferenceThreads

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "du", "bist", "nett", "doof", "sehr", "##er"]
TEXTS = ["Du bist doof", "sehr nett", "du bist sehr sehr netter xyz", "nett du bist", ""]
KINDS = [("cpu", "float32", 1e-3), ("cpu", "bfloat16", 0.2)] + [("cpu", "int8", 0.2)] * cpu_has_avx2()
KINDS += [("cuda", "float16", 0.05)] * torch.cuda.is_available()


def save(folder, kind="bert", labels=("neutral", "toxic"), **settings):
    sizes = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 128}
    config = transformers.AutoConfig.for_model(
        kind,
        vocab_size=len(WORDS),
        id2label=dict(enumerate(labels)),
        initializer_range=0.15,
        **sizes,
        **settings,
    )
    torch.manual_seed(0)
    model = transformers.AutoModelForSequenceClassification.from_config(config).eval()
    tokenizer = transformers.BertTokenizer(vocab={word: number for number, word in enumerate(WORDS)})
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    with torch.no_grad():
        return torch.cat([model(tokenizer(text, return_tensors="pt").input_ids).logits for text in TEXTS])


def load(folder, device="cpu", precision="float32"):
    device_config = choose_device_config(device, precision)
    return TextClassifier(
        find_checkpoint(folder), device_config, InferenceThreads(1, on_cpu=device_config.on_cpu).map
    )


def log_odds(classifier, texts=TEXTS):
    return [scored.log_odds for scored in classifier.score(texts)]


@pytest.mark.parametrize("kind", ["bert", "electra"])
@pytest.mark.parametrize(("device", "precision", "error"), KINDS)
def test_agrees_with_transformers_alone_and_in_a_batch(tmp_path, kind, device, precision, error):
    logits = save(tmp_path, kind)
    classifier = load(tmp_path, device, precision)
    together = log_odds(classifier)
    assert max(together) - min(together) > 2 * error
    assert together == pytest.approx((logits[:, 1] - logits[:, 0]).tolist(), abs=error)
    alone = [log_odds(classifier, [text])[0] for text in TEXTS]
    assert together == pytest.approx(alone, abs=1e-4 if precision in ("int8", "float32") else error)


@pytest.mark.parametrize(
    ("labels", "settings", "expected"),
    [
        (["hate", "not-hate"], {}, lambda x: x[:, 0] - x[:, 1]),
        (["hate", "normal", "offensive"], {}, lambda x: x[:, [0, 2]].logsumexp(1) - x[:, 1]),
        (["male", "toxicity"], {"problem_type": "multi_label_classification"}, lambda x: x[:, 1]),
        (["insult", "threat"], {"problem_type": "multi_label_classification"}, lambda x: x.amax(1)),
        (["score"], {}, lambda x: x[:, 0]),
    ],
)
def test_labels_are_read_by_name(tmp_path, labels, settings, expected):
    logits = save(tmp_path, labels=labels, **settings)
    assert log_odds(load(tmp_path)) == pytest.approx(expected(logits).tolist(), abs=1e-3)


@pytest.mark.parametrize(("gain", "bias"), [("gamma", "beta"), ("weight", "bias")])
def test_layer_norms_are_read_under_either_pair_of_names(tmp_path, gain, bias):
    save(tmp_path)
    weights, renamed = safetensors.torch.load_file(tmp_path / "model.safetensors"), {}
    for name, weight in weights.items():
        layer, _, part = name.rpartition(".")
        if layer.endswith("LayerNorm"):
            name, weight = f"{layer}.{gain if part in ('gamma', 'weight') else bias}", weight + torch.rand(64)
        renamed[name] = weight.clone()
    (tmp_path / "model.safetensors").unlink()
    safetensors.torch.save_file(renamed, tmp_path / "model.safetensors")
    tokens = transformers.AutoTokenizer.from_pretrained(tmp_path)(TEXTS[0], return_tensors="pt")
    logits = transformers.AutoModelForSequenceClassification.from_pretrained(tmp_path)(**tokens).logits
    assert log_odds(load(tmp_path))[0] == pytest.approx((logits[0, 1] - logits[0, 0]).item(), abs=1e-3)


def test_a_long_text_gets_its_worst_window(tmp_path):
    save(tmp_path)
    classifier, text = load(tmp_path), "sehr nett " * 400 + "du bist doof " * 30
    (worst,) = classifier.score([text])
    assert worst.end - worst.start < len(text) / 4
    assert log_odds(classifier, [text[worst.start : worst.end]]) == pytest.approx([worst.log_odds], abs=1e-4)


def test_unusable_models_are_refused_with_the_cause(tmp_path):
    save(tmp_path, labels=["sport", "politics"])
    with pytest.raises(UsageError, match="sport, politics"):
        load(tmp_path)
    save(tmp_path)
    (tmp_path / "tokenizer.json").write_text("{")
    with pytest.raises(UsageError, match="cannot be read"):
        load(tmp_path)
    config = json.loads((tmp_path / "config.json").read_text()) | {"architectures": ["BertForMaskedLM"]}
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(UsageError, match="not a text classifier"):
        load(tmp_path)
