"""Turns an operation's tensors into MPI buffers, and keeps them alive until it has finished.

A tensor without gaps is passed by its address, on the CPU and on a GPU alike. Any other, and a
list of tensors, is staged in a new one on the same device.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import torch
from mpi4py import MPI
from torch import Tensor

if TYPE_CHECKING:
    from ._work import Backlog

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


def _spans(tensors: Sequence[Tensor]) -> list[range]:
    """The addresses from each one's first element to its last. Strides are never negative."""
    spans = []
    for tensor in tensors:
        start, size = tensor.data_ptr(), tensor.numel()
        if size and not tensor.is_contiguous():
            size = 1 + sum((n - 1) * s for n, s in zip(tensor.shape, tensor.stride(), strict=True))
        if size:
            spans.append(range(start, start + size * tensor.element_size()))
    return spans


def bounds_of(spans: list[range]) -> tuple[int, int]:
    return min((s.start for s in spans), default=0), max((s.stop for s in spans), default=0)


def _flat_like(tensors: Sequence[Tensor], dtype: torch.dtype) -> tuple[Tensor, list[Tensor]]:
    """Uninitialised elements, and in them a tensor of the shape of each of these."""
    counts = [tensor.numel() for tensor in tensors]
    flat = torch.empty(sum(counts), dtype=dtype, device=tensors[0].device)
    return flat, [
        part.view(like.shape) for part, like in zip(flat.split(counts), tensors, strict=True)
    ]


class Buffers:
    """Call `ready` between the last of these methods and MPI's call, and `finish` at its end.

    They first wait for any of the group's `earlier` collectives on which the operation depends:
    programs written for NCCL, which runs those in order, chain them without a wait. MPI gets
    elements of `dtype`, if that is given.
    """

    # All that it uses lies between these, which spares most calls of clash_with.
    # The first call narrows them.
    low, high = 0, 1 << 64

    def __init__(self, earlier: Backlog | None = None, dtype: torch.dtype | None = None) -> None:
        self._earlier = earlier
        self._dtype = dtype
        self._used: list[tuple[list[Tensor], bool]] = []  # And whether they are written.
        self._used_spans: list[tuple[range, bool]] | None = None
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

    def _use(self, given: Sequence[Tensor], *, writes: bool) -> list[Tensor]:
        tensors = list(map(_checked, given))
        self._used.append((tensors, writes))
        if self._earlier is not None and self._earlier.works:
            self._earlier.finish_users_of(_spans(tensors), writes=writes)
        return tensors

    def clash_with(self, spans: list[range], writes: bool) -> bool:
        """Whether one of two operations writes memory that the other uses."""
        if self._used_spans is None:
            self._used_spans = [(s, w) for tensors, w in self._used for s in _spans(tensors)]
            self.low, self.high = bounds_of([span for span, _ in self._used_spans])
        for ours, written in self._used_spans:
            if writes or written:
                for span in spans:
                    if span.start < ours.stop and ours.start < span.stop:
                        return True
        return False

    def _needs_no_copy(self, tensors: list[Tensor]) -> bool:
        return len(tensors) == 1 and self._dtype is None and _is_plain(tensors[0])

    def source(self, tensors: Sequence[Tensor], *, private: bool = False) -> Tensor:
        """Their values in one plain tensor, which with `private` the caller may change."""
        tensors = self._use(tensors, writes=False)
        if self._needs_no_copy(tensors) and not private:
            return tensors[0]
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
        tensors = self._use(tensors, writes=True)
        if self._needs_no_copy(tensors) and (
            apart_from is None or not _overlaps(tensors[0], apart_from)
        ):
            return tensors[0]
        return self._stage(tensors, copy_in=is_read, copy_out=True)

    def _stage(self, tensors: list[Tensor], *, copy_in: bool, copy_out: bool) -> Tensor:
        # Through .data, so that autograd sees a staged tensor change no more than a plain one.
        originals = [tensor.data for tensor in tensors]
        if len({tensor.dtype for tensor in tensors}) != 1:
            raise ValueError("ructmpi takes a list of one or more tensors of one dtype")
        flat, parts = _flat_like(originals, self._dtype or originals[0].dtype)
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
        self._used = []

    def _run_steps(self) -> None:
        for step in self._steps:
            step()
        self._steps.clear()

    def cuda_devices(self) -> list[torch.device]:
        return [] if self._stream is None else [self._stream.device]
