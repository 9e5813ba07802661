"""The weights that PyTorch's wrappers train, beside those that they train on Gloo. See cases.py."""

import torch
import torch.distributed as dist
from operations import GLOO, OURS, RANK, SIZE
from torch import nn
from torch.distributed.algorithms.ddp_comm_hooks.default_hooks import fp16_compress_hook
from torch.distributed.device_mesh import DeviceMesh, init_device_mesh
from torch.distributed.fsdp import FullyShardedDataParallel, fully_shard
from torch.distributed.tensor import DTensor
from torch.nn.parallel import DistributedDataParallel


def train(wrap, group):
    torch.manual_seed(0)
    layers = [nn.Linear(7, 300), nn.Tanh(), nn.Linear(300, 301), nn.Tanh(), nn.Linear(301, 2)]
    model = wrap(nn.Sequential(*layers), group)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.02, momentum=0.5)
    before = weights_of(model)
    torch.manual_seed(RANK)
    for _ in range(4):
        optimizer.zero_grad()
        nn.functional.mse_loss(model(torch.randn(8, 7)), torch.randn(8, 2)).backward()
        optimizer.step()
    return [after - start for after, start in zip(weights_of(model), before, strict=True)]


def weights_of(model):
    weights = [weight.detach() for weight in model.parameters()]
    return [w.full_tensor() + 0 if isinstance(w, DTensor) else w.clone() for w in weights]


def compare(wrap, ours=OURS, gloo=GLOO, tolerance=1e-7):
    """Three ranks' sums are rounded in another order than Gloo's."""
    changes = train(wrap, ours)
    assert max(change.abs().max() for change in changes) > 1e-3
    torch.testing.assert_close(changes, train(wrap, gloo), rtol=0, atol=tolerance)


def ddp(model, group, **options):
    return DistributedDataParallel(model, process_group=group, bucket_cap_mb=0.01, **options)


def case_ddp():
    compare(ddp)
    compare(lambda *both: ddp(*both, find_unused_parameters=True, gradient_as_bucket_view=True))


def case_ddp_on_two_ranks_gives_gloos_bits():
    groups = [dist.new_group([0, 2], backend=backend) for backend in ("ructmpi", "gloo")]
    if RANK != 1:
        compare(ddp, *groups, tolerance=0)


def case_ddp_with_a_hook():
    def wrap(model, group):
        wrapped = ddp(model, group)
        wrapped.register_comm_hook(group, fp16_compress_hook)
        return wrapped

    compare(wrap, tolerance=1e-4)


def case_compiled_ddp():
    """Its second step broadcasts from within the compiled call."""

    def wrap(model, group):
        return torch.compile(DistributedDataParallel(model, process_group=group), backend="eager")

    compare(wrap)


def case_ddp_joins_ranks_with_fewer_batches():
    def last_gradient(group):
        model = ddp(nn.Linear(4, 1), group)
        with model.join(divide_by_initial_world_size=False):
            for _ in range(1 + RANK):
                model.zero_grad()
                model(torch.full((1, 4), 1.0 + RANK)).sum().backward()
        return model.module.weight.grad

    torch.testing.assert_close(last_gradient(OURS), last_gradient(GLOO))


def case_fully_shard():
    def wrap(model, group):
        mesh = (
            init_device_mesh("cpu", (SIZE,))
            if group is OURS
            else DeviceMesh.from_group(group, "cpu")
        )
        for part in (model[0], model[2], model):
            fully_shard(part, mesh=mesh)
        return model

    compare(wrap)


def case_fully_sharded_data_parallel():
    compare(
        lambda model, group: FullyShardedDataParallel(model, group, device_id=torch.device("cpu"))
    )
