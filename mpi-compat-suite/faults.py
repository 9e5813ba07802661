#!/usr/bin/env python3
"""Prints how jobs that go wrong end, under ructmpi and under Open MPI.

The table here is also the fault test: tests/system/test_faults.py holds ructmpi to each row.
"""

import argparse
import contextlib
import functools
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import run as compat

RANKS = 4
HANG = 6  # Seconds without an end, after which the table calls it a hang.


@dataclass(frozen=True)
class Fault:
    """`name` is PROGRAM.CASE, in faults/PROGRAM.c; faults/fault.h explains the stages."""

    name: str
    says: str  # A pattern that ructmpi's stderr must hold.
    status: int = 1
    stages: Sequence[str] = ("middle",)
    settings: Mapping[str, str] = field(default_factory=dict)
    options: Sequence[str] = ()  # For ructrun.
    prints: str = ""  # A pattern for the whole of stdout.
    transports: Sequence[str] = ("shm", "ucx")  # Or "hosts", which only the tests have.


EVERYWHERE = ("shm", "ucx", "hosts")
RUNNING = ("start", "middle", "end")
SUM = "MPI_Allreduce(count=4, MPI_INT, MPI_SUM)"


def disagreement(
    case: str,
    most: str,
    odd: str,
    where: str = "# on MPI_COMM_WORLD",
    stages: Sequence[str] = ("middle",),
    transports: Sequence[str] = ("shm", "ucx"),
) -> Fault:
    """The report must be the whole of stderr. # is the collective's number, 1 or 12."""
    report = (
        f"ructmpi: ranks disagree in collective {where}\n"
        f"  ranks 0-1,3: {most}\n  rank 2 (HOST): {odd}\n"
    )
    says = re.escape(report).replace("HOST", r"\S+").replace(r"\#", "12?")
    no_data = r"(?s)(?!.*returned with data).*"
    return Fault(
        f"disagree.{case}", rf"\A{says}\Z", 1, stages, prints=no_data, transports=transports
    )


MAX = SUM.replace("SUM", "MAX")
ROOT_0, ROOT_2 = (f"MPI_Bcast(16 bytes, root={root})" for root in (0, 2))
DISAGREEMENTS = [
    disagreement("op", SUM, MAX, stages=RUNNING, transports=EVERYWHERE),
    disagreement("type", SUM, SUM.replace("INT", "FLOAT")),
    disagreement("count", SUM, SUM.replace("4", "5")),
    disagreement("empty", SUM, SUM.replace("4", "0")),
    disagreement("algorithm", SUM, SUM.replace("4", "1048576"), transports=EVERYWHERE),
    disagreement("barrier", SUM, "MPI_Barrier()"),
    disagreement("nobody_sends", ROOT_2, ROOT_0, transports=EVERYWHERE),
    disagreement("two_roots", ROOT_0, ROOT_2, stages=("middle", "end"), transports=EVERYWHERE),
    disagreement("far_ahead", ROOT_0, ROOT_2),
    disagreement("unanswered", "MPI_Finalize()", ROOT_2, stages=("end",)),
    disagreement("finalize", SUM, "MPI_Finalize()", stages=("end",), transports=EVERYWHERE),
    disagreement("latecomer", SUM, MAX, transports=("shm",)),
    disagreement("outside_mpi", SUM, MAX),
    disagreement("making", "MPI_Comm_dup", "MPI_Comm_split", transports=("shm",)),
    disagreement("named", SUM, MAX, "2 on the solver"),
    disagreement("freed", SUM, "freed it", "1 on a communicator from MPI_Comm_dup"),
    disagreement("persistent", SUM, MAX, "1 on a persistent request of MPI_COMM_WORLD"),
    Fault(
        "disagree.long_forgotten",
        "MPI_Finalize finds that on some communicator they made",
        transports=("ucx",),
    ),
    Fault(
        "disagree.op",
        r"\A\Z",
        status=0,
        stages=("start",),
        settings={"RUCT_CHECK": "0"},
        prints=r"(rank \d returned with data\n){4}",
        transports=("shm",),
    ),
]


