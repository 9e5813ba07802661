"""Every operation of torch.distributed beside Gloo's, on three ranks. See cases.py.

Values are small whole numbers, so every order of reduction gives the same bits.
"""

import gc
import itertools
import time
from datetime import timedelta

import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as functional
from torch.distributed import ReduceOp

RANK, SIZE = dist.get_rank(), dist.get_world_size()
NEXT, PREVIOUS = (RANK + 1) % SIZE, (RANK - 1) % SIZE
OURS, GLOO = dist.group.WORLD, dist.new_group(backend="gloo")
REALS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
INTEGERS = [torch.int8, torch.uint8, torch.int32, torch.int64]


def dense(*shape, dtype=torch.float32, salt=0):
    generator = torch.Generator().manual_seed(RANK * 100 + salt)
    return torch.randint(1, 6, shape, generator=generator).to(dtype)


def gapped(*shape, **options):
    return torch.stack([dense(*shape, **options)] * 2, dim=-1)[..., 0]


def transposed(*shape, **options):
    return dense(*shape, **options).mT.contiguous().mT


def same(ours, expected):
    torch.testing.assert_close(ours, expected, rtol=0, atol=0)


def raises(kind, words, call, *arguments, **options):
    try:
        call(*arguments, **options)
    except kind as error:
        assert words in str(error), error
    else:
        raise AssertionError(f"no error about {words}")


def compare(operation, *, rows=(0, 2, 20_000), dtypes=(torch.float32, torch.bfloat16)):
    """operation(make, rows, group=..., async_op=...) gives its work and its outputs. Gloo gets
    only dense tensors, since it reads some others wrongly."""
    for count, dtype in itertools.product(rows, dtypes):

        def results(layout, group, async_op, count=count, dtype=dtype):
            salts = itertools.count()
            work, outputs = operation(
                lambda rows: layout(rows, 3, dtype=dtype, salt=next(salts)),
                count,
                group=group,
                async_op=async_op,
            )
            if work is not None:
                work.wait()
            return outputs

        expected = results(dense, GLOO, False)
        same(results(dense, OURS, RANK == 1), expected)  # Ranks may differ in async_op,
        same(results([gapped, transposed, dense][RANK], OURS, True), expected)  # and in layout.


def all_reduce(op):
    def operation(make, rows, **how):
        tensor = make(rows)
        return dist.all_reduce(tensor, op, **how), tensor

    return operation


def case_all_reduce():
    compare(all_reduce(ReduceOp.SUM), dtypes=[*REALS, torch.complex64])
    for op in (ReduceOp.SUM, ReduceOp.PRODUCT, ReduceOp.MIN, ReduceOp.MAX):
        compare(all_reduce(op), rows=[5], dtypes=REALS + INTEGERS)
    for op in (ReduceOp.BAND, ReduceOp.BOR, ReduceOp.BXOR):
        compare(all_reduce(op), rows=[5], dtypes=INTEGERS)


def case_ops_that_gloo_lacks():
    for dtype, make in itertools.product([*REALS, torch.int64], [dense, gapped]):
        total, mean = dense(4, 3, dtype=dtype), make(4, 3, dtype=dtype)
        share = torch.empty(4, dtype=dtype)
        dist.all_reduce(total, group=GLOO)
        dist.reduce_scatter_tensor(share, mean.flatten(), ReduceOp.AVG)
        dist.all_reduce(mean, ReduceOp.AVG)
        expected = total / SIZE if dtype.is_floating_point else total // SIZE
        torch.testing.assert_close(
            (mean, share),
            (expected, expected.flatten().chunk(SIZE)[RANK]),
            **({"rtol": 2e-3, "atol": 0} if dtype is torch.float16 else {}),
        )
    large = torch.tensor([60000.0], dtype=torch.float16)
    dist.all_reduce(large, ReduceOp.AVG)
    assert abs(float(large) - 60000) < 100
    weighted, share = torch.ones(SIZE), torch.empty(1)
    dist.reduce_scatter_tensor(share, weighted, dist._make_nccl_premul_sum(RANK + 0.5))
    same((share, weighted), (torch.tensor([4.5]), torch.ones(SIZE)))
    for op, expected in [(ReduceOp.SUM, [0, 1, 1]), (ReduceOp.MIN, [0, 0, 1])]:
        flags = torch.tensor([False, RANK == 1, True])
        dist.all_reduce(flags, op)
        assert flags.tolist() == expected


