"""Fortran's corners. mpi-compat-suite/programs/fortran.F90 has the everyday calls."""

import re
import shutil
import sys
from pathlib import Path

import foreign
import pytest
from foreign import succeed

ROOT = Path(__file__).resolve().parents[2]
SOURCES = ROOT / "tests/programs/fortran"
LIBRARIES = {
    "standard": "libructmpi_fortran.so.1",
    "openmpi": "libructmpi_openmpi_fortran.so.1",
    "mpich": "libructmpi_mpich_fortran.so.1",
}
REAL_NAMES = "libmpi_mpifh", "libmpi_usempi_ignore_tkr", "libmpi_usempif08", "libmpi*fort"

pytestmark = pytest.mark.skipif(not shutil.which("gfortran"), reason="gfortran is not installed")


@pytest.fixture(scope="module")
def make(run, build, sanitizers, tmp_path_factory):
    """make("mpich4", "sections.f90") builds a program for that MPI, or for "ours"."""

    def compile_for(name, *sources, flags=()):
        command, libraries = [build / "bin/ructfort"], []
        if name != "ours":
            if sanitizers:
                pytest.skip("a sanitized library runs only in a sanitized program")
            command, libraries = ["gfortran"], real_libraries(name)
            include = foreign.find(name).header.parent
            command += [f"-I{include}", f"-Wl,-rpath,{libraries[0].parent}"]
            libraries += [foreign.find(name).library, "-Wl,--allow-shlib-undefined"]
        folder = tmp_path_factory.mktemp("fortran")
        files = [SOURCES / source for source in sources]
        quiet = ["-w", "-fallow-argument-mismatch"]
        succeed(run([*command, *quiet, *flags, *files, *libraries, "-o", "app"], cwd=folder))
        return folder / "app"

    return compile_for


def real_libraries(name):
    folder = foreign.find(name).library.parent
    patterns = REAL_NAMES[:3] if foreign.ABIS[name] == "openmpi" else REAL_NAMES[3:]
    return [next(folder.glob(f"{pattern}.so")) for pattern in patterns]


def exports(run, *libraries):
    """Maps each name to its size if it is a variable, and else to None."""
    table = succeed(run(["nm", "-DSP", "--defined-only", *libraries]))
    rows = [[*row.split(), "0"] for row in table.splitlines() if " " in row]
    return {row[0]: int(row[3], 16) if row[1] in "BDR" else None for row in rows}


@pytest.mark.parametrize("name", ["ours", "mpich4"])
def test_array_sections_with_gaps_work_in_every_kind_of_call(make, ructrun, tmp_path, name):
    assert succeed(ructrun(3, make(name, "sections.f90"), cwd=tmp_path)) == "ok\n"


@pytest.mark.parametrize("name", ["ours", "openmpi4", "openmpi5", "mpich4", "mpich5"])
def test_c_and_fortran_share_handles_statuses_and_attributes(make, ructrun, build, tmp_path, name):
    """Without PIE, a program has its own addresses for the library's procedures."""
    program = make(name, "mixed.f", "mixed.c", flags=["-fno-pie", "-no-pie"])
    assert succeed(ructrun(2, *foreign.watch(tmp_path), program, cwd=tmp_path)) == "ok\n"
    abi = foreign.ABIS.get(name, "standard")
    assert foreign.loaded(tmp_path) == {build / "lib" / x[abi] for x in (LIBRARIES, foreign.OURS)}


def test_a_section_with_gaps_in_device_memory_is_refused_by_name(make, ructrun, build):
    driver = build / "tests/cuda_sim/libcuda.so.1"
    if not driver.exists():
        pytest.skip("the GPU's tests were not built: they need cuda.h")
    flags = ["-Wl,--no-as-needed", driver, f"-Wl,-rpath,{driver.parent}"]
    done = ructrun(1, make("ours", "device.f90", flags=flags))
    says = "MPI_Bcast: buffer is an array section with gaps in device memory"
    assert done.returncode != 0 and says in done.stderr, done.stderr


def test_mpif_h_has_the_bound_markers(make, ructrun):
    assert succeed(ructrun(1, make("ours", "bounds.f"))) == " 8 2 4 6\n"


@pytest.mark.parametrize("name", ["mpich4", "mpich5"])
def test_mpichs_count_of_a_partition_is_an_integer(make, ructrun, name):
    assert succeed(ructrun(1, make(name, "partitions.f"))) == " 1 2 3 4\n"


