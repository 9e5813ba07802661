"""An aarch64 build under QEMU. tests/arm/run starts these."""

import os
import re
from pathlib import Path

import pytest
import run as compat

SYSROOT = Path(os.environ.get("QEMU_LD_PREFIX", "/"))
COMPILER = ["aarch64-linux-gnu-gcc", f"--sysroot={SYSROOT}"]
CORE = ["allreduce", "collectives", "point_to_point", "datatypes", "windows", "files"]
# As on Grace. QEMU does not map the whole of the loader's last page, in which the loader would put
# thread-local storage that fits.
LARGE_PAGES = {"QEMU_PAGESIZE": "65536", "GLIBC_TUNABLES": "glibc.rtld.optional_static_tls=65536"}


@pytest.fixture(autouse=True)
def cross_compiler(monkeypatch):
    monkeypatch.setenv("RUCTMPI_CC", " ".join(COMPILER))


@pytest.fixture(scope="module")
def suite(build):
    return compat.Suite(build, compat.HERE.parent / ".pytest_cache/compat-peer")


@pytest.mark.parametrize(
    "settings", [{}, {"RUCT_SHM": "0"}, LARGE_PAGES], ids=["shm", "ucx", "64k-pages"]
)
@pytest.mark.parametrize("name", CORE)
def test_a_program_behaves_as_under_open_mpi_on_this_machine(suite, build, name, settings):
    source = compat.HERE / f"programs/{name}.c"
    wanted = suite.peer_outcome(source, suite.peer_program(source), 3)
    got = compat.launch([str(build / "bin/ructrun")], 3, suite.our_program(source), settings)
    compat.require_same(wanted, got, source, "ructmpi on aarch64")


def test_a_binary_whose_rpath_leads_to_open_mpi_runs_on_ructmpi(run, ructrun, tmp_path):
    theirs = SYSROOT / "usr/lib/aarch64-linux-gnu"
    text = """#include <mpi.h>
        #include <stdio.h>
        int main(void) {
            char version[MPI_MAX_LIBRARY_VERSION_STRING];
            int length, sum = 1;
            MPI_Init(0, 0);
            MPI_Get_library_version(version, &length);
            MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
            printf("%.7s %d\\n", version, sum);
            return MPI_Finalize();
        }"""
    includes = run([compat.PEER_COMPILER, "--showme:compile"]).stdout.split()
    linking = [f"-Wl,--disable-new-dtags,-rpath,{theirs}", "-l:libmpi.so.40"]
    made = run([*COMPILER, *includes, "-xc", "-", *linking, "-o", tmp_path / "app"], input=text)
    assert made.returncode == 0, made.stderr
    job = ructrun(3, tmp_path / "app")
    assert (job.returncode, job.stdout, job.stderr) == (0, "ructmpi 3\n" * 3, "")


def functions_of(run, build, source):
    """The instructions of each function in a source file's object."""
    (compiled,) = build.rglob(f"{source}.o")
    listing = run(["aarch64-linux-gnu-objdump", "-d", "--no-show-raw-insn", compiled]).stdout
    return dict(re.findall(r"^\w+ <(\w+)>:\n((?:.+\n)+)", listing, re.M))


def test_the_kernels_of_reductions_use_vector_registers(run, build):
    kernels = functions_of(run, build, "set_portable.c")
    scalar = {name for name, code in kernels.items() if not re.search(r"\bv\d+\.\d+[bhsd]", code)}
    # NEON has no 64-bit multiply, and the complex sums may only call the real ones.
    assert len(kernels) > 50
    assert {name for name in scalar if not name.startswith("sum_complex")} <= {"prod_u64"}


def test_copies_move_whole_vector_registers(run, build):
    assert re.search(r"\bstp\tq\d+, q\d+", "".join(functions_of(run, build, "copy.c").values()))
