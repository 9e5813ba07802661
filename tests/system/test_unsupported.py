"""What a program learns of a function that ructmpi lacks, in each ABI."""

import re

import foreign
import pytest
from conftest import ROOT
from foreign import OURS, succeed
from record_release import recorded

SPAWNER = """
void spawn(MPI_Comm comm) {
    MPI_Comm children;
    if (MPI_Comm_spawn("true", 0, 1, MPI_INFO_NULL, 0, comm, &children, 0) == MPI_SUCCESS) abort();
}"""
CARELESS = """
void spawn(MPI_Comm comm);
int main(int argc, char **argv) {
    int rank, n;
    MPI_T_init_thread(MPI_THREAD_SINGLE, &n);
    MPI_Init(0, 0);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < 2; i++) if (argc == 1 || rank > 0) spawn(MPI_COMM_WORLD);
    return MPI_Finalize();
}"""
SHRINKER = """
int MPIX_Comm_shrink(MPI_Comm, MPI_Comm *), MPI_Status_c2f08(), MPI_Status_f082c(),
    MPI_Status_f082f(), MPI_Status_f2f08();
int main(void) {
    MPI_Comm smaller;
    MPI_Status status = {.MPI_SOURCE = 4, .MPI_TAG = 5}, back;
    int f08[8], f[8], again[8], class, count;
    MPI_Init(0, 0);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Status_set_elements(&status, MPI_INT, 6);
    MPI_Status_c2f08(&status, f08), MPI_Status_f082f(f08, f);
    MPI_Status_f2f08(f, again), MPI_Status_f082c(again, &back);
    MPI_Get_count(&back, MPI_INT, &count);
    MPI_Error_class(MPIX_Comm_shrink(MPI_COMM_WORLD, &smaller), &class);
    printf("%d %d %d %d\\n", back.MPI_SOURCE, back.MPI_TAG, count, class);
    return MPI_Finalize();
}"""


@pytest.fixture
def make(run, build, tmp_path):
    """Compiles with `wrapper`, or else ructcc, and links with ructcc."""

    def program(name, text, *flags, wrapper=None):
        ours = build / "bin/ructcc"
        foreign.need(wrapper or ours)
        headers = "".join(f"#include <{header}.h>\n" for header in ("mpi", "stdio", "stdlib"))
        (tmp_path / "part.c").write_text(headers + text)
        succeed(run([wrapper or ours, "-fPIC", "-c", "part.c"], cwd=tmp_path))
        succeed(run([ours, "part.o", *flags, "-o", name], cwd=tmp_path))
        return tmp_path / name

    return program


def test_each_function_names_itself_once_for_the_job_whatever_the_handler(make, ructrun):
    program = make("careless", CARELESS, make("libspawner.so", SPAWNER, "-shared"))
    for arguments in ([], ["not on rank 0"]):
        job = ructrun(3, program, *arguments)
        assert job.returncode == 0
        tool, spawn = sorted(job.stderr.splitlines())
        assert tool.startswith("ructmpi: careless calls MPI_T_init_thread, which ructmpi does not")
        assert spawn.startswith("ructmpi: libspawner.so calls MPI_Comm_spawn, which ructmpi does")
        assert "python -m mpi4py.futures" in spawn


@pytest.mark.parametrize(
    ("wrapper", "flags", "first"),
    [
        (None, [], "standard"),
        (None, ["-fuse-ld=gold"], "standard"),
        (None, ["-fuse-ld=lld"], "standard"),
        ("mpicc.openmpi", [], "openmpi"),
        ("mpicc.openmpi", ["--abi=openmpi"], "openmpi"),
        ("mpicc.mpich", ["--abi=mpich"], "mpich"),
    ],
)
def test_another_mpis_extensions_leave_a_program_its_own_abi(make, run, wrapper, flags, first):
    foreign.need(*(flag.replace("-fuse-ld=", "ld.") for flag in flags if "use-ld" in flag))
    program = make("shrinker", SHRINKER, *flags, wrapper=wrapper)
    needs = re.findall(r"\[(libructmpi[\w.]+)", succeed(run(["readelf", "-d", program])))
    assert needs[0] == OURS[first] and (first == "openmpi" or len(needs) == 1)
    done = run([program])
    assert (succeed(done), done.stderr) == ("4 5 6 0\n", "")


