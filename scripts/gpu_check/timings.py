"""The stages that time: Allreduce on the GPUs, and the host's collectives."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from machine import ROOT, Machine, in_toolkit
from report import Command, Report, share_of_one

KIB, MIB = 1 << 10, 1 << 20
GPU_SIZES = [8, 64 * KIB, MIB, 16 * MIB, 64 * MIB, 256 * MIB]
HOST_SIZES = [8, 4 * KIB, 256 * KIB, 16 * MIB]

# The longest size of each. The last two take it from every rank to every rank.
HOST_OPERATIONS = {
    "barrier": 0,
    "allreduce": 256 * MIB,
    "bcast": 256 * MIB,
    "allgather": 256 * KIB,
    "alltoall": 256 * KIB,
}

# These let Open MPI run as root, with two ranks on one core, on device buffers and with no network;
# and conda-forge's wrappers use the machine's compiler. The user's own values prevail.
OTHERS_DEFAULTS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_opal_cuda_support": "1",
    "OMPI_MCA_btl": "^tcp",
    "OMPI_CC": "cc",
    "MPICH_CC": "cc",
}


@dataclass
class Column:
    """One way to do the work. Another MPI may fail without failing the check."""

    name: str
    launcher: Path
    program: Command
    env: dict[str, str]
    required: bool
    algorithm: str = ""  # What RUCT_STATS must show; otherwise the column would mislead.
    microseconds: dict[tuple[str, int], float] = field(default_factory=dict)


def leave_out(report: Report, column: Column, what: str, why: str) -> None:
    if column.required:
        report.fail(f"the timing of {what}", why)
    else:
        report.say(f"{what} is left out: {why}")


def build_for_others(
    report: Report, machine: Machine, others: list[Path], source: Path, flags: Command = ()
) -> list[Column]:
    columns = []
    env = OTHERS_DEFAULTS | machine.foreign_env
    for number, prefix in enumerate(others):
        program = machine.scratch / f"{source.stem}{number}"
        column = Column(prefix.name, prefix / "bin/mpiexec", [program], env, required=False)
        built = report.run([prefix / "bin/mpicc", "-O2", source, "-o", program, *flags], env, 1 / 6)
        if built.problem:
            leave_out(
                report, column, column.name, f"it cannot build {source.name}: {built.problem}"
            )
        else:
            columns.append(column)
    return columns


def print_table(report: Report, rows: list[list[str]]) -> None:
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    for row in rows:
        report.say("  ".join(cell.rjust(width) for cell, width in zip(row, widths, strict=True)))


def speed_over(ours: Column, rivals: list[Column], key: tuple[str, int], form: str) -> str:
    """Our speed over that of the fastest rival."""
    times = [rival.microseconds[key] for rival in rivals if key in rival.microseconds]
    own = ours.microseconds.get(key)
    return form.format(min(times) / own) if times and own else "-"


def gpu_columns(report: Report, machine: Machine, others: list[Path]) -> list[Column]:
    def column(name: str, method: str, setting: str, algorithm: str = "") -> Column:
        env = machine.env | {"RUCT_ALLREDUCE": setting, "RUCT_STATS": "1"}
        program: Command = [machine.programs / "timing", method]
        return Column(name, machine.ructrun, program, env, "nccl" not in name.lower(), algorithm)

    columns = [
        column("auto", "mpi", "auto", "gpu-"),
        column("staging", "staging", "auto"),
        column("NCCL", "nccl", "auto"),
        column("gpu-ring", "mpi", "gpu-ring", "gpu-ring"),
        column("nccl", "mpi", "nccl", "nccl"),
    ]
    if not others:
        return columns
    header = in_toolkit("include/cuda.h")
    libraries = report.run(["ldd", machine.programs / "timing"], machine.env, 1 / 6).output
    driver = re.search(r"libcuda\.so\.1 => (/.*) \(", libraries)
    if not header or not driver:
        report.say("Other MPIs are left out: to build for them needs cuda.h, in CUDA_HOME.")
        return columns
    flags = [f"-I{header.parent}", driver[1], "-ldl"]
    for other in build_for_others(report, machine, others, ROOT / "tests/gpu/timing.c", flags):
        other.program = [*other.program, "mpi"]
        columns.append(other)
    return columns


def measure_gpus(report: Report, column: Column, command: Command, share: float) -> None:
    outcome = report.run(command, column.env, share)
    used = re.findall(r"MPI_Allreduce +((?:gpu-|nccl)\S*)", outcome.output)
    if used:
        report.say(f"RUCT_ALLREDUCE={column.name} used {', '.join(used)}")
    if outcome.problem:
        leave_out(report, column, column.name, outcome.problem)
    elif column.algorithm and not any(name.startswith(column.algorithm) for name in used):
        reason = re.search(r"cannot use.*", outcome.output)
        leave_out(report, column, column.name, reason[0] if reason else "it used another algorithm")
        return
    for size, time in re.findall(r"^(\d+) ([\d.]+)$", outcome.output, re.M):
        column.microseconds["allreduce", int(size)] = float(time)


def time_gpus(report: Report, machine: Machine, others: list[Path], sizes: list[int]) -> None:
    columns = gpu_columns(report, machine, others)
    ours, staging, nccl = columns[:3]
    for done, column in enumerate(columns):
        # Where NCCL works by itself, it must work for us.
        column.required |= column.algorithm == "nccl" and bool(nccl.microseconds)
        command: Command = [column.launcher, "-n", machine.ranks, *column.program, *sizes]
        measure_gpus(report, column, command, share_of_one(len(columns) - done))

    def cell(column: Column, size: int) -> str:
        time = column.microseconds.get(("allreduce", size))
        on_the_bus = 2 * size * (machine.ranks - 1) / machine.ranks
        return f"{time:.1f} ({on_the_bus / time / 1000:.2f})" if time else "-"

    rows = [["bytes", *(column.name for column in columns), "vs staging", "of NCCL"]]
    for size in sizes:
        key = ("allreduce", size)
        ratios = [
            speed_over(ours, [staging], key, "{:.1f}x"),
            speed_over(ours, [nccl], key, "{:.0%}"),
        ]
        rows.append([str(size), *(cell(column, size) for column in columns), *ratios])
    report.say("\nMicroseconds, and GB/s of bus bandwidth. NCCL is called directly; auto, gpu-ring")
    report.say("and nccl are values of RUCT_ALLREDUCE. The ratios are auto's.")
    print_table(report, rows)
    report.say("The aims, from 16 MiB up: 10x staging, and 90% of NCCL.")
    if "Simulated GPU" in machine.info:
        report.say("This driver is the simulated one, so these times say nothing about a GPU.")
    elif machine.gpus == 1:
        report.say("The ranks take turns on one GPU, so these times say little about several.")


def time_host(report: Report, machine: Machine, others: list[Path], sizes: list[int]) -> None:
    ours = Column("ructmpi", machine.ructrun, [machine.build / "bench/mpi_time"], machine.env, True)
    columns = [ours, *build_for_others(report, machine, others, ROOT / "bench/mpi_time.c")]
    rows = [["", "bytes", *(column.name for column in columns), "speed-up"]]
    jobs_left = len(HOST_OPERATIONS) * len(columns)
    for operation, longest in HOST_OPERATIONS.items():
        wanted = sorted({min(size, longest) for size in sizes})
        for column in columns:
            command: Command = [column.launcher, "-n", machine.cores, *column.program, operation]
            outcome = report.run([*command, *wanted], column.env, share_of_one(jobs_left))
            jobs_left -= 1
            if outcome.problem:
                leave_out(report, column, f"{column.name}'s {operation}", outcome.problem)
            for size, time in re.findall(rf"^{operation} (\d+) ([\d.]+)$", outcome.output, re.M):
                column.microseconds[operation, int(size)] = float(time)
        for key in ((operation, size) for size in wanted):
            times = [column.microseconds.get(key) for column in columns]
            cells = [f"{time:.2f}" if time else "-" for time in times]
            rows.append([*map(str, key), *cells, speed_over(ours, columns[1:], key, "{:.2f}x")])
    report.say("Microseconds, from one run each. The speed-up is over the fastest other MPI.")
    print_table(report, rows)