def case_a_mean_of_integers_does_not_overflow():
    for dtype in (torch.uint8, torch.int8, torch.int16, torch.int32):
        top = torch.iinfo(dtype).max
        mean, share = torch.full((2,), top - RANK, dtype=dtype), torch.empty(RANK, dtype=dtype)
        parts = [mean[:rank].clone() for rank in range(SIZE)]
        dist.reduce_scatter(share, parts, ReduceOp.AVG)
        dist.all_reduce(mean, ReduceOp.AVG)
        assert mean.tolist() + share.tolist() == [top - 1] * (2 + RANK)


def case_broadcast_and_reduce():
    def broadcast(make, rows, **how):
        tensor = make(rows)
        return dist.broadcast(tensor, 1, **how), tensor

    def reduce(make, rows, **how):
        tensor = make(rows)
        return dist.reduce(tensor, 1, ReduceOp.MAX, **how), tensor if RANK == 1 else []

    compare(broadcast, dtypes=[torch.float16, torch.bool, torch.complex128])
    compare(reduce)


def case_gathers_and_scatter():
    def all_gather(make, rows, **how):
        parts = [make(rows) for _ in range(SIZE)]
        return dist.all_gather(parts, make(rows), **how), parts

    def all_gather_into_tensor(make, rows, **how):
        whole = make(rows * SIZE)
        return dist.all_gather_into_tensor(whole, make(rows), **how), whole

    def gather(make, rows, **how):
        parts = [make(rows) for _ in range(SIZE * (RANK == 1))]
        return dist.gather(make(rows), parts, 1, **how), parts

    def scatter(make, rows, **how):
        share, parts = make(rows), [make(rows) for _ in range(SIZE * (RANK == 1))]
        return dist.scatter(share, parts, 1, **how), share

    for operation in (all_gather, all_gather_into_tensor, gather, scatter):
        compare(operation, rows=(2, 20_000))


def case_reduce_scatter():
    def from_list(make, rows, **how):
        share = make(rows)
        return dist.reduce_scatter(share, [make(rows) for _ in range(SIZE)], **how), share

    def from_tensor(make, rows, **how):
        share = make(rows)
        return dist.reduce_scatter_tensor(share, make(rows * SIZE), **how), share

    compare(from_list)
    compare(from_tensor)


def case_all_to_all():
    def even(make, rows, **how):
        output = make(rows * SIZE)
        return dist.all_to_all_single(output, make(rows * SIZE), **how), output

    def uneven(make, rows, **how):
        taken, given = [rows * RANK] * SIZE, [rows * rank for rank in range(SIZE)]
        output = make(sum(taken))
        return dist.all_to_all_single(output, make(sum(given)), taken, given, **how), output

    def lists(make, rows, **how):
        outputs = [make(rows) for _ in range(SIZE)]
        return dist.all_to_all(outputs, [make(rows) for _ in range(SIZE)], **how), outputs

    for operation in (even, uneven, lists):
        compare(operation, rows=(2, 20_000))


def case_a_coalesced_reduce_scatter_of_two_dtypes():
    wholes = [torch.ones(SIZE), torch.ones(2 * SIZE, dtype=torch.float64)]
    shares = [torch.zeros(1), torch.zeros(2, dtype=torch.float64)]
    with dist._coalescing_manager(OURS):
        for share, whole in zip(shares, wholes, strict=True):
            dist.reduce_scatter_tensor(share, whole)
    assert [share.tolist() for share in shares] == [[SIZE], [SIZE, SIZE]]


def case_coalesced():
    def all_reduce(make, rows, **how):
        tensors = [make(rows), make(1)]
        return dist.all_reduce_coalesced(tensors, **how), tensors

    def all_gather(make, rows, **how):
        parts = [[make(rows), make(1)] for _ in range(SIZE)]
        return dist.all_gather_coalesced(parts, [make(rows), make(1)], **how), parts

    def managed(make, rows, group, async_op):
        shares, wholes = [make(rows), make(1)], [make(rows * SIZE), make(SIZE)]
        with dist._coalescing_manager(group):
            for share, whole in zip(shares, wholes, strict=True):
                dist.reduce_scatter_tensor(share, whole, group=group)
        with dist._coalescing_manager(group):
            for share, whole in zip(shares, wholes, strict=True):
                dist.all_gather_into_tensor(whole, share, group=group)
        return None, wholes

    for operation in (all_reduce, all_gather, managed):
        compare(operation, rows=[2])


