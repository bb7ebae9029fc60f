import os
import subprocess
import sys

import pytest
import torch

from nadakata.asr.whisper.encoder import attend
from nadakata.core.errors import UsageError
from nadakata.core.machine import cpu_has_avx2
from nadakata.pretrained.device import choose_device_config
from nadakata.pretrained.operators import int8_kernels
from nadakata.pretrained.quantisation import Int8Linear, quantised

INT8_CHECK = """
import torch
from nadakata.pretrained.quantisation import Int8Linear, quantised
from nadakata.pretrained.operators import int8_kernels
torch.manual_seed(0)
weight, bias, x = torch.randn(96, 128).sign(), torch.randn(96), torch.rand(20, 128)
x[3] *= 1e4
x[4] = 0
linear = Int8Linear(**quantised(weight, int8_kernels().levels), bias=bias)
exact = x @ weight.T + bias
assert ((linear(x) - exact).norm(dim=1) / exact.norm(dim=1)).max() < 0.02
assert torch.equal(linear(x)[:3], linear(x[:3]))
"""
OLDER = {"ONEDNN_MAX_CPU_ISA": "AVX2", "ATEN_CPU_CAPABILITY": "avx2"}

if cpu_has_avx2():

    def test_int8_is_close_and_rows_do_not_affect_each_other():
        exec(INT8_CHECK, {})

    def test_int8_is_as_close_with_avx2_alone():
        subprocess.run([sys.executable, "-c", INT8_CHECK], env=os.environ | OLDER, check=True)

    @pytest.mark.parametrize("shape", [(768, 3072), (2304, 768), (5001, 384)])
    def test_int8_gives_the_same_bits_before_and_after_its_weights_are_packed(shape):
        torch.manual_seed(0)
        weight, x = torch.randn(shape), torch.randn(300, shape[1])
        weight[:9], x[:2] = 1 - torch.rand(9, shape[1]) / 50, 1 - torch.rand(2, shape[1]) / 50  # Past 2**24.
        linear = Int8Linear(**quantised(weight, int8_kernels().levels), bias=torch.randn(shape[0]))
        alone, together = linear(x[:1]), linear(x)
        for _ in range(10):
            assert torch.equal(linear(x), together)
        assert linear._kernel is int8_kernels().quick_to_run
        assert torch.equal(linear(x[:1]), alone)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("sharpness", [0.2, 64], ids=["usual", "overflowing"])
def test_a_counted_key_weighs_as_that_many_keys(dtype, sharpness):
    torch.manual_seed(0)
    queries, keys, values = torch.randn(3, 2, 12, 64).bfloat16().float()
    counts = torch.tensor([1] * 8 + [8] * 4)
    all_keys, all_values = (part.repeat_interleave(counts, 1) for part in (keys, values))
    expected = (queries * sharpness @ all_keys.mT).softmax(-1) @ all_values
    found = attend(queries * sharpness, keys, values, counts.float(), dtype)
    torch.testing.assert_close(found.float(), expected, atol=0.08, rtol=0)


def test_a_named_gpu_never_becomes_the_cpu():
    with pytest.raises(UsageError, match="CUDA devices"):
        choose_device_config(f"cuda:{torch.cuda.device_count()}")


@pytest.mark.parametrize(("device", "precision"), [("gpu", "auto"), ("cuda:x", "auto"), ("cpu", "int4")])
def test_unknown_devices_and_types_are_named(device, precision):
    with pytest.raises(UsageError, match="Unknown"):
        choose_device_config(device, precision)
