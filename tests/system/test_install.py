"""An installed tree works after it is moved, and build systems choose it over the system's MPI."""

import os
import re
import shlex
import shutil
import textwrap
from pathlib import Path

import foreign
import pytest

ROOT = Path(__file__).resolve().parents[2]
COMMANDS = {"ructrun", "ructcc", "ructcxx", "ructfort", "ructinfo"}

PROGRAM = """
#include <mpi.h>
#include <stdio.h>
int main(int argc, char **argv)
{
    int rank, sum;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    /* Only our header has this macro. */
    printf("%d %d\\n", sum, RUCTMPI_VERSION[0] != 0);
    return MPI_Finalize();
}
"""

# In the module's name, {} is empty or _f08.
FORTRAN = """
program app
  use mpi{}
  integer :: rank, sum, length, error
  character(MPI_MAX_LIBRARY_VERSION_STRING) :: version
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Allreduce(rank, sum, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  call MPI_Get_library_version(version, length, error)
  print '(i0,1x,i0)', sum, index(version, 'ructmpi')
  call MPI_Finalize(error)
end
"""
BY_INCLUDE = FORTRAN.replace("use mpi{}", "include 'mpif.h'")
FIXED_FORM = textwrap.indent(BY_INCLUDE, " " * 6).replace(", MPI_SUM", "\n     &, MPI_SUM")


def needs(command):
    return pytest.mark.skipif(not shutil.which(command), reason=f"{command} is not installed")


