"""Turns an operation's tensors into MPI buffers, and keeps them alive until it has finished.

A tensor without gaps is passed by its address, on the CPU and on a GPU alike. Any other, and a
list of tensors, is staged in a new one on the same device.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence

import torch
from mpi4py import MPI
from torch import Tensor

# The library then does not wait for the default stream.
_HOST_MUST_WAIT = os.environ.get("RUCT_GPU_SYNC", "").strip().lower() in ("0", "off", "no", "false")


def _checked(tensor: Tensor) -> Tensor:
    if type(tensor) is not Tensor and hasattr(tensor, "trigger_wait"):
        tensor = tensor.trigger_wait()  # The result of a functional collective.
    if tensor.layout is not torch.strided or tensor.is_nested:
        raise NotImplementedError(
            f"ructmpi takes dense tensors, not {tensor.layout} or nested ones"
        )
    if not (tensor.is_cpu or tensor.is_cuda):
        raise NotImplementedError(f"ructmpi takes CPU and CUDA tensors, not {tensor.device.type}")
    if not tensor.data_ptr() and tensor.numel():
        raise NotImplementedError(f"ructmpi cannot take a {type(tensor).__name__} with no memory")
    return tensor


def _is_plain(tensor: Tensor) -> bool:
    """Whether its memory holds just its values, in order."""
    return tensor.is_contiguous() and not tensor.is_conj() and not tensor.is_neg()


def _overlaps(tensor: Tensor, other: MPI.buffer) -> bool:
    start = tensor.data_ptr()
    return start < other.address + other.nbytes and other.address < start + tensor.nbytes


def _flat_like(tensors: Sequence[Tensor]) -> tuple[Tensor, list[Tensor]]:
    """Uninitialised bytes, and in them a tensor like each of these."""
    if len({tensor.dtype for tensor in tensors}) != 1:
        raise ValueError("ructmpi takes a list of one or more tensors of one dtype")
    counts = [tensor.numel() for tensor in tensors]
    flat = torch.empty(sum(counts), dtype=tensors[0].dtype, device=tensors[0].device)
    return flat, [
        part.view(like.shape) for part, like in zip(flat.split(counts), tensors, strict=True)
    ]


class Buffers:
    """Call `ready` between the last of these methods and MPI's call, and `finish` at its end."""

    __slots__ = ("_kept", "_steps", "_stream")

    def __init__(self) -> None:
        self._kept: list[Tensor] = []
        self._steps: list[Callable[[], object]] = []
        self._stream: torch.cuda.Stream | None = None

    def expose(self, plain: Tensor) -> MPI.buffer:
        self._kept.append(plain)
        if plain.is_cuda:
            if self._stream is None:
                self._stream = torch.cuda.current_stream(plain.device)
            elif self._stream.device != plain.device:
                raise NotImplementedError("ructmpi takes one operation's tensors on one GPU")
        return MPI.buffer.fromaddress(plain.data_ptr(), plain.nbytes)

    def source(self, tensors: Sequence[Tensor], *, private: bool = False) -> Tensor:
        """Their values in one plain tensor, which with `private` the caller may change."""
        if len(tensors) == 1 and not private and _is_plain(only := _checked(tensors[0])):
            return only
        return self._stage(tensors, copy_in=True, copy_out=False)

    def target(
        self,
        tensors: Sequence[Tensor],
        *,
        is_read: bool = False,
        apart_from: MPI.buffer | None = None,
    ) -> Tensor:
        """One plain tensor, whose values these will have in the end. MPI forbids an output to
        overlap an input, which PyTorch allows, so name that in `apart_from`."""
        if len(tensors) == 1:
            only = _checked(tensors[0])
            if _is_plain(only) and (apart_from is None or not _overlaps(only, apart_from)):
                return only
        return self._stage(tensors, copy_in=is_read, copy_out=True)

    def _stage(self, tensors: Sequence[Tensor], *, copy_in: bool, copy_out: bool) -> Tensor:
        # Through .data, so that autograd sees a staged tensor change no more than a plain one.
        originals = [_checked(tensor).data for tensor in tensors]
        flat, parts = _flat_like(originals)
        if copy_in:
            for part, original in zip(parts, originals, strict=True):
                part.copy_(original)
        if copy_out:
            self._steps.append(
                lambda: [to.copy_(part) for to, part in zip(originals, parts, strict=True)]
            )
        return flat

    def first_of_all(self, step: Callable[[], object]) -> None:
        """Adds something to do when the data has arrived, before it is copied to its tensors."""
        self._steps.insert(0, step)

    def ready(self) -> None:
        """Puts the operation behind what the tensors' current stream holds, our copies included.
        The library waits for the default stream, without blocking the caller."""
        stream = self._stream
        if stream is None:
            return
        if torch.cuda.is_current_stream_capturing():
            raise NotImplementedError("ructmpi's operations cannot be captured in a CUDA graph")
        if _HOST_MUST_WAIT:
            stream.synchronize()
        elif stream != (default := torch.cuda.default_stream(stream.device)):
            default.wait_stream(stream)

    def finish(self) -> None:
        """Afterwards the results are in place for every stream."""
        if self._steps:
            # This thread need not be the caller's, whose tensors may be for inference only.
            with torch.inference_mode():
                if self._stream is None:
                    self._run_steps()
                else:
                    # The device first, or a new thread would leave a context on GPU 0.
                    with torch.cuda.device(self._stream.device), torch.cuda.stream(self._stream):
                        self._run_steps()
                    self._stream.synchronize()
        self._kept.clear()

    def _run_steps(self) -> None:
        for step in self._steps:
            step()
        self._steps.clear()

    def cuda_devices(self) -> list[torch.device]:
        return [] if self._stream is None else [self._stream.device]
