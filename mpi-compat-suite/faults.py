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


DISAGREEMENTS = [
    Fault("disagree.op", "ranks disagree"),
]

TABLE = [*DISAGREEMENTS]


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
        for stage in fault.stages:
            ours = watch(our_command(build, fault, stage), fault.settings)
            theirs = watch(peer_command(build, fault, stage), compat.PEER_SETTINGS)
            print(row(fault.name, stage, summary(ours), summary(theirs)), flush=True)
            if args.messages:
                print(ours.stderr, theirs.stderr, sep="", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