def case_uneven_lists_and_outputs_within_inputs():
    parts = [torch.zeros(rank) for rank in range(SIZE)]
    dist.all_gather(parts, torch.full((RANK,), 7.0 + RANK))
    assert [part.tolist() for part in parts] == [[], [8], [9, 9]]
    share = torch.zeros(RANK)
    dist.reduce_scatter(share, parts)
    same(share, parts[RANK] * SIZE)

    whole = torch.arange(6.0)
    dist.reduce_scatter_tensor(whole.chunk(SIZE)[RANK], whole)
    dist.all_gather_into_tensor(whole, whole.chunk(SIZE)[RANK])
    same(whole, torch.arange(6.0) * SIZE)
    dist.all_to_all_single(whole, whole)
    same(whole, (torch.arange(6.0) * SIZE).chunk(SIZE)[RANK].repeat(SIZE))


def case_messages():
    def ring(make, rows, group, async_op):
        first, second = make(rows), make(rows)
        works = [dist.isend(make(rows), NEXT, group, tag) for tag in (1, 2)]
        assert dist.recv(second, None, group, 2) == PREVIOUS
        dist.irecv(first, PREVIOUS, group, 1).wait()
        third = make(rows)
        works += dist.batch_isend_irecv(
            [
                dist.P2POp(dist.irecv, third, NEXT, group),
                dist.P2POp(dist.isend, first, PREVIOUS, group),
            ]
        )
        for work in works:
            work.wait()
        return None, [first, second, third]

    compare(ring, rows=(2, 20_000))


def case_objects():
    def exchange(group):
        everyone, at_root, shared, mine = [None] * SIZE, [None] * SIZE, [{"from": RANK}], [None]
        dist.all_gather_object(everyone, "x" * RANK, group)
        dist.gather_object(RANK, at_root if RANK == 0 else None, 0, group)
        dist.broadcast_object_list(shared, 2, group)
        dist.scatter_object_list(mine, ["a", (), 3.5] if RANK == 1 else None, 1, group)
        sent = [RANK]
        if RANK < 2:
            [dist.send_object_list, dist.recv_object_list][RANK](sent, 1 - RANK, group)
        return everyone, at_root, shared, mine, sent

    assert exchange(OURS) == exchange(GLOO)


def case_functional_collectives():
    def results(group):
        tensor = dense(SIZE * 2, 3)
        return [
            functional.wait_tensor(result) + 0
            for result in (
                functional.all_reduce(tensor, "sum", group),
                functional.broadcast(tensor, 1, group),
                functional.all_gather_tensor(tensor, 0, group),
                functional.reduce_scatter_tensor(tensor, "max", 0, group),
                functional.all_to_all_single(tensor, None, None, group),
            )
        ]

    same(results(OURS), results(GLOO))


def case_subgroups():
    for ranks, alone in [([0, 2], False), ([1, 2], True), ([1], False)]:
        group = dist.new_group(ranks, use_local_synchronization=alone)
        if RANK in ranks:
            total, last = torch.tensor(10**RANK), torch.tensor(RANK)
            dist.all_reduce(total, group=group)
            dist.broadcast(last, ranks[-1], group)
            assert (total, last) == (sum(10**rank for rank in ranks), ranks[-1])
            assert dist.get_backend(group) == group.name() == "ructmpi"
            dist.destroy_process_group(group)


def case_an_async_op_goes_on_while_its_rank_is_elsewhere():
    """Rank 0 makes no call of ours until the others have the result."""
    tensor = torch.ones(4 << 20)
    work = dist.all_reduce(tensor, async_op=True)
    if RANK != 0:
        work.wait()
    dist.barrier(GLOO)
    work.wait()
    assert tensor.min() == tensor.max() == SIZE


def case_async_ops_on_the_same_memory_run_in_order():
    for make in (dense, gapped):
        whole, share = make(SIZE * 2, 3).fill_(RANK), make(2, 3)
        time.sleep(0.02 * RANK)
        dist.reduce_scatter_tensor(share, whole, ReduceOp.AVG, async_op=True)
        dist.all_gather_into_tensor(whole, share, async_op=True)
        dist.all_reduce(whole[1:], async_op=True).wait()
        assert whole[:, 2].tolist() == [1] + [SIZE] * (len(whole) - 1)


def case_every_way_to_wait_finishes_the_earlier_collectives():
    for has_ended in (
        lambda work: work.wait(timedelta(minutes=2)),
        lambda work: work.is_completed(),
        lambda work: work.get_future().wait(),
    ):
        mean = gapped(4, 3).fill_(RANK)
        if RANK != 0:
            dist.barrier(GLOO)  # So rank 0's first is still pending when it starts its second.
        dist.all_reduce(mean, ReduceOp.AVG, async_op=True)
        later = dist.all_reduce(dense(1), async_op=True)
        if RANK == 0:
            dist.barrier(GLOO)
        while not (later._request.Get_status() and has_ended(later)):
            pass
        same(mean, torch.ones(4, 3))