@pytest.fixture(scope="module")
def installed(run, build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    done = run(["cmake", "--install", build, "--prefix", folder / "first"])
    assert done.returncode == 0, done.stderr
    return (folder / "first").rename(folder / "moved here")


class Project:
    """A user's folder, with the same program as app.c, as app.cpp and as fort.f90."""

    def __init__(self, run, folder, prefix, sanitizers):
        self.run, self.folder, self.prefix = run, folder, prefix
        flags = f"-fsanitize={sanitizers}" if sanitizers else ""
        self.env = {"CFLAGS": flags, "CXXFLAGS": flags, "FFLAGS": flags, "LD_LIBRARY_PATH": ""}
        self.write("app.c", PROGRAM)
        self.write("app.cpp", PROGRAM)
        self.write("fort.f90", FORTRAN.format("_f08"))

    def write(self, name, text):
        (self.folder / name).write_text(text)

    def do(self, *command, **env):
        done = self.run(command, cwd=self.folder, env=self.env | env, timeout=400)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def check(self, *programs):
        for program in programs:
            assert f"{self.prefix}/lib/libructmpi.so.1 " in os.path.normpath(self.library(program))
            assert self.do(self.prefix / "bin/mpiexec", "-n", "3", program) == "3 1\n" * 3

    def check_the_main_job(self):
        """Builds and runs the example, and runs a binary of the system's MPI if there is one."""
        shutil.copy(ROOT / "examples/train.c", self.folder)
        compilers = [self.prefix / "bin/ructcc", shutil.which("mpicc.openmpi")]
        for compiler in filter(None, compilers):
            self.do(compiler, *self.env["CFLAGS"].split(), "train.c", "-lm", "-o", "train")
            assert "Right: 4 ranks" in self.do(self.prefix / "bin/ructrun", "-n", "4", "./train")

    def check_fortran(self):
        """The same for a Fortran program."""
        compilers = [self.prefix / "bin/ructfort", shutil.which("mpif90.openmpi")]
        for compiler in filter(None, compilers):
            self.do(compiler, "fort.f90", "-o", "fort")
            assert self.do(self.prefix / "bin/ructrun", "-n", "3", "./fort") == "3 1\n" * 3

    def cure_the_modules(self):
        """Fails to build fort.f90, does as ructfort says, and builds it. Gives the message."""
        command = [self.prefix / "bin/ructfort", "fort.f90", "-o", "fort"]
        failed = self.run(command, cwd=self.folder, env=self.env)
        assert failed.returncode != 0
        cure = re.findall(r"^    (.*)", failed.stderr.partition("ructfort: ")[2], re.M)
        self.do(
            "sh", "-ec", "\n".join(["mkdir own", "cd own", *cure, 'cd ..; "$@"']), "sh", *command
        )
        return failed.stderr

    def library(self, program):
        lines = self.do("ldd", program).splitlines()
        (line,) = [line for line in lines if re.match(r"\s*lib(mpi|ructmpi\.)", line)]
        return line.partition("=> ")[2]


@pytest.fixture
def project(run, installed, tmp_path, sanitizers):
    return Project(run, tmp_path, installed, sanitizers)


def test_the_tree_holds_what_users_look_for_and_no_path_of_the_build(run, build, installed):
    commands = COMMANDS | {"mpicc", "mpicxx", "mpifort", "mpif90", "mpif77", "mpiexec", "mpirun"}
    assert commands <= {path.name for path in installed.glob("bin/*")}
    headers = {"mpi-ext.h", "mpif.h", "mpif-ext.h", "mpi.mod", "mpi_f08.mod"}
    assert headers <= {path.name for path in installed.glob("include/*")}
    for path in filter(lambda path: not path.is_dir(), installed.rglob("*")):
        assert installed in path.resolve(strict=True).parents
        content = path.read_bytes()
        if content.startswith(b"\x7fELF"):
            content = run(["readelf", "-d", path], text=False).stdout
        assert bytes(build) not in content and b"/first" not in content, path
    assert run([installed / "bin/ructinfo"]).returncode == 0


def test_the_wrappers_work_through_symbolic_links(project):
    for name, source in (("mpicc", "app.c"), ("mpicxx", "app.cpp"), ("mpif90", "fort.f90")):
        (project.folder / f"{name}.other").symlink_to(project.prefix / "bin" / name)
        project.do(f"./{name}.other", source, "-o", "app")
        project.check("./app")


def test_a_comma_in_the_prefix_does_not_split_the_rpath(project):
    project.prefix = shutil.copytree(project.prefix, project.folder / "a,b", symlinks=True)
    project.do(project.prefix / "bin/ructcc", "app.c", "-o", "app")
    project.check("./app")


@needs("make")
def test_a_makefile_finds_mpicc_on_the_path(project):
    project.write("Makefile", "CC = mpicc\nFC = mpif77\nall: app old\napp: app.o\n")
    project.write("old.f", FIXED_FORM)
    project.do("make", PATH=f"{project.prefix}/bin:{os.environ['PATH']}")
    project.check("./app", "./old")


@needs("modulecmd")
def test_the_modulefile_puts_us_first_also_through_a_link(project):
    (modulefile,) = project.prefix.glob("share/modulefiles/ructmpi/*")
    (project.folder / "site").mkdir()
    (project.folder / "site/ructmpi").symlink_to(modulefile)
    script = 'eval "$(modulecmd sh load ructmpi)"; command -v mpicc; echo "$MPI_HOME"'
    for folder in (modulefile.parents[1], project.folder / "site"):
        found = project.do("sh", "-c", script, MODULEPATH=str(folder))
        assert found == f"{project.prefix}/bin/mpicc\n{project.prefix}\n"


@needs("pkg-config")
def test_pkg_config_gives_the_flags(project):
    folder = str(project.prefix / "lib/pkgconfig")
    for name, *command in (("ructmpi", "cc", "app.c"), ("ructmpi-fort", "gfortran", "fort.f90")):
        flags = project.do("pkg-config", "--cflags", "--libs", name, PKG_CONFIG_PATH=folder)
        project.do(*command, "-o", "app", *shlex.split(flags))
        project.check("./app")


def test_cmakes_findmpi_takes_both_languages_from_the_first_mpi_on_the_path(project, unsanitized):
    project.write(
        "CMakeLists.txt",
        """cmake_minimum_required(VERSION 3.18)
        project(app C Fortran)
        find_package(MPI REQUIRED COMPONENTS C Fortran)
        add_executable(fort fort.f90)
        target_link_libraries(fort MPI::MPI_C MPI::MPI_Fortran)
        file(WRITE found "${MPI_Fortran_HAVE_F77_HEADER} ${MPI_Fortran_HAVE_F90_MODULE} "
                         "${MPI_Fortran_HAVE_F08_MODULE} ${MPI_Fortran_VERSION}")
        """,
    )
    project.do("cmake", "-B", "b", PATH=f"{project.prefix}/bin:{os.environ['PATH']}")
    project.do("cmake", "--build", "b")
    project.check("b/fort")
    assert (project.folder / "found").read_text() == "TRUE TRUE TRUE 5.0"


def test_cmakes_findmpi_finds_ructmpi_from_mpi_home(project, unsanitized):
    project.write(
        "CMakeLists.txt",
        """cmake_minimum_required(VERSION 3.18)
        project(app C CXX Fortran)
        find_package(MPI 5.0 REQUIRED)
        add_executable(in_c app.c)
        target_link_libraries(in_c MPI::MPI_C)
        add_executable(in_cxx app.cpp)
        target_link_libraries(in_cxx MPI::MPI_CXX)
        add_executable(fort fort.f90)
        target_link_libraries(fort MPI::MPI_Fortran)
        enable_testing()
        add_test(NAME app COMMAND "${MPIEXEC_EXECUTABLE}" ${MPIEXEC_NUMPROC_FLAG} 3 ./in_cxx)
        set_tests_properties(app PROPERTIES PASS_REGULAR_EXPRESSION "3 1")
        file(WRITE launcher "${MPIEXEC_EXECUTABLE}")
        """,
    )
    project.do("cmake", "-B", "b", f"-DMPI_HOME={project.prefix}")
    project.do("cmake", "--build", "b", "--target", "all", "test")
    project.check("b/in_c", "b/in_cxx", "b/fort")
    assert (project.folder / "launcher").read_text() == str(project.prefix / "bin/mpiexec")


def test_cmake_finds_our_package(project):
    project.write(
        "CMakeLists.txt",
        """cmake_minimum_required(VERSION 3.18)
        project(app C Fortran)
        find_package(ructmpi 0.1 REQUIRED)
        add_executable(fort fort.f90)
        target_link_libraries(fort ructmpi::fortran)
        add_executable(app app.c)
        target_link_libraries(app ructmpi::ructmpi)
        enable_testing()
        add_test(NAME app COMMAND ructmpi::ructrun -n 2 $<TARGET_FILE:app>)
        """,
    )
    project.do("cmake", "-B", "b", f"-DCMAKE_PREFIX_PATH={project.prefix}")
    project.do("cmake", "--build", "b", "--target", "all", "test")
    project.check("b/app", "b/fort")


@needs("meson")
@pytest.mark.parametrize("method", ["auto", "config-tool"])
def test_meson_finds_ructmpi(project, unsanitized, method):
    project.write(
        "meson.build",
        f"""project('app', 'c', 'fortran')
        executable('fort', 'fort.f90',
                   dependencies: dependency('mpi', language: 'fortran', method: '{method}'))
        executable('app', 'app.c', dependencies: dependency('mpi', method: '{method}'))
        """,
    )
    project.env["PATH"] = f"{project.prefix}/bin:{os.environ['PATH']}"
    if method == "auto":
        project.env["PKG_CONFIG_PATH"] = str(project.prefix / "lib/ructmpi/pkgconfig")
    project.do("meson", "setup", "b")
    project.do("meson", "compile", "-C", "b")
    project.check("b/app", "b/fort")


@needs("autoconf")
def test_autoconf_finds_ructmpi_even_when_it_probes_for_lmpi(project, unsanitized):
    project.write(
        "configure.ac",
        """AC_INIT([app], [1])
        AC_PROG_CC([mpicc])
        AC_CHECK_LIB([mpi], [MPI_Init], [], [AC_MSG_ERROR([no MPI])])
        AC_PROG_FC([mpifort])
        AC_LANG([Fortran])
        AC_CHECK_LIB([mpi_mpifh], [MPI_Finalize], [], [AC_MSG_ERROR([no MPI for Fortran])])
        AC_CONFIG_FILES([Makefile])
        AC_OUTPUT
        """,
    )
    project.write(
        "Makefile.in",
        "all:\n\t@CC@ @CFLAGS@ -Wl,--no-as-needed app.c @LIBS@ -o app\n"
        "\t@FC@ @FCFLAGS@ -Wl,--no-as-needed fort.f90 @LIBS@ -o fort\n",
    )
    project.env["PATH"] = f"{project.prefix}/bin:{os.environ['PATH']}"
    for command in ("autoconf", "./configure", "make"):
        project.do(command)
    project.check("./app", "./fort")


@pytest.mark.parametrize("abi", ["openmpi", "mpich"])
def test_another_mpis_fortran_objects_relink(project, unsanitized, abi):
    foreign.need(f"mpifort.{abi}")
    for text in (BY_INCLUDE, FORTRAN.format(""), FORTRAN.format("_f08")):
        project.write("fort.f90", text)
        project.do(f"mpifort.{abi}", "-c", "fort.f90")
        project.do(project.prefix / "bin/ructfort", f"--abi={abi}", "fort.o")
        assert project.do("./a.out") == "0 1\n"


@needs("flang-new-16")
def test_another_fortran_compiler_is_told_how_to_make_its_own_modules(project, unsanitized):
    project.write("fort.f90", FORTRAN.format(""))
    project.env["RUCTMPI_FC"] = "flang-new-16 -flang-experimental-exec -L/usr/lib/llvm-16/lib"
    message = project.cure_the_modules()
    assert message.startswith("ructfort: ") and "were made by GNU Fortran" in message
    project.check("./fort")


@needs("git")
def test_fetchcontent_builds_a_git_url_and_its_installation_outlives_it(project, unsanitized):
    source = project.folder / "source"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "build-*", "b"))
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for words in (["init", "-b", "main"], ["add", "."], [*author, "commit", "-m", "Copy"]):
        project.do("git", "-C", source, *words)
    project.write(
        "CMakeLists.txt",
        f"""cmake_minimum_required(VERSION 3.18)
        project(app C Fortran)
        include(FetchContent)
        FetchContent_Declare(ructmpi GIT_REPOSITORY "{source.as_uri()}" GIT_TAG main)
        FetchContent_MakeAvailable(ructmpi)
        add_executable(old old.f)
        target_link_libraries(old ructmpi::fortran)
        add_executable(app app.c)
        target_link_libraries(app ructmpi::ructmpi)
        enable_testing()
        add_test(NAME app COMMAND ructmpi::ructrun -n 3 $<TARGET_FILE:app>)
        set_tests_properties(app PROPERTIES PASS_REGULAR_EXPRESSION "3 1")
        """,
    )
    project.write("old.f", FIXED_FORM)
    # With no build type nothing is optimised, which keeps this short.
    generator = ["-G", "Ninja"] if shutil.which("ninja") else []
    without = ["-DRUCT_LTO=OFF", "-DRUCT_NVCC=OFF", "-DRUCT_FORTRAN_COMPILER=OFF"]
    assert "No Fortran compiler" in project.do(
        "sh", "-c", 'cmake -B b "$@" 2>&1', "sh", *generator, *without
    )
    project.do("cmake", "--build", "b", "--parallel", str(os.cpu_count()))
    project.do("cmake", "--build", "b", "--target", "test")
    assert project.do("b/old") == "0 1\n"
    project.prefix = project.folder / "prefix"
    project.do("cmake", "--install", "b", "--prefix", project.prefix)
    for folder in (source, project.folder / "b"):
        shutil.rmtree(folder)
    project.check_the_main_job()
    assert "built without a Fortran compiler" in project.cure_the_modules()
    project.check("./fort")


