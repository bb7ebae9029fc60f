"""nadakata on a torch whose private operators are gone, refuse their arguments or give wrong numbers."""

import re
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

import nadakata
from nadakata.pretrained import operators
from nadakata.pretrained.quantisation import Int8Linear, quantised

SOURCE = Path(operators.__file__)
PRIVATE = re.compile(r"\btorch(?:\.\w+)*\._[a-z]\w*|\btorch\.ops(?:\.\w+){2}")
CALLED = sorted(set(PRIVATE.findall(SOURCE.read_text())))


def forget():
    """Forget what was probed."""
    for value in vars(operators).values():
        getattr(value, "cache_clear", lambda: None)()


def refuse(*arguments, **keywords):
    raise RuntimeError("no such kernel")


@pytest.fixture
def spoil(monkeypatch):
    def wrong(operator):
        def run(*arguments, **keywords):
            result = operator(*arguments, **keywords)
            return result if result.is_mkldnn else result + 1

        return run

    def spoil(how):
        for path in CALLED:
            *parents, name = path.split(".")[1:]
            owner = getattr(torch.ops, parents[1]) if parents else torch
            if how == "missing" and parents:
                monkeypatch.setattr(torch.ops, parents[1], SimpleNamespace(), raising=False)
            elif how == "missing":
                monkeypatch.delattr(torch, name)
            else:
                spoilt = refuse if how == "raising" else wrong(getattr(owner, name))
                spoilt.default = spoilt
                monkeypatch.setattr(owner, name, spoilt)
        forget()

    yield spoil
    forget()


@pytest.mark.parametrize("how", ["missing", "raising", "wrong"])
def test_each_kernel_falls_back_to_a_public_one(spoil, how):
    x, weight, bias = torch.randn(5, 128), torch.randn(96, 128), torch.randn(96)
    in_int8 = Int8Linear(**quantised(weight, 63), bias=bias)(x)
    spoil(how)
    assert torch.equal(Int8Linear(**quantised(weight, 63), bias=bias)(x), in_int8)
    assert torch.equal(operators.float_linear(weight, bias)(x), torch.nn.functional.linear(x, weight, bias))
    assert torch.equal(operators.gelu_(x.clone()), torch.nn.functional.gelu(x))
    bags = operators.bag_kernel()
    sums = bags.sums(bags.pack(weight), torch.arange(96), torch.tensor([0]), bias)
    assert sums[0].allclose(bias @ weight, atol=1e-3)


if torch.backends.cpu.get_cpu_capability().startswith("AVX"):

    def test_this_torch_has_the_quick_kernels():
        """Otherwise a new release would make everything slower, and no test would say so."""
        assert {operators._onednn_int8, operators._fbgemm_int8} <= set(operators.int8_kernels().kernels)
        assert operators.bag_kernel().dtype == "uint8"
        assert operators._has_onednn_linear() and operators._has_gelu_in_place()


def test_a_pipeline_gives_the_same_classes_without_any_private_operator(spoil, examples):
    def classes():
        with nadakata.Pipeline(asr="openai/whisper-tiny", language="id,en", device="cpu", jobs=1) as pipeline:
            return [one.predicted for one in pipeline(sorted((examples / "new").iterdir()))]

    expected = classes()
    spoil("missing")
    found = classes()
    assert operators.bag_kernel.cache_info().currsize, "the networks were not built anew"
    assert len(set(expected)) > 1
    assert found == expected
