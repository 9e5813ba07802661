"""An installed tree works after it is moved, and build systems choose it over the system's MPI."""

import os
import shlex
import shutil

import pytest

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
        done = self.run(command, cwd=self.folder, env=self.env | env)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def check(self, *programs):
        for program in programs:
            assert f"{self.prefix}/lib/libructmpi.so.1 " in os.path.normpath(self.library(program))
            assert self.do(self.prefix / "bin/mpiexec", "-n", "3", program) == "3 1\n" * 3

    def library(self, program):
        (line,) = [line for line in self.do("ldd", program).splitlines() if "mpi." in line]
        return line.partition("=> ")[2]


@pytest.fixture
def project(run, installed, tmp_path, sanitizers):
    return Project(run, tmp_path, installed, sanitizers)


def test_the_tree_holds_what_users_look_for_and_no_path_of_the_build(run, build, installed):
    commands = {"ructrun", "ructcc", "ructcxx", "ructinfo", "mpicc", "mpicxx", "mpiexec", "mpirun"}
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


@needs("pkg-config")
def test_pkg_config_gives_the_flags(project):
    folder = str(project.prefix / "lib/pkgconfig")
    flags = project.do("pkg-config", "--cflags", "--libs", "ructmpi", PKG_CONFIG_PATH=folder)
    project.do("cc", "app.c", "-o", "app", *shlex.split(flags))
    project.check("./app")


def test_cmakes_findmpi_takes_ours_from_mpi_home(project):
    project.write(
        "CMakeLists.txt",
        """cmake_minimum_required(VERSION 3.18)
        project(app C CXX)
        find_package(MPI 5.0 REQUIRED)
        add_executable(in_c app.c)
        target_link_libraries(in_c MPI::MPI_C)
        add_executable(in_cxx app.cpp)
        target_link_libraries(in_cxx MPI::MPI_CXX)
        file(WRITE launcher "${MPIEXEC_EXECUTABLE}")
        """,
    )
    project.do("cmake", "-B", "b", f"-DMPI_HOME={project.prefix}")
    project.do("cmake", "--build", "b")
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
def test_meson_takes_ours(project, method):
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
