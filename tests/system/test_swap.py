"""Binaries that were built for other MPIs run on ours as they are, or say why they cannot."""

import os
import shutil

import foreign
import pytest
from foreign import OURS, succeed

PROGRAM = """
#include <stdio.h>
int main(void)
{
    int rank, sum;
    MPI_Init(0, 0);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    printf("%d\\n", sum);
    return MPI_Finalize();
}
"""
ANSWER = "3\n" * 3


@pytest.fixture
def make(run, sanitizers, tmp_path):
    """make(compiler, flag, ...) builds a program."""

    def build(compiler, *flags, text=PROGRAM, source="app.c", output="app"):
        foreign.need(compiler)
        (tmp_path / source).write_text(text)
        sanitize = [f"-fsanitize={sanitizers}"] if sanitizers else []
        succeed(run([compiler, *sanitize, source, *flags, "-o", output], cwd=tmp_path))
        return tmp_path / output

    return build


@pytest.mark.parametrize("name", foreign.ABIS)
def test_a_binary_with_an_rpath_loads_only_our_library(make, ructrun, build, tmp_path, name):
    mpi = foreign.find(name)
    program = make("cc", *mpi.flags, "-Wl,-z,now")
    assert succeed(ructrun(3, *foreign.watch(tmp_path), program)) == ANSWER
    assert foreign.loaded(tmp_path) == {build / "lib" / OURS[mpi.abi]}


def test_a_script_that_sets_its_own_library_path_changes_nothing(make, ructrun, tmp_path):
    mpi = foreign.find("openmpi4")
    program = make("mpicc.openmpi", "-include", "mpi.h")
    script = tmp_path / "job.sh"
    script.write_text(f"#!/bin/sh\nLD_LIBRARY_PATH={mpi.library.parent} {program}\n")
    script.chmod(0o755)
    assert succeed(ructrun(3, script)) == ANSWER


@pytest.mark.parametrize(
    "request_for", ["libmpi.so", "libmpi.so.12", "libmpifort.so.0", "libmpi_abi.so.1", "path"]
)
def test_an_mpi_that_is_loaded_later_is_ours(make, ructrun, request_for):
    text = """#include <assert.h>
    #include <dlfcn.h>
    #include <stdio.h>
    int main(int argc, char **argv) {
        char version[8192];
        assert(dlopen("/nowhere/libmpi.so.40", RTLD_NOW) == NULL);
        int (*get)(char *, int *) = dlsym(dlopen(argv[1], RTLD_NOW), "MPI_Get_library_version");
        return get(version, &argc) || printf("%.7s", version) < 0;
    }"""
    name = foreign.find("openmpi4").library if request_for == "path" else request_for
    program = make("cc", "-ldl", text=text)
    assert succeed(ructrun(1, program, name)) == "ructmpi"
    if request_for != "path":  # As under Valgrind, which has no auditor.
        assert succeed(ructrun(1, "env", "-u", "LD_AUDIT", program, name)) == "ructmpi"


def test_the_users_own_preload_still_sees_the_calls(make, ructrun):
    text = 'int puts(); int MPI_Finalize(void) { puts("seen"); return PMPI_Finalize(); }'
    tool = make(
        "mpicc.openmpi", "-w", "-include", "mpi.h", "-shared", "-fPIC", text=text, output="t"
    )
    program = make("mpicc.openmpi", "-include", "mpi.h")
    asan = "ASAN_OPTIONS=verify_asan_link_order=0"
    assert succeed(ructrun(1, "-x", f"LD_PRELOAD={tool}", "-x", asan, program)) == "0\nseen\n"


def test_exec_swaps_and_becomes_the_program(make, run, build, tmp_path):
    program = make("cc", *foreign.find("mpich4").flags)
    ructrun = build / "bin/ructrun"
    assert succeed(run([ructrun, "--exec", *foreign.watch(tmp_path), program])) == "0\n"
    assert foreign.loaded(tmp_path) == {build / "lib" / OURS["mpich"]}
    script = 'echo "$PPID $RUCT_RANK$*"; exit 7'
    done = run([ructrun, "--exec", "sh", "-c", script, "sh", ":", "-n"])
    assert (done.returncode, done.stdout) == (7, f"{os.getpid()} : -n\n")
    assert run([ructrun, "--exec", "no-such-program"]).returncode == 127
    assert run([ructrun, "--exec", "-n", "2", "true"]).returncode == 2


def test_no_swap_leaves_the_loader_alone_and_nested_jobs_add_nothing(ructrun, build):
    show = ["sh", "-c", 'echo "$LD_AUDIT"; echo "${LD_LIBRARY_PATH%%:*}"']
    env = {"LD_LIBRARY_PATH": "/own"}
    assert succeed(ructrun(1, "--no-swap", *show, env=env)) == "\n/own\n"
    nested = succeed(ructrun(1, build / "bin/ructrun", "-n", "1", *show, env=env))
    assert nested == f"{build}/lib/ructmpi/auditor.so\n{build}/lib/ructmpi\n"


