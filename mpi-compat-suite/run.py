#!/usr/bin/env python3
"""Runs each program of the suite under ructmpi and under Open MPI, and compares the outcomes."""

import argparse
import difflib
import functools
import hashlib
import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

import call_recorder

HERE = Path(__file__).resolve().parent
RANKS = (1, 2, 3, 5, 8)
RECORDED_RANKS = (1, 3)  # Enough for every function to be called.
SECONDS = 120
C_FLAGS = ["-std=c11", "-D_GNU_SOURCE", "-O1", "-g", "-Wall", "-Wextra", "-pthread", f"-I{HERE}"]
# mpif.h has no interfaces, so gfortran sees buffers of different types as a mistake.
FORTRAN_FLAGS = ["-g", "-w", "-fallow-argument-mismatch"]
FORTRAN_WRAPPERS = {"ructcc": "ructfort", "mpicc": "mpifort"}

# Objects from these are relinked for ructmpi's other ABIs. What an ABI changes does not depend on
# the number of ranks, so they run at fewer.
ABI_COMPILERS = {"openmpi": "mpicc.openmpi", "mpich": "mpicc.mpich"}
ABI_RANKS = (1, 3)

PEER_COMPILER = ABI_COMPILERS["openmpi"]
PEER_LAUNCHER = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
# One host and few cores. Naming the components spares Open MPI the probing of all the others.
PEER_SETTINGS = {
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_coll": "basic,libnbc,self,tuned",
    "OMPI_MCA_osc": "sm,pt2pt",
    # With it, what Open MPI leaves in a file with gaps differs from run to run.
    "OMPI_MCA_fbtl_posix_write_datasieving": "0",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_plm": "isolated",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "HWLOC_COMPONENTS": "-gl,-opencl,-pci",
}


class Failure(Exception):
    """A program did not build, or did not behave as it must."""


@dataclass
class Outcome:
    status: int
    lines: list[str]
    notes: list[str]
    stderr: str


def programs() -> list[Path]:
    return sorted([*HERE.glob("programs/*.c"), *HERE.glob("programs/*.F90")])


def peer_is_installed() -> bool:
    return bool(shutil.which(PEER_COMPILER) and shutil.which(PEER_LAUNCHER[0]))


@functools.cache
def peer_version() -> str:
    return subprocess.check_output(
        [PEER_COMPILER, "--showme:version"], stderr=subprocess.STDOUT, text=True
    )


def wrapper_for(source: Path, wrapper: str | Path) -> str:
    """The wrapper for the program's language, given that for C."""
    path = Path(wrapper)
    return str(path.with_stem(FORTRAN_WRAPPERS[path.stem]) if source.suffix == ".F90" else path)


