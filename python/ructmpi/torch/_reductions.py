"""PyTorch's reduce ops and dtypes in MPI's terms."""

from __future__ import annotations

from typing import Any

import torch
from mpi4py import MPI
from torch import Tensor
from torch.distributed import ReduceOp

from ._buffers import Buffers

# mpi4py has no name for these two, so they are found by their Fortran handles. That of MPI_BYTE
# tells the ABI: MPICH's, Open MPI's or the standard's.
_FLOAT16, _BFLOAT16 = map(
    MPI.Datatype.f2py,
    {0x4C00010D: (0x4C000246, 0x4C00024C), 1: (74, 101), 0x247: (0x24A, 0x24E)}[MPI.BYTE.py2f()],
)

_SUMS = dict.fromkeys((ReduceOp.SUM, ReduceOp.AVG, ReduceOp.PREMUL_SUM), MPI.SUM)
_ON_REALS = _SUMS | {ReduceOp.PRODUCT: MPI.PROD, ReduceOp.MIN: MPI.MIN, ReduceOp.MAX: MPI.MAX}
_ON_INTEGERS = _ON_REALS | {ReduceOp.BAND: MPI.BAND, ReduceOp.BOR: MPI.BOR, ReduceOp.BXOR: MPI.BXOR}
del _ON_INTEGERS[ReduceOp.PREMUL_SUM]
_ON_BOOLS = (
    dict.fromkeys((ReduceOp.SUM, ReduceOp.MAX, ReduceOp.BOR), MPI.LOR)
    | dict.fromkeys((ReduceOp.PRODUCT, ReduceOp.MIN, ReduceOp.BAND), MPI.LAND)
    | {ReduceOp.BXOR: MPI.LXOR}
)

_TYPES = {
    torch.float16: (_FLOAT16, _ON_REALS),
    torch.bfloat16: (_BFLOAT16, _ON_REALS),
    torch.float32: (MPI.FLOAT, _ON_REALS),
    torch.float64: (MPI.DOUBLE, _ON_REALS),
    # A sum of complex numbers is one of twice as many reals.
    torch.complex64: (MPI.FLOAT, _SUMS),
    torch.complex128: (MPI.DOUBLE, _SUMS),
    torch.int8: (MPI.INT8_T, _ON_INTEGERS),
    torch.int16: (MPI.INT16_T, _ON_INTEGERS),
    torch.int32: (MPI.INT32_T, _ON_INTEGERS),
    torch.int64: (MPI.INT64_T, _ON_INTEGERS),
    torch.uint8: (MPI.UINT8_T, _ON_INTEGERS),
    torch.bool: (MPI.C_BOOL, _ON_BOOLS),
}


class Reduction:
    """One op on one dtype: MPI's reduction, and any scaling before or after it."""

    __slots__ = ("datatype", "op", "wider", "factor", "divisor")

    def __init__(self, kind: Any, dtype: torch.dtype, ranks: int) -> None:
        try:
            self.datatype, ops = _TYPES[dtype]
            self.op = ops[kind]
        except KeyError:
            raise NotImplementedError(f"ructmpi has no {kind.name} of {dtype}") from None
        self.wider: torch.dtype | None = None  # The dtype of the sum, if not the tensor's.
        self.factor: float | Tensor | None = None
        self.divisor: int | None = None
        if kind == ReduceOp.AVG and dtype is torch.float16:
            self.factor = 1 / ranks  # As in NCCL: the sum could overflow where the mean does not.
        elif kind == ReduceOp.AVG:
            self.divisor = ranks
            if dtype in (torch.uint8, torch.int8, torch.int16, torch.int32):
                self.wider, self.datatype = torch.int64, MPI.INT64_T

    def scale_input(self, plain: Tensor, buffers: Buffers) -> None:
        if (factor := self.factor) is not None:
            if isinstance(factor, Tensor):  # An earlier collective may be writing it.
                factor = buffers.source([factor])
            with torch.inference_mode():
                plain.data.mul_(factor)

    def scale_output(self, plain: Tensor, buffers: Buffers) -> None:
        if self.divisor is not None:
            rounding = None if plain.is_floating_point() or plain.is_complex() else "trunc"
            buffers.first_of_all(lambda: plain.data.div_(self.divisor, rounding_mode=rounding))


_PREMUL_SUM = int(ReduceOp.PREMUL_SUM)
_made: dict[tuple[int, torch.dtype, int], Reduction] = {}


def reduction_for(opts: Any, dtype: torch.dtype, ranks: int) -> Reduction:
    """`opts` is a call's options, a bare op, or None for a sum. Comparing PyTorch's enums takes
    longer than a short Allreduce, so each is looked at once."""
    op = ReduceOp.SUM if opts is None else getattr(opts, "reduceOp", opts)
    kind = getattr(op, "op", op)
    key = (int(kind), dtype, ranks)
    if (how := _made.get(key)) is None:
        how = Reduction(kind, dtype, ranks)
        if key[0] == _PREMUL_SUM:
            how.factor = op.__getstate__()[1]
        else:
            _made[key] = how
    return how
