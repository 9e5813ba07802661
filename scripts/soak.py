#!/usr/bin/env python3
"""Kills jobs and ranks at random moments, and runs long jobs.

It stops at the first hang, wrong result, wrong message, leftover, or memory that grows.
"""

import argparse
import contextlib
import os
import random
import re
import resource
import select
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

PATIENCE = 20  # Seconds, for whatever should take milliseconds.
ENDLESS = 10**15
# In KiB. A rank maps its peers' pools and staging buffers when it first needs them.
GROWTH_MAX = {"private": 4096, "mapped": 65536}

# Ranks, RUCT_SHM, and the share of the collectives. Jobs of two are by far the quickest.
SHAPES = [(2, 1, 0.7), (2, 0, 0.2), (4, 1, 0.07), (3, 0, 0.03)]


class Failure(Exception):
    pass


def processes() -> Iterator[tuple[int, int, int]]:
    """The id, parent and session of each that is not a zombie."""
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError):
            fields = Path(f"/proc/{name}/stat").read_text().rpartition(")")[2].split()
            if fields[0] != "Z":
                yield int(name), int(fields[1]), int(fields[3])


def children(parent: int) -> list[int]:
    return [pid for pid, its_parent, _ in processes() if its_parent == parent]


def shared_memory(folder: Path = Path("/dev/shm")) -> set[str]:
    """System V segments that nobody has attached, and files that this library or UCX might make.

    Other programs may keep files of their own there meanwhile.
    """
    rows = [row.split() for row in Path("/proc/sysvipc/shm").read_text().splitlines()]
    files = {name for name in os.listdir(folder) if re.search("ruct|ucx", name)}
    return {f"segment {row[1]}" for row in rows if row[6] == "0"} | files


@dataclass
class Job:
    process: "subprocess.Popen[str]"
    stdout: str = ""
    stderr: str = ""

    def members(self) -> list[int]:
        return [pid for pid, _, session in processes() if session == self.process.pid]

    def wait_until_ready(self, ranks: int) -> None:
        assert self.process.stdout
        while self.stdout.count("\n") < ranks:
            self.require(select.select([self.process.stdout], [], [], PATIENCE)[0], "a hang")
            text = os.read(self.process.stdout.fileno(), 4096).decode()
            self.require(text, "an end before every rank was ready")
            self.stdout += text

    def finish(self, seconds: float) -> None:
        try:
            rest, self.stderr = self.process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            raise Failure("a hang") from None
        self.stdout += rest

    def require(self, holds: object, fault: str) -> None:
        if not holds:
            status = self.process.returncode
            raise Failure(f"{fault}; exit status {status}\n{self.stdout}{self.stderr}")


@contextlib.contextmanager
def started(build: Path, options: list[str], program: str, *arguments: object) -> Iterator[Job]:
    command = [build / "bin/ructrun", *options, build / "tests/programs" / program, *arguments]
    words = [str(word) for word in command]
    before = shared_memory()
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            words,
            cwd=folder,
            env=os.environ | {"TMPDIR": folder},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as process,
    ):
        job = Job(process)
        try:
            yield job
            deadline = time.monotonic() + PATIENCE
            while left := [*job.members(), *os.listdir(folder), *shared_memory() - before]:
                job.require(time.monotonic() < deadline, f"leftovers: {left}")
                time.sleep(0.005)
        except Failure as failure:
            raise Failure(f"{' '.join(words)}: {failure}") from None
        finally:
            for pid in job.members():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)


def choose_victim(job: Job, kind: str, chance: random.Random) -> int:
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        found = [job.process.pid] if kind == "ructrun" else children(job.process.pid)
        if kind == "rank" and found:
            found = children(found[0])
        if found:
            return chance.choice(found)
    raise Failure(f"no {kind} was started")


def check_report(job: Job, number: int) -> None:
    """One line names the rank, and only a crash may add its backtrace."""
    job.require(job.process.returncode == 128 + number, "a wrong exit status")
    backtrace = r"(ructmpi: rank \d+ on \S+ crashed with SIGSEGV\n(  #.*\n)*)?"
    exit_cause = rf"ructrun: rank \d+ on \S+ was killed by signal {number} .*\n"
    job.require(re.fullmatch(backtrace + exit_cause, job.stderr), "a wrong message")