def compile_program(command: list[str], source: Path, output: Path) -> Path:
    output.parent.mkdir(parents=True, exist_ok=True)
    draft = output.with_name(f"{output.name}.{os.getpid()}")  # Another process may be using it.
    with tempfile.TemporaryDirectory() as modules:
        is_fortran = Path(command[0]).stem in FORTRAN_WRAPPERS.values()
        flags = [*FORTRAN_FLAGS, f"-J{modules}"] if is_fortran else C_FLAGS
        command = [*command, *flags, str(source), "-o", str(draft), "-lm"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise Failure(f"{command[0]} could not build {source.name}:\n{done.stderr}")
    return draft.replace(output)


def launch(launcher: list[str], ranks: int, program: Path, settings: dict[str, str]) -> Outcome:
    env = {k: v for k, v in os.environ.items() if not k.startswith(("RUCT_", "UCX_", "OMPI_"))}
    # Each job has its own TMPDIR: two of Open MPI's that share one can remove each other's files.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        log = Path(scratch, "log")
        log.touch()
        done = subprocess.run(
            ["timeout", "-k", "5", str(SECONDS), *launcher, "-n", str(ranks), str(program)],
            env=env | settings | {"COMPAT_LOG": str(log), "TMPDIR": scratch},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        return outcome_of(done, log)


def outcome_of(done: subprocess.CompletedProcess[str], log: Path) -> Outcome:
    logged = log.read_text(errors="replace").splitlines()
    notes = [line.removeprefix("note: ") for line in logged if line.startswith("note: ")]
    said = [line for line in logged if not line.startswith("note: ")]
    said.sort(key=lambda line: line.partition(":")[0])
    return Outcome(done.returncode, said + sorted(done.stdout.splitlines()), notes, done.stderr)


def require_status(outcome: Outcome, source: Path, job: str) -> None:
    stated = re.search(r"Exit status: (\d+)", source.read_text())
    wanted = int(stated[1]) if stated else 0
    if outcome.status != wanted:
        why = f" (it ran for over {SECONDS} s)" if outcome.status == 124 else ""
        raise Failure(f"{job}: exit status {outcome.status}{why}, not {wanted}\n{outcome.stderr}")


def require_same(wanted: Outcome, got: Outcome, source: Path, job: str) -> None:
    require_status(got, source, job)
    if got.lines != wanted.lines:
        diff = difflib.unified_diff(wanted.lines, got.lines, "Open MPI", job, n=1, lineterm="")
        raise Failure("\n".join(list(diff)[:60]))


class Suite:
    """Builds into `build`. Open MPI's outcomes go to `peer_cache`, which trees may share."""

    def __init__(self, build: Path, peer_cache: Path | None = None) -> None:
        self.build = build
        self.peer_cache = peer_cache or build / "compat/peer"
        self.built: dict[Path, Path] = {}

    def our_program(self, source: Path) -> Path:
        if source not in self.built:
            command = [wrapper_for(source, self.build / "bin/ructcc"), "-Werror"]
            self.built[source] = compile_program(
                command, source, self.build / "compat" / source.stem
            )
        return self.built[source]

    def foreign_object(self, source: Path, abi: str) -> Path:
        inputs = [source, *sorted([*HERE.glob("**/*.h"), *HERE.glob("**/*.inc")])]
        recipe = repr((peer_version(), PEER_SETTINGS, [path.read_text() for path in inputs]))
        key = hashlib.sha256(recipe.encode()).hexdigest()[:16]
        made = self.peer_cache / f"{source.stem}-{key}" / f"{abi}.o"
        command = [wrapper_for(source, ABI_COMPILERS[abi]), "-c"]
        return made if made.exists() else compile_program(command, source, made)

    def peer_program(self, source: Path) -> Path:
        made = self.foreign_object(source, "openmpi")
        program = made.with_name(source.stem)
        command = [wrapper_for(source, PEER_COMPILER)]
        return program if program.exists() else compile_program(command, made, program)

    def compare_relinked(self, source: Path, abi: str, rank_counts: Sequence[int]) -> None:
        """The same comparison, for the object that another MPI's compiler makes."""
        ours = compile_program(
            [wrapper_for(source, self.build / "bin/ructcc"), f"--abi={abi}"],
            self.foreign_object(source, abi),
            self.build / "compat" / abi / source.stem,
        )
        for ranks in rank_counts:
            wanted = self.peer_outcome(source, self.peer_program(source), ranks)
            got = launch([str(self.build / "bin/ructrun")], ranks, ours, {})
            require_same(wanted, got, source, f"ructmpi with --abi={abi}, {ranks} ranks")

    def compare_launched(self, source: Path, launcher: list[str], ranks: int) -> None:
        self.compare_across_hosts(
            source, launch(launcher, ranks, self.our_program(source), {}), ranks
        )

    def compare_across_hosts(self, source: Path, got: Outcome, ranks: int) -> None:
        """Open MPI ran on one host, so "this host" is not compared."""
        wanted = self.peer_outcome(source, self.peer_program(source), ranks)
        for outcome in (wanted, got):
            outcome.lines = [line for line in outcome.lines if ": this host" not in line]
        require_same(wanted, got, source, f"ructmpi across hosts, {ranks} ranks")

    def peer_outcome(self, source: Path, program: Path, ranks: int) -> Outcome:
        kept = program.with_name(f"{ranks}.json")
        if kept.exists():
            return Outcome(**json.loads(kept.read_text()))
        outcome = launch(PEER_LAUNCHER, ranks, program, PEER_SETTINGS)
        require_status(outcome, source, f"Open MPI, {ranks} ranks")
        kept.write_text(json.dumps(asdict(outcome)))
        return outcome

    def compare(self, source: Path, rank_counts: Sequence[int] = RANKS) -> list[str]:
        """Gives the program's notes on what it checked by itself, or raises Failure."""
        launcher = [str(self.build / "bin/ructrun")]

        def compare_at(ranks: int) -> list[str]:
            wanted = self.peer_outcome(source, theirs, ranks)
            notes = []
            for shm in "10":
                job = f"ructmpi, {ranks} ranks, RUCT_SHM={shm}"
                got = launch(launcher, ranks, ours, {"RUCT_SHM": shm})
                require_same(wanted, got, source, job)
                notes += got.notes
            return notes

        with ThreadPoolExecutor(2) as pool:
            building = pool.submit(self.our_program, source)
            theirs, ours = self.peer_program(source), building.result()
            notes = [note for found in pool.map(compare_at, rank_counts) for note in found]
        return list(dict.fromkeys(notes))

    def supported(self) -> set[str]:
        """The standard's functions that ructinfo lists as supported."""
        report = subprocess.check_output([self.build / "bin/ructinfo"], text=True)
        names = set(re.findall(r"\bMPI_[A-Z][a-z]\w*", report.partition("Supported functions")[2]))
        if "MPI_Init" not in names:
            raise Failure(f"ructinfo lists no supported functions:\n{report}")
        return names

    def uncalled(self, sources: Sequence[Path]) -> list[str]:
        """Runs the programs, and gives the supported functions that none called with success."""
        supported = self.supported()
        compiler = str(self.build / "bin/ructcc")
        header = subprocess.check_output(
            [compiler, "-E", "-P", "-xc", "-"], input="#include <mpi.h>", text=True
        )
        with tempfile.TemporaryDirectory() as scratch:
            code, log = Path(scratch, "recorder.c"), Path(scratch, "calls")
            code.write_text(call_recorder.source(header, supported, log))
            log.touch()
            library = compile_program([compiler, "-shared", "-fPIC"], code, code.with_suffix(".so"))
            launcher = [str(self.build / "bin/ructrun"), "-x", f"LD_PRELOAD={library}"]
            launcher += ["-x", "ASAN_OPTIONS=verify_asan_link_order=0"]
            for source, ranks in itertools.product(sources, RECORDED_RANKS):
                outcome = launch(launcher, ranks, self.our_program(source), {})
                require_status(outcome, source, f"{source.stem} with its calls recorded")
            return sorted(supported - set(log.read_text().split()))


def main() -> int:
    known = {source.stem: source for source in programs()}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="PROGRAM", help="default: all")
    parser.add_argument("--build-dir", type=Path, default=HERE.parent / "build")
    parser.add_argument("--ranks", type=int, nargs="+")
    parser.add_argument("--uncalled", action="store_true", help="list what no program calls")
    args = parser.parse_args()
    if unknown := [name for name in args.names if name not in known]:
        parser.error(f"no program is named {unknown[0]}; there are: {', '.join(known)}")
    if not (args.build_dir / "bin/ructcc").exists():
        parser.error(f"{args.build_dir} holds no built ructmpi; run scripts/quickstart")
    if not peer_is_installed():
        parser.error("Open MPI is missing; install openmpi-bin and libopenmpi-dev")

    suite = Suite(args.build_dir.resolve())
    if args.uncalled:
        missing = suite.uncalled(programs())
        print("\n".join(missing) or "Every supported function is called.")
        return int(bool(missing))

    abis = [abi for abi, compiler in ABI_COMPILERS.items() if shutil.which(compiler)]
    for abi in ABI_COMPILERS.keys() - abis:
        print(f"skipped: --abi={abi}, since {ABI_COMPILERS[abi]} is not installed")

    names, failed = args.names or list(known), 0
    for name in names:
        try:
            notes = suite.compare(known[name], args.ranks or RANKS)
            for abi in abis:
                suite.compare_relinked(known[name], abi, args.ranks or ABI_RANKS)
            print(
                f"ok    {name}", *(f"      self-checked: {n}" for n in notes), sep="\n", flush=True
            )
        except Failure as failure:
            print(f"FAIL  {name}\n{failure}", flush=True)
            failed += 1
    print(f"{len(names) - failed} passed, {failed} failed")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
