"""CUDA tensors, as far as a PyTorch without CUDA allows. See cases.py.

The memory is the simulated driver's, which faults if the host touches it, under a CPU tensor's
name. The streams are stand-ins that record what is asked of them.
"""

import contextlib
import ctypes
from unittest import mock

import torch
import torch.distributed as dist
from ructmpi.torch import _buffers

RANK = dist.get_rank()
DRIVER = ctypes.CDLL("libcuda.so.1")
COUNT = 100_000


def cuda(name, *arguments):
    assert getattr(DRIVER, name)(*arguments) == 0, name


def on_device(tensor):
    address, size = ctypes.c_uint64(), ctypes.c_size_t(tensor.nbytes)
    cuda("cuMemAlloc_v2", ctypes.byref(address), size)
    cuda("cuMemcpyHtoD_v2", address, ctypes.c_void_p(tensor.data_ptr()), size)
    memory = (ctypes.c_char * tensor.nbytes).from_address(address.value)
    return torch.frombuffer(memory, dtype=tensor.dtype)


def on_host(tensor):
    copy = torch.empty_like(tensor)
    addresses = ctypes.c_void_p(copy.data_ptr()), ctypes.c_uint64(tensor.data_ptr())
    cuda("cuMemcpyDtoH_v2", *addresses, ctypes.c_size_t(tensor.nbytes))
    return copy


def case_device_memory_reaches_the_library_untouched():
    context = ctypes.c_void_p()
    cuda("cuInit", 0)
    cuda("cuDevicePrimaryCtxRetain", ctypes.byref(context), RANK)
    cuda("cuCtxSetCurrent", context)
    for dtype in (torch.float32, torch.float16, torch.bfloat16):
        share = on_device(torch.full((COUNT,), RANK + 1, dtype=dtype))
        whole = on_device(torch.zeros(2 * COUNT, dtype=dtype))
        dist.all_gather_into_tensor(whole, share)
        dist.all_reduce(whole, async_op=True).get_future().wait()
        dist.reduce_scatter_tensor(share, whole)
        assert (on_host(share) == 4 * (RANK + 1)).all()
        [dist.send, dist.recv][RANK](share, 1 - RANK)
        assert (on_host(share) == 4).all()


class OnGpu(torch.Tensor):
    is_cuda = True


@contextlib.contextmanager
def streams(current, capturing=False):
    """Gives the log of what is done with the streams "default" and "side"."""
    log = mock.Mock()
    log.default.device = log.side.device = torch.device("cpu")
    log.enter.return_value = contextlib.nullcontext()
    with mock.patch.multiple(
        torch.cuda,
        current_stream=lambda device: getattr(log, current),
        default_stream=lambda device: log.default,
        is_current_stream_capturing=lambda: capturing,
        stream=log.enter,
        device=contextlib.nullcontext,
    ):
        yield log


def case_an_operation_follows_the_current_stream_without_blocking():
    tensor = torch.ones(4).as_subclass(OnGpu)
    with streams("default") as log:
        dist.all_reduce(tensor)
        assert log.mock_calls == []
    with streams("side") as log:
        dist.all_reduce(tensor)
        assert log.mock_calls == [mock.call.default.wait_stream(log.side)]
    with streams("side") as log, mock.patch.object(_buffers, "_HOST_MUST_WAIT", True):
        dist.all_reduce(tensor)
        assert log.mock_calls == [mock.call.side.synchronize()]
    assert tensor.tolist() == [8] * 4


def case_what_follows_the_reduction_runs_on_the_tensors_stream():
    tensor = torch.full((4,), float(RANK)).as_subclass(OnGpu)
    with streams("side") as log:
        dist.all_reduce(tensor, dist.ReduceOp.AVG)
    assert log.mock_calls[1:] == [mock.call.enter(log.side), mock.call.side.synchronize()]
    assert tensor.tolist() == [0.5] * 4


def case_a_graph_capture_is_refused():
    with streams("side", capturing=True), contextlib.suppress(NotImplementedError):
        dist.all_reduce(torch.ones(1).as_subclass(OnGpu))
        raise AssertionError("it was captured")