@pytest.mark.parametrize("name", ["openmpi5", "mpich5", "mpich5_abi"])
def test_every_error_class_of_an_abi_has_a_string(run, build, unsanitized, name, tmp_path):
    mpi = foreign.find(name)
    classes = set(re.findall(r"\bMPIX?_(?:T_)?ERR_[A-Z_]+\b", mpi.header.read_text()))
    assert len(classes) > 70
    calls = "".join(f"MPI_Error_string({key}, text, &n), puts(text);" for key in sorted(classes))
    text = f"#include <stdio.h>\nint main(void) {{ char text[1024]; int n; {calls} }}"
    command = ["cc", f"-I{mpi.header.parent}", "-include", mpi.header, "-c", "-xc", "-", "-oa.o"]
    succeed(run(command, input=text, cwd=tmp_path))
    succeed(run([build / "bin/ructcc", f"--abi={mpi.abi}", "a.o"], cwd=tmp_path))
    lines = succeed(run([tmp_path / "a.out"])).splitlines()
    assert [line.partition(": ")[0] for line in lines] == sorted(classes)


@pytest.mark.parametrize(("abi", "name"), [("openmpi", "openmpi4"), ("mpich", "mpich4")])
def test_no_new_stub_hides_a_programs_fallback_for_what_its_mpi_lacks(run, abi, name):
    real = succeed(run(["nm", "-DP", "--defined-only", foreign.find(name).library]))
    table = (ROOT / "src/mpi/api/functions.txt").read_text()
    stubs = set(re.findall(r"^no +(\w+)", table, re.MULTILINE))
    for path in (ROOT / "src/mpi/abi" / abi).iterdir():
        stubs |= set(re.findall(r"X\((MPIX?_\w+)[,)]", path.read_text()))
    assert "MPI_Comm_spawn" in stubs and any(stub.startswith("MPIX_") for stub in stubs)
    allowed = {line.split()[0] for line in real.splitlines()}
    assert stubs - allowed - set(recorded(f"symbols/{OURS[abi]}.txt")) == set()


def test_ructinfo_opens_with_whether_a_program_will_run(run, build, tmp_path):
    foreign.need("mpicxx.openmpi")

    def report(body, *flags):
        text = f"#include <mpi.h>\nint main() {{ MPI_Init(0, 0); {body}; }}"
        (tmp_path / "a.cc").write_text(text)
        succeed(run(["mpicxx.openmpi", "a.cc", *flags], cwd=tmp_path))
        return succeed(run([build / "bin/ructinfo", tmp_path / "a.out"]))

    plain = report("")
    assert plain.startswith("It will run: ") and "MPI_Comm_spawn" not in plain
    joining = report("MPI_Comm_join(0, 0)")
    assert joining.startswith("It will run, unless") and joining.endswith("  MPI_Comm_join\n")
    assert report("MPI::COMM_WORLD.Barrier()").startswith("It will not run: it uses MPI's C++")
    assert report("MPI::Init()").startswith("It will not run: it uses MPI's C++")
    succeed(run(["cc", "-shared", "-xc", "/dev/null", "-o", tmp_path / "libgone.so"]))
    lacking = report("", "-L.", "-Wl,--no-as-needed", "-lgone")
    assert lacking.startswith("It will not run as it is: the loader does not find libgone.so")


@pytest.mark.parametrize(
    ("symbol", "verdict"),
    [
        ("MPIX_Grequest_start", "It will run, unless"),
        ("OMPI_Affinity_str", "It will run, unless"),
        ("MPIX_Bcast_init", "It will run: "),
        ("mpi_comm_spawn_f08_", "It will run, unless"),
        ("mpi_comm_size_", "It will run: "),
        ("ompi_f08_mpi_comm_world", "It will run: "),
    ],
)
def test_ructinfo_judges_the_names_that_the_standard_lacks(run, build, make, symbol, verdict):
    text = f"int {symbol}(void); int use(void) {{ return {symbol}() + MPI_Finalize(); }}"
    library = make("libuser.so", text, "-shared")
    assert succeed(run([build / "bin/ructinfo", library])).startswith(verdict)
