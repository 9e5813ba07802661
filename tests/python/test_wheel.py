"""What pip installs, with no variable set, on a system that has Open MPI too."""

import os
import subprocess
from pathlib import Path

import pytest

SIZE = """
#include <mpi.h>
#include <stdio.h>
int main(void)
{
    int size;
    MPI_Init(NULL, NULL);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    printf("%d\\n", size);
    return MPI_Finalize();
}
"""
SIZE_IN_FORTRAN = """
use mpi
integer :: size, error
call MPI_Init(error)
call MPI_Comm_size(MPI_COMM_WORLD, size, error)
print '(i0)', size
call MPI_Finalize(error)
end
"""

# Each rank prints the sum, and every MPI, UCX and hwloc that it has loaded.
SUM = """
import re
from mpi4py import MPI
total = MPI.COMM_WORLD.allreduce(1)
pattern = r"/\\S*/lib(?:ructmpi|mpi|ucp|hwloc)\\S*"
print(total, *sorted(set(re.findall(pattern, open("/proc/self/maps").read()))))
"""


def check_sums(job, size, root):
    lines = [line.split() for line in job.stdout.splitlines()]
    assert (job.returncode, job.stderr) == (0, "")
    assert [line[0] for line in lines] == [str(size)] * size
    for _, *libraries in lines:
        assert f"{root}/lib/libructmpi_mpich.so.1" in libraries
        assert all(library.startswith(str(root)) for library in libraries), libraries


def test_mpi4py_loads_ructmpi_alone_and_under_mpiexec(run, plain):
    python = [plain / "bin/python", "-c", SUM]
    check_sums(run(python), 1, plain)
    check_sums(run([plain / "bin/mpiexec", "-n", 4, *python]), 4, plain)


def test_the_wheel_runs_where_ucx_and_hwloc_are_not_installed(run, plain, tmp_path):
    if run(["unshare", "-Urm", "true"]).returncode:
        pytest.skip("this needs user namespaces")
    listing = subprocess.check_output(["/sbin/ldconfig", "-p"], text=True).split()
    hidden = {
        os.path.realpath(word)
        for word in listing
        if word.startswith("/") and Path(word).name.startswith(("libuc", "libhwloc"))
    }
    assert len(hidden) >= 5
    (tmp_path / "empty").touch()
    hide = 'for file in $HIDDEN; do mount --bind empty "$file"; done; exec "$@"'
    job = run(
        ["unshare", "-Urm", "sh", "-ec", hide, "sh"]
        + [plain / "bin/mpiexec", "-n", 2, "--bind-to", "core", plain / "bin/python", "-c", SUM],
        env={"HIDDEN": " ".join(hidden), "RUCT_SHM": "0"},
        cwd=tmp_path,
    )
    check_sums(job, 2, plain)
    assert "/bundled/libucp" in job.stdout


def test_the_wrappers_and_the_swap_work_from_the_environment(run, plain, tmp_path):
    """A wheel has no symbolic links, of which both rely on some."""
    (tmp_path / "size.c").write_text(SIZE)
    (tmp_path / "size.f90").write_text(SIZE_IN_FORTRAN)
    for compiler, source in [
        (plain / "bin/mpicc", "size.c"),
        (plain / "bin/mpifort", "size.f90"),
        ("mpicc.openmpi", "size.c"),
        ("mpifort.openmpi", "size.f90"),
    ]:
        built = run([compiler, source], cwd=tmp_path)
        assert built.returncode == 0, built.stderr
        for wrapper in (["env"], ["env", "-u", "LD_AUDIT"]):
            job = run([plain / "bin/mpirun", "-n", 2, *wrapper, tmp_path / "a.out"])
            assert job.stdout == "2\n2\n", job.stderr


def test_each_library_is_in_the_wheel_once(plain):
    contents = [file.read_bytes() for file in (plain / "lib").glob("**/lib*mpi*.so*")]
    large = [content for content in contents if len(content) > 100_000]
    assert len(large) >= 3 and len(set(large)) == len(large)
