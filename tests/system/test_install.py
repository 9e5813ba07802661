"""An installed tree works after it is moved, and build systems choose it over the system's MPI."""

import os
import re
import shlex
import shutil
from pathlib import Path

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


def needs(command):
    return pytest.mark.skipif(not shutil.which(command), reason=f"{command} is not installed")


@pytest.fixture(scope="module")
def installed(run, build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    done = run(["cmake", "--install", build, "--prefix", folder / "first"])
    assert done.returncode == 0, done.stderr
    return (folder / "first").rename(folder / "moved here")


class Project:
    """A user's folder, with the same program as app.c and as app.cpp."""

    def __init__(self, run, folder, prefix, sanitizers):
        self.run, self.folder, self.prefix = run, folder, prefix
        flags = f"-fsanitize={sanitizers}" if sanitizers else ""
        self.env = {"CFLAGS": flags, "CXXFLAGS": flags, "LD_LIBRARY_PATH": ""}
        self.write("app.c", PROGRAM)
        self.write("app.cpp", PROGRAM)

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

    def library(self, program):
        (line,) = [line for line in self.do("ldd", program).splitlines() if "mpi." in line]
        return line.partition("=> ")[2]


@pytest.fixture
def project(run, installed, tmp_path, sanitizers):
    return Project(run, tmp_path, installed, sanitizers)


def test_the_tree_holds_what_users_look_for_and_no_path_of_the_build(run, build, installed):
    commands = COMMANDS | {"mpicc", "mpicxx", "mpifort", "mpif90", "mpif77", "mpiexec", "mpirun"}
    assert commands <= {path.name for path in installed.glob("bin/*")}
    assert (installed / "include/mpi-ext.h").exists()
    for path in filter(lambda path: not path.is_dir(), installed.rglob("*")):
        assert installed in path.resolve(strict=True).parents
        content = path.read_bytes()
        if content.startswith(b"\x7fELF"):
            content = run(["readelf", "-d", path], text=False).stdout
        assert bytes(build) not in content and b"/first" not in content, path
    assert run([installed / "bin/ructinfo"]).returncode == 0


def test_the_wrappers_work_through_symbolic_links(project):
    for name, source in (("mpicc", "app.c"), ("mpicxx", "app.cpp")):
        (project.folder / f"{name}.other").symlink_to(project.prefix / "bin" / name)
        project.do(f"./{name}.other", source, "-o", "app")
        project.check("./app")


def test_a_comma_in_the_prefix_does_not_split_the_rpath(project):
    project.prefix = shutil.copytree(project.prefix, project.folder / "a,b", symlinks=True)
    project.do(project.prefix / "bin/ructcc", "app.c", "-o", "app")
    project.check("./app")


@needs("make")
def test_a_makefile_finds_mpicc_on_the_path(project):
    project.write("Makefile", "CC = mpicc\napp: app.o\n")
    project.do("make", PATH=f"{project.prefix}/bin:{os.environ['PATH']}")
    project.check("./app")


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
    flags = project.do("pkg-config", "--cflags", "--libs", "ructmpi", PKG_CONFIG_PATH=folder)
    project.do("cc", "app.c", "-o", "app", *shlex.split(flags))
    project.check("./app")


def test_cmakes_findmpi_finds_ructmpi_from_mpi_home(project, unsanitized):
    project.write(
        "CMakeLists.txt",
        """cmake_minimum_required(VERSION 3.18)
        project(app C CXX)
        find_package(MPI 5.0 REQUIRED)
        add_executable(in_c app.c)
        target_link_libraries(in_c MPI::MPI_C)
        add_executable(in_cxx app.cpp)
        target_link_libraries(in_cxx MPI::MPI_CXX)
        enable_testing()
        add_test(NAME app COMMAND "${MPIEXEC_EXECUTABLE}" ${MPIEXEC_NUMPROC_FLAG} 3 ./in_cxx)
        set_tests_properties(app PROPERTIES PASS_REGULAR_EXPRESSION "3 1")
        file(WRITE launcher "${MPIEXEC_EXECUTABLE}")
        """,
    )
    project.do("cmake", "-B", "b", f"-DMPI_HOME={project.prefix}")
    project.do("cmake", "--build", "b", "--target", "all", "test")
    project.check("b/in_c", "b/in_cxx")
    assert (project.folder / "launcher").read_text() == str(project.prefix / "bin/mpiexec")


def test_cmake_finds_our_package(project):
    project.write(
        "CMakeLists.txt",
        """cmake_minimum_required(VERSION 3.18)
        project(app C)
        find_package(ructmpi 0.1 REQUIRED)
        add_executable(app app.c)
        target_link_libraries(app ructmpi::ructmpi)
        enable_testing()
        add_test(NAME app COMMAND ructmpi::ructrun -n 2 $<TARGET_FILE:app>)
        """,
    )
    project.do("cmake", "-B", "b", f"-DCMAKE_PREFIX_PATH={project.prefix}")
    project.do("cmake", "--build", "b", "--target", "all", "test")
    project.check("b/app")


@needs("meson")
@pytest.mark.parametrize("method", ["auto", "config-tool"])
def test_meson_finds_ructmpi(project, unsanitized, method):
    project.write(
        "meson.build",
        f"""project('app', 'c')
        executable('app', 'app.c', dependencies: dependency('mpi', method: '{method}'))
        """,
    )
    project.env["PATH"] = f"{project.prefix}/bin:{os.environ['PATH']}"
    if method == "auto":
        project.env["PKG_CONFIG_PATH"] = str(project.prefix / "lib/ructmpi/pkgconfig")
    project.do("meson", "setup", "b")
    project.do("meson", "compile", "-C", "b")
    project.check("b/app")


@needs("autoconf")
def test_autoconf_finds_ructmpi_even_when_it_probes_for_lmpi(project, unsanitized):
    project.write(
        "configure.ac",
        """AC_INIT([app], [1])
        AC_PROG_CC([mpicc])
        AC_CHECK_LIB([mpi], [MPI_Init], [], [AC_MSG_ERROR([no MPI])])
        AC_CONFIG_FILES([Makefile])
        AC_OUTPUT
        """,
    )
    project.write(
        "Makefile.in", "app: app.c\n\t@CC@ @CFLAGS@ -Wl,--no-as-needed app.c @LIBS@ -o app\n"
    )
    project.env["PATH"] = f"{project.prefix}/bin:{os.environ['PATH']}"
    for command in ("autoconf", "./configure", "make"):
        project.do(command)
    project.check("./app")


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
        project(app C)
        include(FetchContent)
        FetchContent_Declare(ructmpi GIT_REPOSITORY "{source.as_uri()}" GIT_TAG main)
        FetchContent_MakeAvailable(ructmpi)
        add_executable(app app.c)
        target_link_libraries(app ructmpi::ructmpi)
        enable_testing()
        add_test(NAME app COMMAND ructmpi::ructrun -n 3 $<TARGET_FILE:app>)
        set_tests_properties(app PROPERTIES PASS_REGULAR_EXPRESSION "3 1")
        """,
    )
    # With no build type nothing is optimised, which keeps this short.
    generator = ["-G", "Ninja"] if shutil.which("ninja") else []
    project.do("cmake", "-B", "b", *generator, "-DRUCT_LTO=OFF", "-DRUCT_NVCC=OFF")
    project.do("cmake", "--build", "b", "--parallel", str(os.cpu_count()))
    project.do("cmake", "--build", "b", "--target", "test")
    project.prefix = project.folder / "prefix"
    project.do("cmake", "--install", "b", "--prefix", project.prefix)
    for folder in (source, project.folder / "b"):
        shutil.rmtree(folder)
    project.check_the_main_job()


def pack(project, build, generator):
    project.do("cpack", "--config", build / "CPackConfig.cmake", "-G", generator, "-B", "packed")
    (package,) = (project.folder / "packed").glob("ructmpi*")
    return package


def test_the_tarball_works_wherever_it_is_unpacked(project, build, unsanitized):
    project.do("tar", "xf", pack(project, build, "TGZ"))
    project.prefix = next(project.folder.glob("ructmpi-*")).rename(project.folder / "else where")
    project.check_the_main_job()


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


@pytest.mark.parametrize("command", sorted(COMMANDS))
def test_a_manual_page_has_every_option_of_its_commands_help(run, installed, command):
    page = (installed / f"share/man/man1/{command}.1").read_text().replace("\\-", "-")
    helped = run([installed / "bin" / command, "--help"]).stdout
    options = set(re.findall(r"(?<![\w-])--?[a-zA-Z][\w:-]*", helped))
    assert options and {option for option in options if option not in page} == set()