def test_no_swap_undoes_an_outer_jobs_swap_and_keeps_the_users_values(ructrun, build):
    names = ["LD_AUDIT", "GLIBC_TUNABLES", "PMI_FD", "OMPI_MCA_pml", "LD_LIBRARY_PATH"]
    show = ["sh", "-c", "echo " + ",".join(f"${{{name}-unset}}" for name in names)]
    env = {"LD_LIBRARY_PATH": "/own::/too", "GLIBC_TUNABLES": "glibc.malloc.perturb=1"}
    inner = [build / "bin/ructrun", "--no-swap", "--exec"]
    line = f"unset,glibc.malloc.perturb=1,unset,unset,/own::/too:{build}/lib:{build}/lib\n"
    assert succeed(ructrun(2, *inner, *show, env=env)) == line * 2


# Rank 0 runs its argument as a shell command.
PARENT = """#include <stdlib.h>
int main(int argc, char **argv)
{
    int rank;
    MPI_Init(0, 0);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return (rank == 0 && system(argv[1]) != 0) | MPI_Finalize();
}
"""
MPIRUN = {
    "openmpi4": "mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none",
    "mpich4": "mpiexec.mpich",
}
LEAKY = {"ASAN_OPTIONS": "detect_leaks=0"}  # libpmix does not free all that it allocates.


@pytest.mark.parametrize("name", MPIRUN)
def test_another_mpis_launcher_in_a_rank_starts_one_job(make, ructrun, build, sanitizers, name):
    foreign.need(MPIRUN[name].split()[0])
    job = f"{MPIRUN[name]} -n 3 {make('cc', *foreign.find(name).flags)}"
    parent = make("cc", *foreign.find(name).flags, text=PARENT, output="parent")
    assert succeed(ructrun(2, parent, job, env=LEAKY)) == ANSWER
    assert succeed(ructrun(1, "sh", "-c", job, env=LEAKY)) == ANSWER
    if not sanitizers:
        on_its_own_mpi = f"'{build}/bin/ructrun' --no-swap --exec {job}"
        assert succeed(ructrun(2, parent, on_its_own_mpi)) == ANSWER


def test_intels_launcher_in_a_rank_is_refused_by_name(make, ructrun):
    program = make("cc", *foreign.find("mpich4").flags)
    done = ructrun(1, foreign.conda("intel") / "bin/mpiexec", "-n", 2, program)
    assert done.returncode != 0 and "started by Intel's mpiexec" in done.stderr


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("name", MPIRUN)
def test_ructrun_under_another_mpis_launcher_starts_its_own_job(make, run, build, name, ranks):
    foreign.need(MPIRUN[name].split()[0])
    job = [build / "bin/ructrun", "-n", ranks, make("cc", *foreign.find(name).flags)]
    said = succeed(run([*MPIRUN[name].split(), "-n", 2, *job], env=LEAKY))
    assert said.split() == [str(sum(range(ranks)))] * ranks * 2


def test_an_argument_that_is_our_program_does_not_weaken_the_swap(make, ructrun, build):
    program = make("cc", *foreign.find("mpich4").flags)
    assert succeed(ructrun(3, "sh", "-c", program, build / "examples/train")) == ANSWER


def test_a_tree_that_the_loader_cannot_name_is_refused(run, build, tmp_path):
    (tmp_path / "a:b/bin").mkdir(parents=True)
    done = run([shutil.copy(build / "bin/ructrun", tmp_path / "a:b/bin"), "--exec", "true"])
    assert done.returncode != 0 and "move the installation" in done.stderr


@pytest.mark.parametrize("name", ["openmpi4", "openmpi5", "mpich4", "mpich5"])
def test_an_mpi_that_escapes_the_swap_never_runs_as_single_ranks(make, ructrun, unsanitized, name):
    done = ructrun(2, "--no-swap", make("cc", *foreign.find(name).flags))
    assert done.returncode != 0 and "0" not in done.stdout.splitlines()


def test_an_mpi_of_an_unknown_abi_is_refused_by_name(make, ructrun, tmp_path):
    old = "libmpi.so.20"
    text = "int MPI_Init(void) { return 0; }"
    library = make("cc", "-shared", "-fPIC", f"-Wl,-soname,{old}", text=text, output=old)
    text = "int MPI_Init(void); int main(void) { return MPI_Init(); }"
    done = ructrun(2, make("cc", library, f"-Wl,-rpath,{tmp_path}", text=text))
    assert done.returncode == 1 and f"{old} is an MPI library whose ABI" in done.stderr


def test_a_process_never_runs_on_two_mpi_libraries(make, run, ructrun, build):
    keep = ["-include", "mpi.h", "-Wl,--no-as-needed"]
    other = foreign.find("mpich4").library
    done = ructrun(2, make("mpicc.openmpi", *keep, other))
    assert done.returncode != 0 and done.stdout == ""
    assert "Open MPI's ABI" in done.stderr and "MPICH's ABI" in done.stderr

    done = run([make(build / "bin/ructcc", *keep, "-lructmpi", other)])
    assert done.returncode != 0 and done.stdout == ""
    assert "libmpich.so.12 as well as ructmpi" in done.stderr


