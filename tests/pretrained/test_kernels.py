import os
import subprocess
import sys

import pytest
import torch

from nadakata.asr.whisper.encoder import attend
from nadakata.core.errors import UsageError
from nadakata.core.machine import cpu_has_avx2
from nadakata.pretrained import kernel_costs, quantisation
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
    def test_every_int8_kernel_gives_the_same_bits_for_any_number_of_rows(shape):
        torch.manual_seed(0)
        weight, x = torch.randn(shape), torch.randn(300, shape[1])
        weight[:9], x[:2] = 1 - torch.rand(9, shape[1]) / 50, 1 - torch.rand(2, shape[1]) / 50  # Past 2**24.
        levels, kernels = int8_kernels()
        factors = 127 / x.abs().amax(1, keepdim=True)
        products = [kernel(**quantised(weight, levels)) for kernel in kernels]
        expected = products[0](x, factors)
        for product in products:
            for rows in (1, 4, 300):
                assert torch.equal(product(x[:rows], factors[:rows]), expected[:rows])


@pytest.mark.parametrize(
    ("rows", "calls", "expected"),
    [
        (1, 3, ["unpacked"]),
        (1, 99, ["unpacked", "few"]),
        (256, 99, ["unpacked", "many"]),
        (9999, 1, ["many"]),
    ],
)
def test_a_layer_changes_to_the_kernel_that_repays_its_packing(monkeypatch, rows, calls, expected):
    packed = []

    def cost(name, packing, products):
        def kernel(integers, scales):
            packed.append(name)
            return int8_kernels().kernels[0](integers, scales)

        return kernel_costs.KernelCost(kernel, packing, products)

    costs = cost("few", 20, (1, 1, 4, 9)), cost("many", 20, (4, 4, 4, 5)), cost("unpacked", 0, (2, 3, 5, 8))
    monkeypatch.setattr(quantisation, "kernel_costs", lambda *shape: costs)
    linear = Int8Linear(**quantised(torch.randn(8, 64), 63), bias=torch.zeros(8))
    for _ in range(calls):
        linear(torch.ones(rows, 64))
    assert packed == expected


def test_kernels_are_measured_once_on_a_machine_and_again_if_the_note_is_damaged(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path))

    def in_a_new_run():
        kernel_costs._seconds.cache_clear()
        return [(cost.packing, *cost.products) for cost in kernel_costs.kernel_costs(64, 128)]

    first = in_a_new_run()
    assert in_a_new_run() == first
    (note,) = tmp_path.glob("nadakata/kernels/*")
    note.write_text("[[1, 2")
    second = in_a_new_run()
    assert first != second == in_a_new_run()
    monkeypatch.setenv("DNNL_MAX_CPU_ISA", "AVX10_2")
    assert in_a_new_run() != second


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
