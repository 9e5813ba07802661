"""One rank of pytorch.py: pytorch_time.py ROUNDS. The backends take turns, so drift hits both."""

import functools
import statistics
import sys
import time
from collections.abc import Callable

import ructmpi.torch  # noqa: F401
import torch
import torch.distributed as dist
from results import size_label
from torch import nn

SIZES = [8, 512, 4 << 10, 32 << 10, 256 << 10, 2 << 20, 25 << 20]
ROUND_SECONDS = 0.1
LEAST_CALLS = 4
WIDTH, LAYERS, BATCH = 2000, 3, 16  # 12M parameters.


def seconds_each(call: Callable[[], object], calls: int) -> float:
    """On the slowest rank."""
    dist.barrier()
    start = time.perf_counter()
    for _ in range(calls):
        call()
    seconds = torch.tensor((time.perf_counter() - start) / calls)
    dist.all_reduce(seconds, dist.ReduceOp.MAX)
    return float(seconds)


def compare(label: str, rounds: int, *rivals: Callable[[], object]) -> None:
    warm = [min(seconds_each(call, 2) for _ in range(2)) for call in rivals]
    counts = [max(LEAST_CALLS, int(ROUND_SECONDS / seconds)) for seconds in warm]
    times = [list(map(seconds_each, rivals, counts)) for _ in range(rounds)]
    ours, gloo = (statistics.median(column) * 1e6 for column in zip(*times, strict=True))
    if dist.get_rank() == 0:
        print(f"{label:>20} {ours:11.1f} {gloo:11.1f} {gloo / ours:9.2f}x")


def training_step(group: dist.ProcessGroup) -> Callable[[], None]:
    torch.manual_seed(0)
    layers = [layer for _ in range(LAYERS) for layer in (nn.Linear(WIDTH, WIDTH), nn.ReLU())]
    model = nn.parallel.DistributedDataParallel(nn.Sequential(*layers), process_group=group)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    torch.manual_seed(dist.get_rank())
    inputs, targets = torch.randn(2, BATCH, WIDTH)

    def step() -> None:
        optimizer.zero_grad()
        nn.functional.mse_loss(model(inputs), targets).backward()
        optimizer.step()

    return step


def main() -> None:
    rounds = int(sys.argv[1])
    dist.init_process_group("ructmpi")
    groups = [dist.group.WORLD, dist.new_group(backend="gloo")]
    if dist.get_rank() == 0:
        print(f"PyTorch {torch.__version__}, {dist.get_world_size()} ranks, microseconds")
        print(f"{'':20} {'ructmpi':>11} {'Gloo':>11} {'speed-up':>10}")
    for size in SIZES:
        tensor = torch.zeros(size // 4)
        calls = [functools.partial(dist.all_reduce, tensor, group=group) for group in groups]
        compare(f"all_reduce, {size_label(size)}", rounds, *calls)
    compare("training step", rounds, *map(training_step, groups))
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
