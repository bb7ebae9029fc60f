"""A pretend CUDA device, which computes on the CPU and raises where CUDA would fail or crawl.

A tensor is on the GPU if its storage is tagged. The rules come from the libraries' sources and bug reports.
Nothing here says how fast a real card is, or that its kernels round as the CPU's do.
"""

from contextlib import ExitStack, contextmanager, nullcontext
from functools import partialmethod
from types import SimpleNamespace
from unittest import mock

import torch
import torch._dynamo  # Its import cannot stand the patches below.
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from nadakata.pretrained.threads import InferenceThreads

aten = torch.ops.aten

MOST_EIGEN_MATRICES = 32_000
PLACE = {"device": torch.device("cuda", 0), "is_cuda": True, "is_cpu": False}
INDEXING = (aten.index.Tensor, aten.index_put.default, aten.index_put_.default, aten._index_put_impl_.default)
COMPOSITE = (aten.matmul.default, aten.item.default, aten.is_nonzero.default)
WAITING = (aten._local_scalar_dense.default, aten.nonzero.default)


class CudaFault(AssertionError):
    """What a real GPU would have refused, or done very slowly."""


def tensors_in(*values):
    return [leaf for leaf in tree_leaves(values) if isinstance(leaf, torch.Tensor)]


def storage(tensor):
    with torch._C.DisableTorchFunction():
        return tensor.untyped_storage()


def on_gpu(value):
    return isinstance(value, torch.Tensor) and getattr(storage(value), "on_gpu", False)


def tagged(tensor, is_on_gpu=True):
    storage(tensor).on_gpu = is_on_gpu
    return tensor


def names(value, kind):
    return isinstance(value, str | torch.device) and str(value).startswith(kind)


def triton_is_on():
    return hasattr(torch.backends, "python_native") and torch.backends.python_native.triton.enabled


class Kernels(TorchDispatchMode):
    """Checks each operator that gets a tensor on the GPU, and puts its results there."""

    def __init__(self):
        super().__init__()
        self.launched, self.replays, self.waits = 0, 0, 0
        self.tape = None  # The operators of the graph that is being captured.
        self.copying = False

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        tensors = tensors_in(args, kwargs)
        is_kernel = not self.copying and any(map(on_gpu, tensors))
        if is_kernel and operator in COMPOSITE:
            with self:
                return operator.decompose(*args, **kwargs)
        if is_kernel:
            self._check(operator, args, tensors)
            self.launched += 1
        result = operator(*args, **kwargs)
        if is_kernel and operator is not aten.copy_.default:
            for tensor in tensors_in(result):
                tagged(tensor)
        if self.tape is not None:
            self.tape.append((operator, args, kwargs, result))
        return result

    def wait(self):
        self.waits += 1
        if self.tape is not None:
            raise CudaFault("waiting for the device while a graph is captured")

    @contextmanager
    def copy(self):
        before, self.copying = self.copying, True
        try:
            yield
        finally:
            self.copying = before

    def _check(self, operator, args, tensors):
        in_backward = torch._C._current_graph_task_id() >= 0
        if operator.namespace in ("mkldnn", "onednn", "quantized"):
            raise CudaFault(f"{operator} has no CUDA kernel")
        if any(not on_gpu(tensor) and tensor.ndim and tensor.numel() for tensor in tensors):
            values = tensors_in(args[2:])
            indexes = (
                operator in INDEXING and on_gpu(args[0]) and all(on_gpu(v) or not v.ndim for v in values)
            )
            if indexes or operator is aten.copy_.default:
                self.wait()
            elif not in_backward:  # Autograd's own tensors escape the tagging.
                raise CudaFault(f"mixed devices in {operator}")
        if operator in WAITING:
            self.wait()
        if operator is aten.bmm.default and args[0].shape[2] == 1 and (not in_backward or triton_is_on()):
            raise CudaFault("an outer product goes to Triton, which needs a C compiler")
        if "eig" in str(operator) and args[0].shape[:-2].numel() > MOST_EIGEN_MATRICES:
            raise CudaFault("too many matrices for cuSOLVER")