@pytest.mark.parametrize("name", ["ours", "openmpi4", "mpich4"])
def test_plugins_that_cannot_see_each_other_share_the_sentinels(make, ructrun, name):
    plugins = [make(name, "plugin.f90", flags=["-shared", "-fPIC"]) for _ in range(2)]
    host = make(name, "plugin_host.c", flags=["-Wl,--as-needed"])
    assert succeed(ructrun(2, host, *plugins)) == "2\n" * 4


def test_plugins_share_the_sentinels_of_a_local_library_in_open_mpis_abi(make, ructrun):
    plugins = [make("openmpi4", "plugin.f90", flags=["-shared", "-fPIC"]) for _ in range(2)]
    script = """import ctypes, sys
mpi = ctypes.CDLL("libmpi.so.40")
mpi.MPI_Init(None, None)
for name in sys.argv[1:]:
    print(ctypes.CDLL(name).count_ranks())
mpi.MPI_Finalize()"""
    assert succeed(ructrun(2, sys.executable, "-c", script, *plugins)).split() == ["2"] * 4


def test_a_session_may_follow_mpi_finalize(make, ructrun):
    assert succeed(ructrun(2, make("ours", "late_session.f90"))) == "ok\n" * 2


@pytest.fixture(scope="module")
def endings(make):
    return make("ours", "endings.f90")


@pytest.mark.parametrize(
    ("how", "says"),
    [
        ("abort", "rank 1 .*MPI_Abort"),
        ("in_print", "rank 1 .*MPI_Send: dest"),
        ("spawn", "app calls MPI_Comm_spawn, which ructmpi does not support"),
        ("gaps", "MPI_Win_create: base is an array section with gaps"),
    ],
)
def test_a_failure_names_the_call_and_loses_no_output(endings, ructrun, tmp_path, how, says):
    """gfortran buffers its standard output only if that is a file."""
    done = ructrun(2, "sh", "-c", f'exec "$0" {how} >>printed', endings, cwd=tmp_path)
    assert done.returncode != 0 and re.search(says, done.stderr), done.stderr
    lines = (tmp_path / "printed").read_text().splitlines()
    assert sorted(lines) == ["printed by 0", "printed by 1"]
    if how != "in_print":  # There, the run-time library is in the middle of a statement.
        assert (tmp_path / "written1").read_text() == "a result\n"


@pytest.mark.parametrize("abi", ["openmpi", "mpich"])
def test_an_object_that_is_linked_for_the_wrong_abi_names_the_flag(
    run, build, unsanitized, tmp_path, abi
):
    foreign.need(f"mpifort.{abi}")
    (tmp_path / "a.f90").write_text("use mpi\ncall MPI_Init(i)\ncall MPI_Finalize(i)\nend\n")
    succeed(run([f"mpifort.{abi}", "-c", "a.f90"], cwd=tmp_path))
    succeed(run([build / "bin/ructfort", "a.o"], cwd=tmp_path))
    done = run([tmp_path / "a.out"])
    assert done.returncode != 0 and f"link it with ructfort --abi={abi}" in done.stderr


# What the real libraries export although no program imports it.
INTERNAL = re.compile(
    r"""^(__I_MPI_ | __bss | _e(nd|data)$ | _init$ | _fini$ | MPIR_[CF]_ | MPI_F_(ARGV|ERRC))
    | ^(mpirinit | p?ompi_buffer_detach_f08 | ompi_intercept) | _dummy | _proxy | \._$ | c_interface
    | _assi?gn_ | _(c2f|f2c|c2f08|f082c)_?$ | (?i:_toint)
    | ineighbor_alltoallv_init  # A misspelt name.
    | (MOD|mp)_.*stream  # The type of MPICH's streams, whose functions are not supported.""",
    re.X,
)


@pytest.mark.parametrize("name", ["openmpi4", "openmpi5", "mpich4", "mpich5", "intel"])
def test_whatever_a_program_can_import_from_the_real_libraries_is_there_at_its_size(
    run, build, unsanitized, name
):
    abi = foreign.ABIS[name]
    ours = exports(run, build / "lib" / LIBRARIES[abi], build / "lib" / foreign.OURS[abi])
    real = exports(run, *real_libraries(name))
    wanted = {k: size for k, size in real.items() if not INTERNAL.search(k)}
    assert len(wanted) > 3000
    assert {key: size for key, size in wanted.items() if ours.get(key, "missing") != size} == {}


