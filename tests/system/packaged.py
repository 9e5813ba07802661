"""Runs packaged programs, which were built for other MPIs. The `jobs` fixture gives a Jobs."""

import os
import sys
from pathlib import Path

import foreign
import pytest
import run as compat
from foreign import OURS, succeed

SOLVE = r"""
#include <petscksp.h>
int main(int argc, char **argv)
{
    Mat matrix;
    Vec x, b;
    KSP solver;
    PetscInt n = 400, first, end;
    PetscReal norm;
    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, n, n, 3, NULL, 2, NULL,
                           &matrix));
    PetscCall(MatGetOwnershipRange(matrix, &first, &end));
    for (PetscInt i = first; i < end; i++) {
        PetscInt columns[] = {i - 1, i, i + 1 < n ? i + 1 : -1};
        PetscCall(MatSetValues(matrix, 1, &i, 3, columns, (double[]){-1, 2, -1}, INSERT_VALUES));
    }
    PetscCall(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY));
    PetscCall(MatCreateVecs(matrix, &x, &b));
    PetscCall(VecSet(b, 1));
    PetscCall(KSPCreate(PETSC_COMM_WORLD, &solver));
    PetscCall(KSPSetOperators(solver, matrix, matrix));
    PetscCall(KSPSetFromOptions(solver));
    PetscCall(KSPSolve(solver, b, x));
    PetscCall(VecNorm(x, NORM_2, &norm));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%.10g\n", norm));
    return PetscFinalize();
}
"""


class Jobs:
    """Runs a command in a scratch folder, on ructmpi or on Debian's Open MPI."""

    def __init__(self, run, build, folder):
        self.run, self.build, self.folder = run, build, folder
        self.env = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "TMPDIR": str(folder)}

    def ours(self, abi, ranks, *command, input=None):
        foreign.need(command[0])
        launcher = [self.build / "bin/ructrun", *foreign.watch(self.folder), "-n", ranks]
        command = [*launcher, *command]
        done = self.run(command, cwd=self.folder, env=self.env, timeout=120, input=input)
        succeed(done)
        ours = self.build / "lib" / OURS[abi]
        for_fortran = ours.with_name(ours.name.replace(".so", "_fortran.so"))
        assert foreign.loaded(self.folder) - {for_fortran} == {ours}
        return done

    def open_mpi(self, ranks, *command):
        foreign.need(compat.PEER_LAUNCHER[0])
        command = [*compat.PEER_LAUNCHER, "-n", ranks, *command]
        env = self.env | compat.PEER_SETTINGS
        return succeed(self.run(command, cwd=self.folder, env=env, timeout=120))


def installed(pattern):
    return next(Path("/").glob(pattern), None) or pytest.skip(f"/{pattern} is not installed")


def python_with_mpi4py_wheel(jobs, abi):
    """Installs PyPI's wheel once, in the user's cache, and has the jobs use it in that ABI."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = cache / f"ructmpi/mpi4py-{sys.implementation.cache_tag}"
    pip = [folder / "bin/pip", "install", "--only-binary=:all:", "--retries=1", "mpi4py==4.1.*"]
    if not list(folder.glob("lib/*/site-packages/mpi4py")):
        for command in ([sys.executable, "-m", "venv", folder], pip):
            if (done := jobs.run(command, timeout=120)).returncode:
                pytest.skip(f"pip could not install mpi4py's wheel: {done.stderr.strip()}")
    if abi == "mpich":  # Left to itself, the wheel takes the other.
        jobs.env["MPI4PY_MPIABI"] = abi
    return folder / "bin/python"


def petsc_solver(jobs):
    """Builds SOLVE. Gives its command, which takes PETSc's options and prints a norm."""
    foreign.need("mpicc.openmpi", "pkg-config")
    flags = jobs.run(["pkg-config", "--cflags", "--libs", "PETSc"])
    if flags.returncode:
        pytest.skip("Debian's PETSc is not installed")
    (jobs.folder / "solve.c").write_text(SOLVE)
    command = ["mpicc.openmpi", "solve.c", *flags.stdout.split(), "-o", "solve"]
    succeed(jobs.run(command, cwd=jobs.folder))
    return [jobs.folder / "solve", "-ksp_rtol", "1e-12"]