class Placement(TorchFunctionMode):
    """Answers where a tensor is, and turns a move between devices into a copy."""

    def __init__(self, kernels):
        super().__init__()
        self._kernels = kernels

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, getattr(function, "__name__", "")
        from_gpu = bool(args) and on_gpu(args[0])
        if from_gpu and name == "__get__" and function.__self__.__name__ in PLACE:
            return PLACE[function.__self__.__name__]
        if from_gpu:
            self._check(name)
        if name in ("__deepcopy__", "_parse_to"):
            with self._kernels.copy():
                result = function(*args, **kwargs)
            return tagged(result) if from_gpu else result
        targets = [*args, *kwargs.values()] if name == "to" else [kwargs.get("device")]
        to_gpu = any(names(target, "cuda") for target in targets)
        to_cpu = name == "cpu" or any(names(target, "cpu") for target in targets)
        if not (to_gpu or (to_cpu and from_gpu)):
            return function(*args, **kwargs)
        args = ["cpu" if names(value, "cuda") else value for value in args]
        kwargs = {key: "cpu" if names(value, "cuda") else value for key, value in kwargs.items()}
        if name not in ("to", "cpu", "tensor", "as_tensor"):
            return tagged(function(*args, **kwargs), to_gpu)
        if from_gpu == to_gpu:
            return function(*args, **kwargs)
        self._kernels.wait()
        with self._kernels.copy():
            return tagged(function(*args, **kwargs).clone(), to_gpu)

    def _check(self, name):
        if name in ("numpy", "__array__"):
            raise CudaFault("a tensor on the GPU is no NumPy array")
        if name == "tolist":
            self._kernels.wait()
        if name == "scaled_dot_product_attention" and torch.backends.cuda.cudnn_sdp_enabled():
            raise CudaFault("cuDNN would build a plan for each shape of attention")


class Graph:
    """Replays the captured operators on the captured tensors, as a CUDA graph does."""

    def __init__(self, kernels):
        self._kernels, self._tape = kernels, []

    @contextmanager
    def capture(self, **_):
        self._kernels.tape = self._tape
        try:
            yield
        finally:
            self._kernels.tape = None

    def replay(self):
        self._kernels.replays += 1
        with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
            for operator, args, kwargs, kept in self._tape:
                for old, new in zip(tensors_in(kept), tensors_in(operator(*args, **kwargs)), strict=True):
                    if old.data_ptr() != new.data_ptr():
                        old.copy_(new)


class Generator(torch.Generator):
    def __new__(cls, device="cpu"):
        return super().__new__(cls)

    def __init__(self, device="cpu"):
        self._device = torch.device(device)

    device = property(lambda self: self._device)


def map_in_this_thread(threads, work, batches):
    """torch's modes belong to one thread."""
    with torch.inference_mode():
        return [work(batch) for batch in batches]


@contextmanager
def pretend_gpu():
    """Gives the `Kernels`, which count what was `launched`, the graphs' `replays` and the `waits`."""
    kernels, autocast = Kernels(), torch.autocast
    patches = {
        "torch.cuda.is_available": lambda: True,
        "torch.cuda.device_count": lambda: 1,
        "torch.cuda.mem_get_info": lambda device: (80e9, 80e9),
        "torch.cuda.device": lambda device: nullcontext(),
        "torch.cuda.is_current_stream_capturing": lambda: kernels.tape is not None,
        "torch.accelerator.current_stream": lambda: SimpleNamespace(is_capturing=lambda: False),
        "torch.cuda.Stream": SimpleNamespace,
        "torch.cuda.CUDAGraph": type(
            "CUDAGraph", (Graph,), {"__init__": partialmethod(Graph.__init__, kernels)}
        ),
        "torch.cuda.graph": Graph.capture,
        "torch.Generator": Generator,
        "torch.autocast": lambda kind, *args, **kwargs: autocast("cpu", *args, **kwargs),
        "torch.nn.RNNBase.flatten_parameters": lambda self: None,
    }
    torch.backends.cuda.enable_cudnn_sdp(True)  # As in a new process.
    with ExitStack() as stack:
        for name, replacement in patches.items():
            stack.enter_context(mock.patch(name, replacement))
        stack.enter_context(mock.patch.object(InferenceThreads, "map", map_in_this_thread))
        stack.enter_context(torch.backends.mkldnn.flags(enabled=False, allow_tf32=None))
        stack.enter_context(Placement(kernels))
        yield stack.enter_context(kernels)