def case_no_input_is_read_before_an_earlier_collective_has_written_it():
    wholes = [make(SIZE, 2).fill_(RANK) for make in (gapped, transposed)]
    shares = [torch.empty(1, 2) for _ in wholes]
    dist.all_reduce(wholes[0], async_op=True)
    dist.all_reduce(wholes[1], async_op=True)
    with dist._coalescing_manager(OURS):
        for share, whole in zip(shares, wholes, strict=True):
            dist.reduce_scatter_tensor(share, whole)
    same(shares, [torch.full((1, 2), 3.0 * SIZE)] * 2)

    factor, total = torch.tensor([3.0 * RANK**2]), torch.tensor([1.0 + RANK])
    dist.all_reduce(factor, ReduceOp.AVG, async_op=True)
    dist.all_reduce(total, dist._make_nccl_premul_sum(factor))
    assert total == 5 * (1 + 2 + 3)


def case_one_groups_future_does_not_wait_for_anothers():
    groups = [OURS, dist.new_group()]
    if RANK == 0:
        futures = [dist.all_reduce(dense(1), group=g, async_op=True).get_future() for g in groups]
    dist.barrier(GLOO)
    for index in (1, 0):
        futures[index].wait() if RANK == 0 else dist.all_reduce(dense(1), group=groups[index])
        dist.barrier(GLOO)
    dist.destroy_process_group(groups[1])


def case_futures_and_dropped_handles():
    def again(future):
        return dist.all_reduce(future.value()[0], async_op=True).get_future().wait()[0]

    time.sleep(0.05 * RANK)
    assert dist.all_reduce(torch.ones(1), async_op=True).get_future().then(again).wait() == SIZE**2

    dist.isend(torch.full((1 << 18,), RANK), NEXT)
    mean = gapped(4, 3).fill_(RANK)
    dist.all_reduce(mean, ReduceOp.AVG, async_op=True)
    gc.collect()
    torch.full((1 << 18,), -1)  # This would take the place of the first, had that been freed.
    dist.barrier()
    same(mean, torch.ones(4, 3))
    received = dist.irecv(torch.empty(1 << 18, dtype=torch.int64), PREVIOUS).get_future().wait()
    assert (received[0] == PREVIOUS).all()


def case_autograd_and_inference_tensors():
    parameter = torch.nn.Parameter(transposed(4, 3).fill_(RANK))
    dist.all_reduce(parameter, ReduceOp.AVG)
    with torch.inference_mode():
        frozen = gapped(4, 3).fill_(RANK)
        work = dist.all_reduce(frozen, ReduceOp.AVG, async_op=True)
    work.wait()
    same([parameter.data, frozen], [torch.ones(4, 3)] * 2)


def case_a_wait_with_a_time_out_can_be_repeated():
    tensor = torch.zeros(1)
    work = dist.irecv(tensor, PREVIOUS)
    raises(RuntimeError, "recv timed out", work.wait, timedelta(milliseconds=5))
    assert not work.is_completed()
    dist.barrier()
    dist.send(torch.ones(1), NEXT)
    assert work.wait(timedelta(minutes=2)) and tensor == 1


def case_what_cannot_be_done_is_named():
    one = torch.ones(1)
    for words, tensor, op in [
        ("sparse", one.to_sparse(), ReduceOp.SUM),
        ("not meta", one.to("meta"), ReduceOp.SUM),
        ("no BAND of torch.float32", one, ReduceOp.BAND),
        ("no SUM of torch.float8_e5m2", one.to(torch.float8_e5m2), ReduceOp.SUM),
    ]:
        raises(NotImplementedError, words, dist.all_reduce, tensor, op)
    for mixed in ("cpu:ructmpi,cuda:nccl", "cuda:ructmpi,cpu:gloo"):
        raises(NotImplementedError, mixed, dist.new_group, backend=mixed)
    raises(ValueError, "a list of 3 tensors", dist.all_gather, [one], one)
    raises(ValueError, "3 times the elements", dist.all_gather_into_tensor, torch.ones(4), one)
    raises(ValueError, "nothing left over", dist.all_to_all_single, torch.ones(4), torch.ones(4))
    work = dist.isend(torch.ones(2), NEXT)
    raises(RuntimeError, "ructmpi: recv", dist.recv, one, PREVIOUS)
    work.wait()
    dist.irecv(one, PREVIOUS, tag=9)  # Never matched, which must not keep the job from ending.
