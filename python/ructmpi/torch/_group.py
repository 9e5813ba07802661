"""A process group: each of PyTorch's operations as one nonblocking call on a communicator.

Even a synchronous operation is nonblocking underneath, because ranks may differ in `async_op`, and
MPI does not match the two kinds. Data that is only moved travels as bytes, so any dtype serves.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
import torch.distributed as dist
from mpi4py import MPI
from torch import Tensor

from ._buffers import Buffers
from ._ending import abort_job
from ._reductions import reduction_for
from ._shims import hide_from_compiler, keep_handles_of_joins
from ._work import Backlog, Work


def _only(items: Any) -> Any:
    """PyTorch wraps most arguments in a list, from when a process could give one for each GPU."""
    if type(items) is not list and isinstance(items, Tensor):  # The second test is slow.
        return items
    if len(items) != 1:
        raise NotImplementedError(f"ructmpi takes one tensor from each rank, not {len(items)}")
    return items[0]


def _root_of(opts: Any) -> int:
    """Methods of a group also take a bare root in place of their options, or nothing."""
    return 0 if opts is None else getattr(opts, "rootRank", opts)


def _require(holds: bool, name: str, rule: str) -> None:
    if not holds:
        raise ValueError(f"ructmpi: {name} needs {rule}")


def _sizes(tensors: Sequence[Tensor]) -> list[int]:
    return [tensor.numel() * tensor.element_size() for tensor in tensors]


class _Backend:
    """What PyTorch asks of a C++ backend before it uses one, as for a `device_id`."""

    supports_splitting = supports_coalescing = False

    def name(self) -> str:
        return "ructmpi"

    def supports_tensor_alloc(self, device: torch.device) -> bool:
        return False

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"ructmpi's groups have no C++ backend, and so no {name}")


class Group(dist.ProcessGroup):
    def __init__(self, options: Any) -> None:
        dist.ProcessGroup.__init__(self, options.group_rank, options.group_size)
        self._rank: int = options.group_rank
        self._size: int = options.group_size
        self._store = options.store
        self._name: str = options.group_id
        self._description = ""
        world = MPI.COMM_WORLD.Get_group()
        members = world.Incl(options.global_ranks_in_group or range(self._size))
        self._comm = MPI.COMM_WORLD.Create_group(members)
        members.Free()
        world.Free()
        self._collectives = Backlog(options.timeout, in_order=True)
        self._sends = Backlog(options.timeout, in_order=False)
        self._receives = Backlog(options.timeout, in_order=False, may_cancel=True)
        self._backlogs = (self._collectives, self._sends, self._receives)

    def _collective(
        self, name: str, buffers: Buffers, result: Any, start: Any, *arguments: Any
    ) -> Work:
        buffers.ready()
        return Work(name, self._collectives, start(*arguments), buffers, result)

    def _one_for_each_rank(self, name: str, tensors: Sequence[Tensor], like: Tensor) -> None:
        _require(len(tensors) == self._size, name, f"a list of {self._size} tensors")
        _require(
            all(tensor.dtype == like.dtype for tensor in tensors)
            and tensors[self._rank].numel() == like.numel(),
            name,
            "one dtype, and as many elements in this rank's tensor as in its place in the list",
        )

    # Reductions

    def allreduce(self, tensors: Any, opts: Any = None, *, op: Any = None) -> Work:
        return self.allreduce_coalesced([_only(tensors)], opts if op is None else op)

    def allreduce_coalesced(self, tensors: list[Tensor], opts: Any = None) -> Work:
        how = reduction_for(opts, tensors[0].dtype, self._size)
        buffers = Buffers(self._collectives, how.wider)
        plain = buffers.target(tensors, is_read=True)
        how.scale_input(plain, buffers)
        how.scale_output(plain, buffers)
        data = (buffers.expose(plain), how.datatype)
        return self._collective(
            "all_reduce", buffers, tensors, self._comm.Iallreduce, MPI.IN_PLACE, data, how.op
        )

    def reduce(self, tensors: Any, opts: Any = None, op: Any = None) -> Work:
        tensor, root = _only(tensors), _root_of(opts)
        how = reduction_for(op if isinstance(opts, int) else opts, tensor.dtype, self._size)
        buffers = Buffers(self._collectives, how.wider)
        if self._rank == root:
            plain = buffers.target([tensor], is_read=True)
            how.scale_output(plain, buffers)
        else:
            plain = buffers.source([tensor], private=how.factor is not None)
        how.scale_input(plain, buffers)
        data = (buffers.expose(plain), how.datatype)
        sides = (MPI.IN_PLACE, data) if self._rank == root else (data, None)
        return self._collective(
            "reduce", buffers, [tensor], self._comm.Ireduce, *sides, how.op, root
        )

    def _reduce_scatter(
        self, outputs: list[Tensor], inputs: Sequence[Tensor], sizes: list[int], opts: Any
    ) -> Work:
        """Each rank gets as many bytes of the inputs as `sizes` says."""
        how = reduction_for(opts, outputs[0].dtype, self._size)
        buffers = Buffers(self._collectives, how.wider)
        source = buffers.source(inputs, private=how.factor is not None)
        how.scale_input(source, buffers)
        sent = buffers.expose(source)
        target = buffers.target(outputs, apart_from=sent)
        how.scale_output(target, buffers)
        sides = (sent, how.datatype), (buffers.expose(target), how.datatype)
        call: tuple[Any, ...]
        if len(set(sizes)) == 1:
            call = (self._comm.Ireduce_scatter_block, *sides)
        else:
            element = outputs[0].element_size() if how.wider else how.datatype.size
            call = (self._comm.Ireduce_scatter, *sides, [size // element for size in sizes])
        return self._collective("reduce_scatter", buffers, outputs, *call, how.op)

    def reduce_scatter(self, outputs: Any, inputs: Any, opts: Any = None) -> Work:
        output, parts = _only(outputs), inputs if isinstance(outputs, Tensor) else _only(inputs)
        self._one_for_each_rank("reduce_scatter", parts, output)
        return self._reduce_scatter([output], parts, _sizes(parts), opts)

    def reduce_scatter_single(self, output: Tensor, input: Tensor, opts: Any = None) -> Work:
        return self.reduce_scatter_single_coalesced([output], [input], opts)

    def reduce_scatter_single_coalesced(
        self, outputs: list[Tensor], inputs: list[Tensor], opts: Any = None
    ) -> Work:
        self._check_wholes("reduce_scatter", inputs, outputs)
        if len(inputs) > 1:
            if len({output.dtype for output in outputs}) > 1:
                pairs = zip(outputs, inputs, strict=True)
                works = [self.reduce_scatter_single(*pair, opts) for pair in pairs]
                works[-1].stand_for(works[:-1], outputs)
                return works[-1]
            buffers = Buffers(self._collectives)
            inputs = self._rank_by_rank([buffers.source([whole]) for whole in inputs])
        return self._reduce_scatter(outputs, inputs, [sum(_sizes(outputs))], opts)

    def _check_wholes(self, name: str, wholes: list[Tensor], shares: list[Tensor]) -> None:
        _require(
            len(wholes) == len(shares)
            and all(
                whole.dtype == share.dtype and whole.numel() == share.numel() * self._size
                for whole, share in zip(wholes, shares, strict=True)
            ),
            name,
            f"tensors of one dtype, the whole with {self._size} times the elements of a share",
        )

    def _rank_by_rank(self, wholes: list[Tensor]) -> list[Tensor]:
        """Views of rank 0's share of each tensor, then of rank 1's, and so on."""
        rows = [whole.view(self._size, whole.numel() // self._size) for whole in wholes]
        return [row[rank] for rank in range(self._size) for row in rows]

    # Collectives that only move data

    def barrier(self, opts: Any = None) -> Work:
        return self._collective("barrier", Buffers(), [], self._comm.Ibarrier)

    def broadcast(self, tensors: Any, opts: Any = None) -> Work:
        buffers, tensors, root = Buffers(self._collectives), [_only(tensors)], _root_of(opts)
        plain = buffers.source(tensors) if self._rank == root else buffers.target(tensors)
        data = (buffers.expose(plain), MPI.BYTE)
        return self._collective("broadcast", buffers, tensors, self._comm.Ibcast, data, root)

    def _all_gather(
        self, outputs: Sequence[Tensor], inputs: list[Tensor], sizes: list[int], result: Any
    ) -> Work:
        """Each rank gives as many bytes as `sizes` says."""
        buffers = Buffers(self._collectives)
        sent = buffers.expose(buffers.source(inputs))
        first = outputs[0]
        # FSDP passes its own share of the output as the input.
        in_place = (
            len(outputs) == 1
            and first.layout is torch.strided
            and first.is_contiguous()
            and sent.address == first.data_ptr() + self._rank * sent.nbytes
        )
        if in_place:
            source, target = MPI.IN_PLACE, buffers.target(outputs, is_read=True)
        else:
            source, target = (sent, MPI.BYTE), buffers.target(outputs, apart_from=sent)
        call: tuple[Any, ...]
        if len(set(sizes)) == 1:
            call = (self._comm.Iallgather, source, (buffers.expose(target), MPI.BYTE))
        else:
            call = (self._comm.Iallgatherv, source, (buffers.expose(target), sizes, MPI.BYTE))
        return self._collective("all_gather", buffers, result, *call)

    def allgather(self, outputs: Any, inputs: Any, opts: Any = None) -> Work:
        input, parts = _only(inputs), outputs if isinstance(inputs, Tensor) else _only(outputs)
        self._one_for_each_rank("all_gather", parts, input)
        return self._all_gather(parts, [input], _sizes(parts), parts)

    def allgather_coalesced(
        self, outputs: list[list[Tensor]], inputs: list[Tensor], opts: Any = None
    ) -> Work:
        _require(
            [_sizes(of_rank) for of_rank in outputs] == [_sizes(inputs)] * self._size,
            "all_gather_coalesced",
            "a list like the input for each rank",
        )
        parts = [part for of_rank in outputs for part in of_rank]
        return self._all_gather(parts, inputs, [sum(_sizes(inputs))], parts)

    def all_gather_single(self, output: Tensor, input: Tensor, opts: Any = None) -> Work:
        self._check_wholes("all_gather", [output], [input])
        return self._all_gather([output], [input], _sizes([input]), [output])

    def all_gather_single_coalesced(
        self, outputs: list[Tensor], inputs: list[Tensor], opts: Any = None
    ) -> Work:
        self._check_wholes("all_gather", outputs, inputs)
        works = [self.all_gather_single(*pair) for pair in zip(outputs, inputs, strict=True)]
        works[-1].stand_for(works[:-1], outputs)
        return works[-1]

    def _equal_parts(self, name: str, lists: Any, like: Tensor) -> Sequence[Tensor]:
        parts = lists if lists and isinstance(lists[0], Tensor) else _only(lists)
        self._one_for_each_rank(name, parts, like)
        _require(len(set(_sizes(parts))) == 1, name, "tensors of one size")
        return parts

    def gather(self, outputs: Any, inputs: Any, opts: Any = None) -> Work:
        buffers, input, root = Buffers(self._collectives), _only(inputs), _root_of(opts)
        sent = buffers.expose(buffers.source([input]))
        parts: Sequence[Tensor] = []
        received = None
        if self._rank == root:
            parts = self._equal_parts("gather", outputs, input)
            received = (buffers.expose(buffers.target(parts, apart_from=sent)), MPI.BYTE)
        return self._collective(
            "gather", buffers, parts, self._comm.Igather, (sent, MPI.BYTE), received, root
        )

    def scatter(self, outputs: Any, inputs: Any, opts: Any = None) -> Work:
        buffers, output, root = Buffers(self._collectives), _only(outputs), _root_of(opts)
        sent = None
        if self._rank == root:
            sent = buffers.expose(buffers.source(self._equal_parts("scatter", inputs, output)))
        received = buffers.expose(buffers.target([output], apart_from=sent))
        sides = None if sent is None else (sent, MPI.BYTE), (received, MPI.BYTE)
        return self._collective("scatter", buffers, [output], self._comm.Iscatter, *sides, root)

    def _all_to_all(
        self, outputs: list[Tensor], inputs: list[Tensor], taken: list[int], given: list[int]
    ) -> Work:
        """Always MPI_Ialltoallv, since no rank can tell that the others' parts are even too."""
        _require(
            outputs[0].dtype == inputs[0].dtype and taken[self._rank] == given[self._rank],
            "all_to_all",
            "one dtype, and this rank's own part to have one size in the input and the output",
        )
        buffers = Buffers(self._collectives)
        sent = buffers.expose(buffers.source(inputs))
        received = buffers.expose(buffers.target(outputs, apart_from=sent))
        sides = (sent, given, MPI.BYTE), (received, taken, MPI.BYTE)
        return self._collective("all_to_all", buffers, outputs, self._comm.Ialltoallv, *sides)

    def alltoall(self, outputs: list[Tensor], inputs: list[Tensor], opts: Any = None) -> Work:
        _require(len(outputs) == len(inputs) == self._size, "all_to_all", "a tensor for each rank")
        return self._all_to_all(outputs, inputs, _sizes(outputs), _sizes(inputs))

    def _split(self, tensor: Tensor, rows: list[int]) -> list[int]:
        """The bytes for each rank, which gets so many rows, or else an equal share of them."""
        rows = rows or [len(tensor) // self._size] * self._size
        _require(
            len(rows) == self._size and min(rows) >= 0 and sum(rows) == len(tensor),
            "all_to_all_single",
            f"dimension 0 to be split among {self._size} ranks with nothing left over",
        )
        row_bytes = tensor.shape[1:].numel() * tensor.element_size()
        return [count * row_bytes for count in rows]

    def all_to_all_single(
        self,
        output: Tensor,
        input: Tensor,
        output_rows: list[int],
        input_rows: list[int],
        opts: Any = None,
    ) -> Work:
        taken, given = self._split(output, output_rows), self._split(input, input_rows)
        return self._all_to_all([output], [input], taken, given)

    # The names before PyTorch 2.13.
    _allgather_base = all_gather_single
    allgather_into_tensor_coalesced = all_gather_single_coalesced
    _reduce_scatter_base = reduce_scatter_single
    reduce_scatter_tensor_coalesced = reduce_scatter_single_coalesced
    alltoall_base = all_to_all_single

    # Messages

    def send(self, tensors: list[Tensor], destination: int, tag: int) -> Work:
        buffers = Buffers(self._collectives)
        data = (buffers.expose(buffers.source([_only(tensors)])), MPI.BYTE)
        buffers.ready()
        return Work("send", self._sends, self._comm.Isend(data, destination, tag), buffers, tensors)

    def recv(self, tensors: list[Tensor], source: int, tag: int) -> Work:
        buffers = Buffers(self._collectives)
        # It is read because a short message leaves the rest as it was.
        data = (buffers.expose(buffers.target([_only(tensors)], is_read=True)), MPI.BYTE)
        buffers.ready()
        return Work("recv", self._receives, self._comm.Irecv(data, source, tag), buffers, tensors)

    def recv_anysource(self, tensors: list[Tensor], tag: int) -> Work:
        return self.recv(tensors, MPI.ANY_SOURCE, tag)

    # The group itself. PyTorch's base class would ask a C++ backend for all this.

    def shutdown(self) -> None:
        for backlog in self._backlogs:
            backlog.close()
        if self._comm:
            self._comm.Free()

    def abort(self) -> None:
        """MPI cannot take a collective back, so only the end of the job ends them."""
        abort_job()

    def set_timeout(self, timeout: Any) -> None:
        for backlog in self._backlogs:
            backlog.seconds = timeout.total_seconds()

    def get_group_store(self) -> dist.Store:
        return self._store

    @property
    def _device_types(self) -> list[torch.device]:
        return [torch.device("cpu"), torch.device("cuda")]

    def getBackendName(self) -> str:
        return "ructmpi"

    def getGroupName(self) -> str:
        return self._name

    def setGroupName(self, name: str) -> None:
        self._name = name

    def getGroupDesc(self) -> str:
        return self._description

    def setGroupDesc(self, description: str) -> None:
        """It also names the communicator, in stall reports and traces."""
        self._description = description
        self._comm.Set_name(f"torch group {self._name} ({description})"[: MPI.MAX_OBJECT_NAME - 1])

    def _get_backend(self, device: torch.device) -> Any:
        return _Backend()

    def split_group(self, *arguments: Any, **options: Any) -> Any:
        raise NotImplementedError("ructmpi has no split_group; use new_group")


hide_from_compiler(Group)
hide_from_compiler(Work)
keep_handles_of_joins()
