"""The CUDA paths under CUDA's rules, on random weights. They must give what the CPU gives."""

import subprocess
import sys

import numpy as np
import pytest
import torch

from nadakata.acoustic.pooling import pool_layers
from nadakata.acoustic.spectra.linear_prediction import levinson, line_frequencies
from nadakata.asr.recognizer import AsrRequest
from nadakata.asr.whisper.encoder import SilenceTail
from nadakata.heads.networks.estimators import NetworkClassifier
from nadakata.pretrained.device import choose_device_config
from tests.acoustic import test_spectra as spectra
from tests.asr.test_engine import engine_for, sounds
from tests.cuda.pretend_gpu import CudaFault, pretend_gpu
from tests.heads.networks.samples import NETWORKS, rows_of
from tests.pretrained import test_text_classifier as classifiers


def ones(*shape):
    return torch.ones(shape, device="cuda")


@pytest.mark.parametrize(
    ("fault", "commit"),
    [
        ("mixed devices", lambda: ones(3) + torch.ones(3)),
        ("Triton", lambda: ones(2, 1, 1) @ ones(2, 1, 8)),
        ("cuSOLVER", lambda: torch.linalg.eigvalsh(ones(40_000, 2, 2))),
        ("cuDNN", lambda: torch.nn.functional.scaled_dot_product_attention(*ones(3, 1, 1, 4, 8))),
        ("NumPy", lambda: ones(3).numpy()),
    ],
)
def test_the_pretend_gpu_notices(fault, commit):
    with pretend_gpu(), pytest.raises(CudaFault, match=fault):
        commit()


def test_whisper_writes_what_it_writes_on_the_cpu(random_whisper):
    folder, clips = random_whisper()[1], sounds(0.4, 0.1, 0.2)
    requests = [
        AsrRequest(clip, text=text) for clip, text in zip(clips, ["one", "a second", "3"], strict=True)
    ]
    silence = torch.randn(3, 2, 2, 188, 64), torch.randn(1500, 128)

    def run(device, precision):
        engine = engine_for(folder, device, precision)
        tail = SilenceTail(*map(engine.device_config.place, silence))
        encodings = engine.encode(clips, tail, pool=pool_layers)
        found = engine.decode(requests, [one.output for one in encodings], tail)
        with torch.inference_mode():
            (hit,) = engine.tree(encodings[0].output, tail).log_probs([((257, 65), (66, 67))])
        return [*encodings[0].pooled.flat, *hit, *(value for one in found for value in one.log_probs)]

    with pretend_gpu() as gpu:
        assert choose_device_config().precision == "float16"
        found = run("auto", "auto")
    assert gpu.replays == len(" a second")
    np.testing.assert_allclose(found, run("cpu", "float32"), atol=0.05)


def test_whisper_waits_for_the_gpu_once_a_token_and_never_for_a_layer(random_whisper):
    folder, silence = random_whisper()[1], (torch.randn(3, 2, 2, 188, 64), torch.randn(1500, 128))
    with pretend_gpu() as gpu:
        engine = engine_for(folder, "auto", "auto")
        tail = SilenceTail(*map(engine.device_config.place, silence))

        def waits(work, *arguments, **keywords):
            before = gpu.waits
            work(*arguments, **keywords)
            return gpu.waits - before

        clips = sounds(0.1, 0.2)
        outputs = [one.output for one in engine.encode(clips, tail)]
        short, long = ([AsrRequest(clip, text=text) for clip in clips] for text in ("a", "abcd"))
        engine.decode(short, outputs, tail)  # It loads the decoder.
        assert waits(engine.decode, long, outputs, tail) - waits(engine.decode, short, outputs, tail) == 3
        # Each clip's samples go in and its features come out, and the batch is checked for overflow.
        assert waits(engine.encode, clips, tail, pool=pool_layers) == 2 * len(clips) + 1


@pytest.mark.parametrize("kind", ["bert", "electra"])
def test_a_classifier_judges_as_on_the_cpu(tmp_path, kind):
    logits = classifiers.save(tmp_path, kind)
    with pretend_gpu() as gpu:
        found = classifiers.log_odds(classifiers.load(tmp_path, "cuda", "auto"))
    assert gpu.launched and found == pytest.approx((logits[:, 1] - logits[:, 0]).tolist(), abs=0.05)


@spectra.each
def test_spectra_are_the_cpus(feature):
    clips = [spectra.hiss(4000), spectra.hiss(900, seed=1)]
    with pretend_gpu() as gpu:
        found = spectra.measure_all(feature, clips, "cuda")
    assert gpu.launched
    for ours, expected in zip(found, spectra.measure_all(feature, clips), strict=True):
        np.testing.assert_allclose(ours, expected, rtol=1e-3, atol=0.01)


def test_line_frequencies_of_a_whole_batch_of_frames():
    autocorrelation = torch.tensor([1, 0.5, 0.1])[:, None] ** torch.linspace(1, 2, 40_000)
    with pretend_gpu():
        found = line_frequencies(levinson(autocorrelation.to("cuda"))).cpu()
    assert found.allclose(line_frequencies(levinson(autocorrelation)))


@pytest.mark.parametrize("name", ["dense", "bilstm", "cnn1d", "cnn with attention", "layer mix"])
def test_a_network_trains_and_then_scores_as_on_the_cpu(name):
    head, form = NETWORKS[name]
    X, y = rows_of(form, [1, 9, 12, 20] * 2), np.arange(8) % 2
    with pretend_gpu() as gpu:
        model = NetworkClassifier(head | {"epochs": 1, "warmup": 0, "held_out": 0.0}).fit(X, y)
        found, scorer = model.scorer_.scores(X), model.scorer_.__reduce__()
    assert gpu.launched and not any("float16" in warning for warning in model.warnings_)
    restore, arguments = scorer
    np.testing.assert_allclose(found, restore(*arguments).scores(X), atol=1e-4)


def test_a_network_that_overflows_is_trained_again_in_float32():
    X, y = rows_of("frames", [4] * 8), np.arange(8) % 2
    for frames in X.frames:
        frames *= 1e6
    with pretend_gpu():
        model = NetworkClassifier({"name": "pooled", "step_dense": [8], "epochs": 1, "warmup": 0}).fit(X, y)
        assert np.isfinite(model.predict_proba(X)).all()
    assert any("overflowed in float16" in warning for warning in model.warnings_)


def test_tensor_code_needs_neither_parselmouth_nor_pyav():
    """GPU machines often come with torch and little else."""
    modules = "asr.loading acoustic.spectra.kernels heads.networks.training pretrained.text_classifier"
    imports = ", ".join(f"nadakata.{name}" for name in modules.split())
    program = f"import sys; sys.modules.update(av=None, parselmouth=None); import {imports}"
    subprocess.run([sys.executable, "-c", program], check=True)