def count_survivors(job: Job, victim: int) -> int:
    """Every other rank that has returned from MPI_Init must get its error and finalize.

    One that is still in MPI_Init has no error handler yet, so it ends there.
    """
    job.require(re.fullmatch(r"((ready|survived) \d+\n)*", job.stdout), "a wrong output")
    ready = set(re.findall(r"ready (\d+)", job.stdout)) - {str(victim)}
    survived = re.findall(r"survived (\d+)", job.stdout)
    job.require(sorted(survived) == sorted(ready), "a survivor did not finish")
    return len(survived)


@dataclass
class Kill:
    seconds: float | None = None  # From a rank's death to the job's end, without --grace.
    survivors: int = 0


def kill_one(build: Path, seed: int, signals: list[int]) -> Kill:
    chance = random.Random(seed)
    ranks = chance.randint(2, 4)
    kind = chance.choice(["rank"] * 4 + ["ructrun", "supervisor"])
    number = chance.choice(signals) if kind == "rank" else signal.SIGKILL
    grace = chance.random() < 0.3
    options = ["-n", str(ranks), "-x", f"RUCT_SHM={chance.randint(0, 1)}"]
    if grace:  # A survivor leaves UCX running, which a leak checker would report.
        options += ["--grace", str(2 * PATIENCE), "-x", "LSAN_OPTIONS=detect_leaks=0"]
    with started(build, options, "soak", seed, ENDLESS, *["grace"] * grace) as job:
        if grace and chance.random() < 0.7:  # Then all but the victim must survive.
            job.wait_until_ready(ranks)
        # Of the other kills, about half land in the start-up.
        time.sleep(chance.uniform(0, chance.choice([0.02, 0.08])))
        victim = choose_victim(job, kind, chance)
        with os.fdopen(os.pidfd_open(job.process.pid)) as ended:
            killed_at = time.monotonic()
            os.kill(victim, number)
            job.require(
                select.select([ended], [], [], PATIENCE)[0], f"a hang after the {kind}'s death"
            )
            seconds = time.monotonic() - killed_at
        job.finish(PATIENCE)
        job.require("wrong" not in job.stdout, "a wrong result")
        if kind != "rank":
            return Kill()
        check_report(job, int(number))
        if grace:
            return Kill(survivors=count_survivors(job, victim))
        job.require(job.stdout == "", "a wrong output")
        return Kill(seconds=seconds)


def check_survivors(job: Job, status: int) -> int:
    """Each rank has either survived, or been reported as killed. Gives how many survived."""
    job.require(job.process.returncode == status, "a wrong exit status")
    job.require(re.fullmatch(r"(survived \d+ of \d+\n)+", job.stdout), "a wrong output")
    survived = re.findall(r"(\d+) of (\d+)", job.stdout)
    distinct = {rank for rank, _ in survived}
    job.require(len(distinct) == len(survived) == int(survived[0][1]), "a survivor did not finish")
    deaths = r"(ructrun: ranks? .* killed by signal 9 .*\n)+"
    job.require(re.fullmatch(deaths, job.stderr), "a wrong message")
    return len(survived)


def outlive_deaths(build: Path, seed: int, hosts: list[str]) -> int:
    """Runs one job of tests/programs/survival.c, whose ranks kill themselves."""
    chance = random.Random(seed)
    ranks = chance.randint(3, 6)
    work = chance.choice(["stencil", "farm", "allreduce"] * 2 + ["window", "file"])
    ending = chance.choice(["finalize", "save", "shrink"])
    options = ["--with-ft", "ulfm"] if ending == "shrink" else ["--grace", str(2 * PATIENCE)]
    options += ["-n", str(ranks), "-x", "LSAN_OPTIONS=detect_leaks=0"]
    options += ["-x", f"RUCT_SHM={int(chance.random() < 0.8)}"]
    if hosts:
        used = hosts[: chance.randint(2, len(hosts))]
        options += ["--host", ",".join(f"{host}:{-(-ranks // len(used))}" for host in used)]
    with started(build, options, "survival", work, ending, seed) as job:
        job.finish(PATIENCE)
        return check_survivors(job, 0 if ending == "shrink" else 128 + signal.SIGKILL)