def stall(case: str, *lines: str, stage: str = "middle", transport: str = "shm") -> Fault:
    """Under RUCT_TIMEOUT. PID stands for a host and a process id."""
    says = r"(.*\n)*".join(re.escape(f"  {line}\n") for line in lines)
    return Fault(
        f"stall.{case}",
        r"\Aructmpi: rank \d timed out after 1 s \(RUCT_TIMEOUT\)\n(.*\n)*"
        + says.replace("PID", r"\(\S+, pid \d+\)"),
        stages=(stage,),
        settings={"RUCT_TIMEOUT": "1"},
        transports=(transport,),
    )


WAITING = f"ranks 0-1,3: waiting in {SUM}, collective 12 on MPI_COMM_WORLD, for rank 2"
PIDS = "  rank 0 PID, rank 1 PID, rank 3 PID"
LAST = "last called MPI_Allreduce(count=1, MPI_INT, MPI_SUM), collective 11 on MPI_COMM_WORLD"
ONE_REPORT = r"\Aructmpi: rank \d has waited for \d s \(RUCT_STALL_SECONDS\); the job goes on\n"
STALLS = [
    stall("absent", WAITING, PIDS, f"rank 2 PID: running; {LAST}", transport="ucx"),
    stall("absent", "rank 2 PID: running; no communication since MPI_Init", stage="start"),
    stall("stopped", WAITING, PIDS, f"rank 2 PID: stopped by a signal; {LAST}"),
    stall("stopped", WAITING, f"rank 2 PID: stopped by a signal; {LAST}", transport="hosts"),
    stall(
        "never_finalizes",
        "ranks 0-1,3: waiting in MPI_Finalize, for rank 2",
        "rank 2 PID: running; last began a send to rank 0 with tag 7",
        stage="end",
    ),
    stall(
        "cycle",
        "rank 0 PID: waiting in MPI_Recv for a message from rank 1 with tag 7 on MPI_COMM_WORLD",
        "rank 1 PID: waiting in MPI_Waitall for a message from rank 2 on MPI_COMM_WORLD"
        " (and 1 other request)",
        "rank 2 PID: waiting in MPI_Ssend for rank 0 to take a message with tag 8"
        " on MPI_COMM_WORLD",
        "rank 3 PID: polling in MPI_Iprobe for a message from any rank on MPI_COMM_WORLD",
        "cycle of waits: rank 0 -> 1 -> 2 -> 0",
        transport="hosts",
    ),
    stall(
        "threads",
        "rank 0 PID: waiting in MPI_Probe for a message from rank 2 with tag 7 on MPI_COMM_WORLD",
    ),
    Fault(
        "stall.slow",
        ONE_REPORT + r"(  .*\n)+\Z",
        status=0,
        settings={"RUCT_STALL_SECONDS": "1"},
        transports=("shm",),
    ),
    Fault(
        "stall.spinning",
        ONE_REPORT + r"  ranks 0-1,3: polling in MPI_Test on MPI_Barrier\(\), .*, for rank 2\n",
        status=0,
        settings={"RUCT_STALL_SECONDS": "1", "RUCT_TIMEOUT": "1"},
        transports=("shm",),
    ),
]


def death(case: str, cause: str, status: int, stages: Sequence[str], *transports: str) -> Fault:
    """Nothing but the rank's own backtrace may come before the one line that names it."""
    backtrace = r"(ructmpi: rank 2 on \S+ crashed .*\n(  #.*\n)+)?"
    says = rf"\A{backtrace}ructrun: rank 2 on [^ :]+{cause}.*\n\Z"
    return Fault(f"die.{case}", says, status, stages, transports=transports or ("shm",))


DEATHS = [
    death("killed", " was killed by signal 9", 137, ("before", *RUNNING, "after"), *EVERYWHERE),
    death("asserts", " was killed by signal 6", 134, ("before", "middle", "after")),
    death("exits", " exited without calling MPI_", 1, ("before", *RUNNING)),
    death("aborts", ": MPI_Abort", 7, RUNNING),
    Fault(
        "die.outlived",
        r"\Aructrun: rank 2 on \S+ was killed by signal 9.*\n\Z",
        137,
        ("start",),
        options=("--grace", "30", "-x", "LSAN_OPTIONS=detect_leaks=0"),  # UCX is left running.
        prints=r"(told\n){3}",
        transports=EVERYWHERE,
    ),
]

