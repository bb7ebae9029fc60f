"""Choosing a device and a number type, and what follows from the choice."""

import subprocess
import sys

import pytest
import torch

from nadakata.core import machine
from nadakata.core.errors import UsageError
from nadakata.core.machine import Machine
from nadakata.core.options import AsrOptions
from nadakata.core.row import Row, Span
from nadakata.extraction.plan import Plan
from nadakata.extraction.request import VOICE, ExtractionRequest
from nadakata.io.cache import Cache
from nadakata.io.options import read_options
from nadakata.pretrained.checkpoint import find_checkpoint
from nadakata.pretrained.device import _warn_once, choose_device_config
from nadakata.pretrained.networks import Networks
from nadakata.pretrained.pinned import Checkpoints
from nadakata.starters import classifier
from nadakata.workers.local import find_gpus
from tests.cuda.pretend_gpu import pretend_gpu
from tests.pretrained import test_text_classifier as classifiers


@pytest.fixture
def cards(monkeypatch):
    """Makes torch count a card for each argument, which starts if that is true."""

    def install(*starting):
        def ones(*shape, device):
            if not starting[torch.device(device).index]:
                raise RuntimeError("CUDA error: no kernel image is available\nSearch for it.")
            return torch.zeros(shape)

        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(starting))
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda number: (3, 0))
        monkeypatch.setattr(torch, "ones", ones)
        _warn_once.cache_clear()

    return install


def test_a_card_that_cannot_start_is_no_gpu(cards, caplog):
    cards(False)
    assert choose_device_config() == choose_device_config() == choose_device_config("cpu")
    assert caplog.text.count("no kernel image") == 1
    assert (find_gpus("auto"), machine.choose_precision("auto")) == (
        [],
        choose_device_config("cpu").precision,
    )
    with pytest.raises(UsageError, match=r"cuda cannot start: .*no kernel image is available"):
        choose_device_config("cuda")


def test_a_card_that_starts_is_found_beside_one_that_does_not(cards):
    cards(False, True)
    assert (choose_device_config().device, find_gpus("auto")) == (torch.device("cuda:1"), ["1"])
    with pytest.raises(UsageError, match="cuda:0 cannot start"):
        choose_device_config("cuda:0")


def test_the_cache_goes_by_the_number_type_that_was_chosen(random_whisper, examples):
    row, request = Row(Span(examples / "new/new-1.opus")), ExtractionRequest(features=frozenset({VOICE}))
    checkpoints = Checkpoints(random_whisper()[1])

    def key(**settings):
        plan = Plan(request, AsrOptions(), checkpoints, Networks(Machine(**settings)), Cache(False))
        return plan.keys(row)[VOICE.key]

    on_cpu = key(device="cpu")
    assert on_cpu == key(device="cpu", precision=choose_device_config("cpu").precision)
    with pretend_gpu():
        assert key() == key(device="cuda:0") == key(precision="float16") != on_cpu


def test_a_classifiers_verdicts_from_a_gpu_do_not_answer_for_the_cpu(tmp_path, monkeypatch):
    classifiers.save(folder := tmp_path / "model")

    def verdicts(cache=True, **options):
        networks = Networks(read_options(options).machine)
        store = Cache(cache, tmp_path / "cache")
        return classifier.classify(find_checkpoint(folder), ["sehr nett"], None, networks, store)

    with pretend_gpu():
        on_gpu = verdicts()
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    assert verdicts() == verdicts(cache=False) != on_gpu
    # The workers have the GPUs. What stays on this machine makes do without one.
    assert verdicts(device="cuda", cluster="tcp://127.0.0.1:8786", cache=False) == verdicts()


def test_without_a_driver_the_number_type_is_known_without_torch():
    program = (
        "import sys; from nadakata.core import machine; machine._has_gpu_driver = lambda: False; "
        "print(machine.choose_precision('auto'), 'torch' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    has_avx2 = torch.cpu.get_capabilities().get("avx2")
    assert printed == ["int8" if has_avx2 else "float32", "False"]