def pack(project, build, generator):
    project.do("cpack", "--config", build / "CPackConfig.cmake", "-G", generator, "-B", "packed")
    (package,) = (project.folder / "packed").glob("ructmpi*")
    return package


def test_the_tarball_works_wherever_it_is_unpacked(project, build, unsanitized):
    project.do("tar", "xf", pack(project, build, "TGZ"))
    project.prefix = next(project.folder.glob("ructmpi-*")).rename(project.folder / "else where")
    project.check_the_main_job()
    project.check_fortran()


@needs("dpkg-shlibdeps")
@needs("file")
def test_the_deb_puts_only_the_ruct_commands_on_the_path(project, build, unsanitized):
    package = pack(project, build, "DEB")
    assert {"libucx0", "libc6"} <= set(re.split(r"[ ,\n]", project.do("dpkg", "-f", package)))
    project.do("dpkg", "-x", package, "root")
    root = project.folder / "root"
    assert {path.name for path in root.iterdir()} == {"opt", "usr"}
    outside = [path for path in root.glob("usr/**/*") if path.is_symlink() or path.is_file()]
    files = [file for name in COMMANDS for file in (f"bin/{name}", f"share/man/man1/{name}.1")]
    assert {str(path.relative_to(root)): os.readlink(path) for path in outside} == {
        f"usr/{file}": f"/opt/ructmpi/{file}" for file in files
    }
    project.prefix = root / "opt/ructmpi"
    assert all((project.prefix / file).exists() for file in files)
    project.check_the_main_job()
    project.check_fortran()


@pytest.mark.parametrize("command", sorted(COMMANDS))
def test_a_manual_page_has_every_option_of_its_commands_help(run, installed, command):
    page = (installed / f"share/man/man1/{command}.1").read_text().replace("\\-", "-")
    helped = run([installed / "bin" / command, "--help"]).stdout
    options = set(re.findall(r"(?<![\w-])--?[a-zA-Z][\w:-]*", helped))
    assert options and {option for option in options if option not in page} == set()