TABLE = [*DISAGREEMENTS, *STALLS, *DEATHS]


@dataclass
class Ending:
    status: int | None  # None for a hang.
    seconds: float
    stdout: str
    stderr: str


@functools.cache
def built(compiler: Path, name: str, folder: Path) -> Path:
    source = compat.HERE / "faults" / f"{name}.c"
    return compat.compile_program([str(compiler)], source, folder / name)


def program_words(compiler: Path, folder: Path, fault: Fault, stage: str) -> list[str]:
    name, case = fault.name.split(".")
    return [str(built(compiler, name, folder)), case, stage]


def our_command(build: Path, fault: Fault, stage: str, *options: str) -> list[str]:
    program = program_words(build / "bin/ructcc", build / "compat/faults", fault, stage)
    return [str(build / "bin/ructrun"), "-n", str(RANKS), *options, *fault.options, *program]


def peer_command(build: Path, fault: Fault, stage: str) -> list[str]:
    folder = build / "compat/peer/faults"
    program = program_words(Path(compat.PEER_COMPILER), folder, fault, stage)
    return [*compat.PEER_LAUNCHER, "-n", str(RANKS), *program]


def end_session(leader: int) -> None:
    """Open MPI gives each rank a process group, so only the session holds the whole job."""
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            if os.getsid(int(name)) == leader:
                os.kill(int(name), signal.SIGKILL)


def watch(command: Sequence[str], settings: Mapping[str, str]) -> Ending:
    env = {k: v for k, v in os.environ.items() if not k.startswith(("RUCT_", "UCX_", "OMPI_"))}
    began = time.monotonic()
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
        subprocess.Popen(
            command,
            env={**env, **settings, "TMPDIR": scratch},
            cwd=scratch,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            start_new_session=True,
        ) as job,
    ):
        try:
            stdout, stderr = job.communicate(timeout=HANG)
        except subprocess.TimeoutExpired:
            end_session(job.pid)
            return Ending(None, HANG, *job.communicate())
    return Ending(job.returncode, time.monotonic() - began, stdout, stderr)


def summary(ending: Ending) -> str:
    how = "hang" if ending.status is None else f"exit {ending.status} in {ending.seconds:.1f} s"
    lines = len(re.findall(r"^.*\w", ending.stderr, re.M))
    return f"{how}, {f'{lines} line' + 's' * (lines > 1) if lines else 'no message'}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", metavar="WORD", help="only faults with it in the name")
    parser.add_argument("--build-dir", type=Path, default=compat.HERE.parent / "build")
    parser.add_argument("--messages", action="store_true", help="show what each job printed")
    args = parser.parse_args()
    build = args.build_dir.resolve()
    chosen = [fault for fault in TABLE if any(word in fault.name for word in args.words or [""])]
    if not chosen:
        parser.error(f"no such fault; there are: {', '.join(fault.name for fault in TABLE)}")
    if not (build / "bin/ructcc").exists():
        parser.error(f"{args.build_dir} holds no built ructmpi; run scripts/quickstart")
    if not compat.peer_is_installed():
        parser.error("Open MPI is missing; install openmpi-bin and libopenmpi-dev")

    row = "{:34}{:8}{:32}{}".format
    print(row("FAULT", "STAGE", "RUCTMPI", "OPEN MPI"))
    for fault in chosen:
        label = " ".join([fault.name, *map("=".join, fault.settings.items())])
        for stage in fault.stages:
            ours = watch(our_command(build, fault, stage), fault.settings)
            theirs = watch(peer_command(build, fault, stage), compat.PEER_SETTINGS)
            print(row(label, stage, summary(ours), summary(theirs)), flush=True)
            if args.messages:
                print(ours.stderr, theirs.stderr, sep="", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