@pytest.mark.parametrize(
    ("wrapper", "libraries"),
    [
        ("mpicxx.openmpi", "-lmpi_mpifh -lmpi_usempif08 -lmpi_usempi_ignore_tkr"),
        ("mpicxx.mpich", "-lmpichfort"),
    ],
)
def test_a_program_that_only_loads_cxx_and_fortran_bindings_works(
    make, ructrun, build, tmp_path, wrapper, libraries
):
    text = PROGRAM + 'extern "C" void mpi_init_(int *); void never(void) { mpi_init_(0); }'
    flags = ["-include", "mpi.h", "-Wl,--no-as-needed,-z,now", *libraries.split()]
    program = make(wrapper, *flags, text=text, source="app.cpp")
    assert succeed(ructrun(3, *foreign.watch(tmp_path), program)) == ANSWER
    ours = OURS[wrapper.partition(".")[2]]
    names = {ours, ours.replace(".so", "_fortran.so")}
    assert foreign.loaded(tmp_path) == {build / "lib" / name for name in names}


@pytest.mark.parametrize("abi", ["openmpi", "mpich"])
def test_a_user_of_the_cxx_bindings_is_told_why_it_cannot_run(make, ructrun, unsanitized, abi):
    text = "#include <mpi.h>\nint main() { MPI::Init(); return MPI::COMM_WORLD.Get_rank(); }"
    done = ructrun(2, make(f"mpicxx.{abi}", text=text, source="app.cpp"))
    assert done.returncode == 1 and "C++ bindings" in done.stderr


def test_valgrind_finds_nothing_in_the_swap(make, ructrun, unsanitized):
    foreign.need("valgrind")
    text = "#include <mpi.h>\nint main(void) { char v[256]; int n; MPI_Get_library_version(v, &n);"
    program = make("mpicc.openmpi", text=text + "return v[0] != 'r'; }")
    assert succeed(ructrun(1, "valgrind", "-q", "--error-exitcode=9", program)) == ""


@pytest.mark.parametrize("sanitizer", ["address", "leak", "thread"])
def test_a_sanitized_program_starts(make, ructrun, unsanitized, sanitizer):
    program = make("cc", f"-fsanitize={sanitizer}", text="int main(void) { return 0; }")
    done = ructrun(1, "env", program)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("library", ["libtsan.so", "liblsan.so"])
def test_a_preloaded_sanitizer_starts(run, ructrun, build, unsanitized, library):
    preload = "LD_PRELOAD=" + succeed(run(["cc", f"-print-file-name={library}"])).strip()
    nested = ["env", build / "bin/ructrun", "--exec", "-x", preload]
    for words in (["-x", preload], ["env", preload], nested):
        done = ructrun(1, *words, "true")
        assert (done.returncode, done.stderr) == (0, "")


def test_a_library_with_thread_local_data_as_large_as_jemallocs_loads(make, ructrun):
    text = (
        '__attribute__((tls_model("initial-exec"))) __thread char a[4096]; int f() { return *a; }'
    )
    library = make("cc", "-shared", "-fPIC", text=text, output="library.so")
    succeed(ructrun(1, make("cc", library, text="int f(); int main(void) { return f(); }")))


def test_a_setuid_child_is_not_disturbed(ructrun, tmp_path):
    if os.geteuid() != 0:
        pytest.skip("only root can give a file away")
    program = shutil.copy("/bin/true", tmp_path)
    os.chown(program, 65534, 65534)
    os.chmod(program, 0o6755)
    done = ructrun(1, program)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(("name", "title"), [("openmpi4", "Open MPI's"), ("mpich4", "MPICH's")])
def test_ructinfo_gives_the_abi_and_the_unsupported_imports(make, run, build, name, title):
    mpi = foreign.find(name)
    text = "int spawn(void) { return MPI_Comm_join(0, 0) + MPI_Barrier(MPI_COMM_SELF); }"
    library = make("cc", "-shared", "-fPIC", *mpi.flags, text=text, output="library.so")
    program = make("cc", library, text="int spawn(void); int main(void) { return spawn(); }")
    report = succeed(run([build / "bin/ructinfo", program]))
    assert f"It needs {title} ABI" in report
    assert f"{library}:\n      MPI_Comm_join\n" in report and "MPI_Barrier" not in report


def test_ructinfo_says_when_a_file_is_no_mpi_program(run, build, tmp_path):
    ructinfo = build / "bin/ructinfo"
    assert "names no MPI library" in succeed(run([ructinfo, "true"]))
    assert "imports no unsupported" in succeed(run([ructinfo, build / "examples/train"]))
    (tmp_path / "cut").write_bytes((build / "examples/train").read_bytes()[:40])
    for path, cause in ((tmp_path / "cut", "not a readable"), (tmp_path / "none", "is no file")):
        done = run([ructinfo, path])
        assert done.returncode == 1 and cause in done.stderr


def test_the_swap_reaches_other_hosts(make, run, build, cluster):
    program = make("cc", *foreign.find("mpich4").flags)
    command = [build / "bin/ructrun", "--host", "n1:2,n2:1", program]
    assert succeed(run(cluster.on("head", *command))) == ANSWER
