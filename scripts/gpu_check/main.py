"""Tests and times the GPU path on this machine's CUDA driver, and writes one report.

It runs the GPU's tests, then some of them under compute-sanitizer. It times MPI_Allreduce on
device memory beside host staging and NCCL, with a rank for each GPU, and then the host's
collectives with a rank for each core. It goes on after a failure, needs no network, and ends
within eight minutes.

With --pack, it instead makes an archive that does the same on a machine without ructmpi, UCX,
hwloc or Python. Unpack that anywhere, and run ructmpi-gpu-check/gpu-check.
"""

import argparse
import contextlib
import re
import signal
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "bench"))

import archive
import correctness
import machine
import timings
from report import Report

# When each stage must have ended, in seconds from the start. One that is quick leaves its time to
# the next.
MACHINE_BY = 30
TESTS_BY = 230
SANITIZER_BY = 300
GPU_TIMES_BY = 390
HOST_TIMES_BY = 460


def sizes(text: str) -> list[int]:
    if not re.fullmatch(r"[1-9][0-9]*( +[1-9][0-9]*)*", text):
        raise argparse.ArgumentTypeError("it takes numbers of bytes")
    numbers = [int(word) for word in text.split()]
    if any(number % 4 or number >= 1 << 33 for number in numbers):
        raise argparse.ArgumentTypeError("each is a multiple of 4 bytes, and under 8 GiB")
    return numbers


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="gpu-check", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add(
        "build",
        nargs="?",
        type=Path,
        default=machine.ROOT / "build",
        metavar="BUILD_TREE",
        help="one that was built with nvcc and the tests; default: build",
    )
    add("--pack", action="store_true", help="make the archive, and run nothing")
    add(
        "--output",
        type=Path,
        metavar="FILE",
        help=f"default: gpu-check-report.txt, or {archive.NAME}.tar.gz",
    )
    add(
        "--mpi",
        type=Path,
        action="append",
        default=[],
        metavar="PREFIX",
        help="another MPI to time: the folder of its bin/mpicc and bin/mpiexec; may be repeated",
    )
    add("--no-tests", action="store_true", help="only time")
    add("--only", default="", metavar="WORDS", help="run only these tests, as with pytest -k")
    add("--sizes", type=sizes, metavar='"BYTES ..."', help="the sizes to time")
    args = parser.parse_args()
    args.build = args.build.resolve()
    if not all((args.build / file).exists() for file in archive.SIGNS_OF_A_FULL_BUILD):
        parser.error(
            f"{args.build} was not built with nvcc and the tests; "
            "put nvcc on PATH and run scripts/test"
        )
    for prefix in args.mpi:
        if not (prefix / "bin/mpicc").exists() or not (prefix / "bin/mpiexec").exists():
            parser.error(f"{prefix} holds no bin/mpicc and bin/mpiexec")
    return args


def check(args: argparse.Namespace, report: Report, scratch: Path) -> None:
    here = machine.Machine(args.build, scratch)
    with report.stage("This machine", MACHINE_BY):
        here.survey(report)
    if here.gpus > 0 and not args.no_tests:
        with report.stage("Tests", TESTS_BY):
            correctness.run_tests(report, here, args.only)
        with report.stage("compute-sanitizer", SANITIZER_BY):
            correctness.run_sanitizer(report, here)
    others = machine.other_mpis(args.mpi)
    if here.gpus > 0:
        with report.stage(f"MPI_SUM of floats on GPUs, {here.ranks} ranks", GPU_TIMES_BY):
            timings.time_gpus(report, here, others, args.sizes or timings.GPU_SIZES)
    with report.stage(f"The host's collectives, {here.cores} ranks", HOST_TIMES_BY):
        timings.time_host(report, here, others, args.sizes or timings.HOST_SIZES)


def main() -> int:
    args = parse_arguments()
    try:
        if args.pack:
            archive.pack(args.build, args.output or Path(f"{archive.NAME}.tar.gz"))
            return 0
        report = Report(args.output or Path("gpu-check-report.txt"))
    except (OSError, archive.CannotPack) as error:
        sys.exit(f"gpu-check: {error}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        contextlib.suppress(KeyboardInterrupt),
        report,
        tempfile.TemporaryDirectory() as scratch,
    ):
        check(args, report, Path(scratch))
    return 1 if report.failures else 0


if __name__ == "__main__":
    sys.exit(main())