def run_collectives(build: Path, seed: int, ranks: int, shm: int, count: int) -> str:
    with started(build, ["-n", str(ranks), "-x", f"RUCT_SHM={shm}"], "soak", seed, count) as job:
        job.finish(PATIENCE + count / 1000)
        job.require(job.process.returncode == 0 and job.stderr == "", "a failed job")
        grown = {kind: growth(job, ranks, kind) for kind in GROWTH_MAX}
        flat = all(grown[kind] <= most for kind, most in GROWTH_MAX.items())
        job.require(flat or is_sanitized(build), "memory has grown")
    return f"{count} collectives, {ranks} ranks, RUCT_SHM={shm}: growth in KiB {grown}"


def growth(job: Job, ranks: int, kind: str) -> int:
    early = dict(re.findall(rf"^early (\d+) {kind} (\d+)", job.stdout, re.M))
    late = dict(re.findall(rf"^late (\d+) {kind} (\d+)", job.stdout, re.M))
    job.require(len(early) == len(late) == ranks, "a rank did not finish")
    return max(int(late[rank]) - int(early[rank]) for rank in late)


def is_sanitized(build: Path) -> bool:
    """A sanitizer holds on to freed memory, and turns a crash into an exit."""
    return bool(re.search(r"^RUCT_SANITIZE:\w+=.", (build / "CMakeCache.txt").read_text(), re.M))


def kill_many(build: Path, seed: int, launches: int) -> None:
    signals: list[int] = [signal.SIGKILL, signal.SIGTERM]
    signals += [] if is_sanitized(build) else [signal.SIGSEGV]
    kills = [kill_one(build, seed + i, signals) for i in range(launches)]
    survivors = sum(kill.survivors for kill in kills)
    print(f"{launches} launches with a kill; under --grace, {survivors} ranks survived", flush=True)
    if times := sorted(1000 * kill.seconds for kill in kills if kill.seconds is not None):
        print(
            f"from a rank's death to the job's end, over {len(times)}: median "
            f"{statistics.median(times):.0f} ms, 99% {times[len(times) * 99 // 100]:.0f} ms, "
            f"longest {times[-1]:.0f} ms"
        )


def soak(build: Path, options: argparse.Namespace) -> None:
    seed = options.seed
    if options.launches:
        kill_many(build, seed, options.launches)
    if options.survivals:
        hosts = options.hosts.split(",") if options.hosts else []
        saved = sum(outlive_deaths(build, seed + i, hosts) for i in range(options.survivals))
        print(f"{options.survivals} jobs lost ranks; all {saved} survivors saved or went on")
    for ranks, shm, share in SHAPES:
        if count := round(options.collectives * share):
            print(run_collectives(build, seed, ranks, shm, count), flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build-dir", type=Path, default=Path(__file__).parent.parent / "build")
    parser.add_argument("--launches", type=int, default=1000)
    parser.add_argument("--survivals", type=int, default=1000, help="jobs that outlive deaths")
    parser.add_argument("--hosts", help="two or more for those jobs, such as n1,n2")
    parser.add_argument("--collectives", type=int, default=10_000_000)
    parser.add_argument("--seed", type=int, default=1, help="of the first launch; each adds 1")
    options = parser.parse_args()
    build = options.build_dir.resolve()
    if not (build / "tests/programs/soak").exists():
        parser.error(f"{build} has no tests/programs/soak; scripts/test builds it")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that its job is ended too.
    try:
        soak(build, options)
    except Failure as failure:
        print(f"soak: {failure}", file=sys.stderr)
        return 1
    print("no hang, no wrong result, no leftover")
    return 0


if __name__ == "__main__":
    sys.exit(main())
