"""The compiler wrappers, ructinfo, and the project's own scripts."""

import re
import shlex
from pathlib import Path

import compare
import document_functions
import pytest

ROOT = Path(__file__).resolve().parents[2]
VERSION = re.search(r"ructmpi VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
AWKWARD = ["two words", "", "it's", '-DTEXT="$HOME `id` \\"', "*", "-I/a b", "line\nbreak"]


@pytest.fixture
def arguments_of(run, build, tmp_path):
    """Gives what ructcc passes to its compiler."""
    compiler = tmp_path / "compiler"
    compiler.write_text("#!/bin/sh\nprintf '%s\\0' \"$@\"\n")
    compiler.chmod(0o755)

    def record(*arguments):
        done = run([build / "bin/ructcc", *arguments], env={"RUCTMPI_CC": str(compiler)})
        assert done.returncode == 0, done.stderr
        return [word for word in done.stdout.split("\0")[:-1] if "-fsanitize" not in word]

    return record


def link_flags(build):
    return [f"-L{build}/lib", f"-Wl,-rpath,{build}/lib", "-lructmpi"]


@pytest.mark.parametrize("command", ["ructcc", "ructcxx", "ructfort", "ructinfo"])
def test_a_command_has_help_and_a_version(run, build, command):
    helped, versioned = (run([build / "bin" / command, flag]) for flag in ("--help", "--version"))
    assert helped.returncode == versioned.returncode == 0
    assert helped.stdout.startswith(f"Usage: {command}")
    assert versioned.stdout.splitlines()[-1] == f"{command} (ructmpi) {VERSION}"


@pytest.mark.parametrize(
    ("wrapper", "compiler"), [("mpicc", "cc"), ("mpicxx", "c++"), ("mpic++", "c++")]
)
def test_a_wrappers_version_opens_with_its_compilers(run, build, wrapper, compiler):
    own = run([compiler, "--version"]).stdout
    assert own and run([build / "bin" / wrapper, "--version"]).stdout.startswith(own)


def test_arguments_reach_the_compiler_unchanged_between_our_flags(build, arguments_of):
    assert arguments_of(*AWKWARD) == [f"-I{build}/include", *AWKWARD, *link_flags(build)]


@pytest.mark.parametrize("arguments", ["-c a.c", "a.c -E", "-S a.c", "-M a.c", "-MM a.c", "-v"])
def test_no_link_flags_are_added_when_nothing_is_linked(build, arguments_of, arguments):
    assert arguments_of(*arguments.split()) == [f"-I{build}/include", *arguments.split()]


@pytest.mark.parametrize(
    "arguments", ["-MD a.c", "-xc -", "-L. -lmain", "a.o -Xlinker -E", "-Xlinker -static a.o"]
)
def test_link_flags_are_added_whatever_the_input(build, arguments_of, arguments):
    assert arguments_of(*arguments.split())[-3:] == link_flags(build)


def test_show_prints_a_command_that_a_shell_reads_back(run, build, arguments_of, tmp_path):
    env = {"RUCTMPI_CC": str(tmp_path / "compiler")}
    shown = run([build / "bin/ructcc", "-show", *AWKWARD], env=env).stdout
    words = run(["sh", "-c", shown]).stdout.split("\0")[:-1]
    assert [word for word in words if "-fsanitize" not in word] == arguments_of(*AWKWARD)


def test_showme_prints_the_flags_of_one_step(run, build):
    def showme(step):
        words = shlex.split(run([build / "bin/mpicc", f"--showme:{step}"]).stdout)
        return [word for word in words if "-fsanitize" not in word]

    assert showme("compile") == [f"-I{build}/include"]
    assert showme("link") == link_flags(build)
    assert showme("version")[-1] == VERSION


def test_the_compiler_may_be_several_words(run, build):
    done = run([build / "bin/ructcxx", "-show"], env={"RUCTMPI_CXX": "ccache g++"})
    assert done.stdout.startswith("ccache g++ -")


def test_a_missing_compiler_is_named_with_the_cure(run, build):
    done = run([build / "bin/ructcc", "a.c"], env={"RUCTMPI_CC": "no-such-cc"})
    assert done.returncode == 127
    assert "no-such-cc" in done.stderr and "RUCTMPI_CC" in done.stderr


@pytest.mark.parametrize(
    ("wrapper", "ways"),
    [
        ("mpicc", "-cc RUCTMPI_CC OMPI_CC OMPI_MPICC MPICH_CC I_MPI_CC"),
        ("mpicxx", "-cxx RUCTMPI_CXX OMPI_CXX MPICH_CXX I_MPI_CXX"),
        ("mpif90", "-f90 -fc RUCTMPI_FC OMPI_FC MPICH_FC MPICH_F77 I_MPI_F90"),
    ],
)
def test_each_way_to_name_the_compiler_beats_the_later_ones(run, build, wrapper, ways):
    ways = ways.split()
    while ways:
        options = [f"{way}=by{way}" for way in reversed(ways) if way.startswith("-")]
        env = {way: f"by{way}" for way in ways if not way.startswith("-")}
        shown = run([build / "bin" / wrapper, "-show", *options], env=env).stdout
        assert re.findall(r"\S*by[-A-Z]\S*", shown) == [f"by{ways.pop(0)}"]


@pytest.mark.parametrize("compiler", ["gfortran", "f95"])
def test_gfortran_lets_one_call_take_two_types_of_buffer(run, build, tmp_path, compiler):
    calls = "".join(f"call MPI_Bcast({x}, 1, MPI_BYTE, 0, MPI_COMM_SELF, i)\n" for x in "nx")
    (tmp_path / "a.f90").write_text(f"include 'mpif.h'\n{calls}end\n")
    done = run([build / "bin/ructfort", f"-fc={compiler}", "-c", "a.f90"], cwd=tmp_path)
    assert done.returncode == 0, done.stderr


def test_another_languages_compiler_is_ignored(build, arguments_of):
    assert arguments_of("-fc=ifx", "-c", "a.c") == [f"-I{build}/include", "-c", "a.c"]


def test_open_mpis_variables_add_flags(run, build):
    env = {f"OMPI_{name}": f"-D{name}" for name in ("CPPFLAGS", "CFLAGS", "CXXFLAGS", "LIBS")}
    env["OMPI_LDFLAGS"] = "-DLD -D*"
    for options, wanted in (([], "CPPFLAGS CFLAGS LD * LIBS"), (["-c"], "CPPFLAGS CFLAGS")):
        shown = shlex.split(run([build / "bin/mpicc", "-show", *options], env=env).stdout)
        assert [word[2:] for word in shown if word.startswith("-D")] == wanted.split()


@pytest.mark.parametrize("argument", ["a.c", "--version"])
@pytest.mark.parametrize("through", ["", "env "])
def test_a_wrapper_that_is_named_as_its_own_compiler_says_so(run, build, argument, through):
    done = run([build / "bin/ructcc", argument], env={"OMPI_CC": f"{through}{build}/bin/mpicc"})
    assert done.returncode == 2 and "OMPI_CC names this wrapper itself" in done.stderr


def test_another_mpis_library_is_dropped_even_as_two_words(arguments_of):
    assert arguments_of("a.c", "-l", "mpi", "-l", "m") == arguments_of("a.c", "-lm")


@pytest.mark.parametrize("flag", ["-static", "-static-pie", "-static-mpi"])
def test_static_linking_is_refused_with_the_reason(run, build, arguments_of, flag):
    done = run([build / "bin/mpicc", flag, "a.c"])
    assert done.returncode == 2 and f"{flag} cannot work: ructmpi is a shared" in done.stderr
    assert arguments_of(flag, "-c", "a.c")[-1] == "a.c"


def test_ructinfo_lists_the_host_every_setting_and_every_function(run, build):
    done = run([build / "bin/ructinfo"], env={"RUCT_ALLREDUCE": "ring", "RUCT_TOKEN": "s3cret"})
    assert done.returncode == 0, done.stderr
    for pattern in (f"^ructmpi {VERSION}", r"UCX.* \d+\.\d+", r"^CPUs: [1-9]", r"kernels: \w+"):
        assert re.search(pattern, done.stdout, re.M)

    settings = re.findall(r'\.name = "(RUCT_\w+)"', (ROOT / "src/base/settings.c").read_text())
    assert sorted(re.findall(r"^  (RUCT_\w+)", done.stdout, re.M)) == sorted(settings)
    assert "RUCT_ALLREDUCE=ring (default: auto" in done.stdout
    assert "s3cret" not in done.stdout

    listed = done.stdout.partition("Supported functions")[2].partition("\n")[2]
    groups = document_functions.supported_groups()
    names = {name.removeprefix("MPI_") for name in re.findall(r"\bMPIX?_\w+", listed)}
    assert names == {name for group in groups.values() for name in group}


def test_ructinfo_names_a_bad_setting_and_a_misspelt_one(run, build):
    done = run([build / "bin/ructinfo"], env={"RUCT_WAIT": "nap", "RUCT_STAT": "1"})
    assert done.returncode == 1
    assert "RUCT_WAIT" in done.stderr and "RUCT_STATS" in done.stderr
    assert "MPI_Allreduce" in done.stdout


def test_ructinfo_rejects_an_unknown_option(run, build):
    done = run([build / "bin/ructinfo", "--all"])
    assert done.returncode == 2 and "--all" in done.stderr


def test_the_page_of_functions_is_up_to_date():
    cure = "run scripts/document_functions.py"
    assert document_functions.PAGE.read_text() == document_functions.page(), cure


@pytest.mark.parametrize("ranks", [1, 8])
def test_the_example_learns_its_model(ructrun, build, ranks):
    done = ructrun(ranks, build / "examples/train")
    assert done.returncode == 0, done.stderr
    assert f"Right: {ranks} ranks" in done.stdout


def test_the_benchmarks_program_builds_and_checks_every_operation(run, ructrun, build, tmp_path):
    program = tmp_path / "mpi_time"
    assert run([build / "bin/ructcc", ROOT / "bench/mpi_time.c", "-o", program]).returncode == 0
    for op in compare.OPERATIONS.split():
        done = ructrun(3, program, op, "68")
        assert done.returncode == 0, done.stderr
        assert done.stdout.startswith(f"{op} 68 ")