def parameters(*headers):
    text = "".join(header.read_text() for header in headers).upper()
    found = re.findall(r"^ +PARAMETER *\((MPI_\w+) *= *\(?(-?\d+)(-1)?\)?\)", text, re.M)
    return {name: int(value) + int(less or 0) for name, value, less in found}


@pytest.mark.parametrize("name", ["openmpi4", "openmpi5", "mpich4", "mpich5"])
def test_the_handles_of_mpi_f08_have_the_real_numbers(run, build, unsanitized, name):
    """Constants that are not handles are C's, which test_other_abis.py compares."""
    mpi = foreign.find(name)
    real = parameters(*mpi.header.parent.glob("mpif*.h"))
    module = "mpi_f08_types" if mpi.abi == "openmpi" else "mpi_f08_compile_constants"
    show = f"""import ctypes, sys
library = ctypes.CDLL(sys.argv[1])
for name in sys.argv[2:]:
    if hasattr(library, symbol := f"__{module}_MOD_{{name.lower()}}"):
        print(name, ctypes.c_int.in_dll(library, symbol).value)"""
    rows = succeed(run([sys.executable, "-c", show, build / "lib" / LIBRARIES[mpi.abi], *real]))
    ours = {key: int(value) for key, value in map(str.split, rows.splitlines())}
    # A type that the MPI was built without is its null handle.
    real = {k: v for k, v in real.items() if v != real["MPI_DATATYPE_NULL"] or "_NULL" in k}
    common = ours.keys() & real.keys()
    assert len(common) > 90
    assert {key: ours[key] for key in common} == {key: real[key] for key in common}


def test_mpif_h_has_the_constants_of_mpi_h(build):
    released = (ROOT / "tests/released/constants.txt").read_text().splitlines()
    in_c = {key: int(value) for key, value in map(str.split, released)}
    header = build / "include/mpif.h"
    ours = parameters(header)
    common = ours.keys() & in_c.keys()
    assert len(common) > 250
    assert {key: ours[key] + key.startswith("MPI_MAX_") for key in common} == {
        key: in_c[key] for key in common
    }
    assert max(map(len, header.read_text().splitlines())) <= 72


def test_every_procedure_of_the_modules_is_in_the_library(run, build):
    text = (build / "share/ructmpi/mpi_modules.F90").read_text()
    text = re.sub(r"(?s)abstract interface.*?end interface", "", text)
    declared = {f"{name.lower()}_" for name in re.findall(r"(?:subroutine|function) (\w+)\(", text)}
    assert len(declared) > 1900
    assert declared - exports(run, build / "lib" / LIBRARIES["standard"]).keys() == set()


def test_an_old_flang_makes_the_module_mpi_and_uses_the_same_library(
    run, ructrun, build, unsanitized, tmp_path
):
    flang = "flang-new-16"
    foreign.need(flang)
    (tmp_path / "a.f90").write_text("""use mpi
        integer :: e, sum
        call MPI_Init(ierror=e)
        sum = 21
        call MPI_Allreduce(MPI_IN_PLACE, sum, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, e)
        call MPI_Comm_rank(MPI_COMM_WORLD, me, e)
        if (me == 0) print '(i0)', sum
        if (me == 0) call MPI_Abort(MPI_COMM_WORLD, 7, e)
        call MPI_Barrier(MPI_COMM_WORLD, e)
        end
    """)
    succeed(run([flang, "-fsyntax-only", build / "share/ructmpi/mpi_modules.F90"], cwd=tmp_path))
    command = [build / "bin/ructfort", "-I.", "a.f90", "-flang-experimental-exec"]
    succeed(run([*command, "-L/usr/lib/llvm-16/lib"], cwd=tmp_path, env={"RUCTMPI_FC": flang}))
    done = ructrun(2, tmp_path / "a.out")
    assert (done.returncode, done.stdout) == (7, "42\n"), done.stderr


def test_without_a_fortran_compiler_the_build_says_so(run, tmp_path):
    script = ROOT / "cmake/Fortran.cmake"
    done = run(["cmake", "-P", script], env={"FC": "no-such-compiler"}, cwd=tmp_path)
    assert done.returncode == 0 and "No Fortran compiler" in done.stderr
