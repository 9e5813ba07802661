"""Packaged programs that write HDF5 and netCDF files in parallel."""

import foreign
import pytest
from packaged import installed

PYTHON = "/usr/bin/python3"

H5PY = """
from mpi4py import MPI
import h5py, numpy as np
w = MPI.COMM_WORLD
full = np.arange(64 * 48.0).reshape(64, 48)
mine = np.s_[:, 12 * w.rank:12 * w.rank + 12]
with h5py.File("a.h5", "w", driver="mpio", comm=w) as f:
    f.create_dataset("independent", full.shape, "f8")[mine] = full[mine]
    for name, how in ("collective", {}), ("gzip", dict(chunks=(16, 16), compression="gzip")):
        d = f.create_dataset(name, full.shape, "f8", **how)
        with d.collective:
            d[mine] = full[mine]
with h5py.File("a.h5", "r", driver="mpio", comm=w) as f:
    with f["collective"].collective:
        total = w.allreduce(f["collective"][w.rank::4, :].sum())
if w.rank == 0:
    with h5py.File("a.h5", "r") as f:
        print("answer", w.size, total, sum(bool((f[n][:] == full).all()) for n in f))
"""

PNETCDF = r"""
#include <pnetcdf.h>
#include <stdio.h>
#define OK(call) if (call) MPI_Abort(MPI_COMM_WORLD, __LINE__)
int main(int argc, char **argv)
{
    int rank, ranks, file, dimensions[2], variable;
    double columns[8][4], rows[2][16], sum = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int i = 0; i < 32; i++) columns[i / 4][i % 4] = 16 * (i / 4) + 4 * rank + i % 4;
    OK(ncmpi_create(MPI_COMM_WORLD, argv[1], NC_CLOBBER | NC_64BIT_DATA, MPI_INFO_NULL, &file));
    OK(ncmpi_def_dim(file, "t", NC_UNLIMITED, dimensions));
    OK(ncmpi_def_dim(file, "x", 16, dimensions + 1));
    OK(ncmpi_def_var(file, "v", NC_DOUBLE, 2, dimensions, &variable));
    OK(ncmpi_enddef(file));
    OK(ncmpi_put_vara_double_all(file, variable, (MPI_Offset[]){0, 4 * rank},
                                 (MPI_Offset[]){8, 4}, *columns));
    OK(ncmpi_close(file));
    OK(ncmpi_open(MPI_COMM_WORLD, argv[2], NC_NOWRITE, MPI_INFO_NULL, &file));
    OK(ncmpi_get_vara_double_all(file, variable, (MPI_Offset[]){2 * rank, 0},
                                 (MPI_Offset[]){2, 16}, *rows));
    OK(ncmpi_close(file));
    for (int i = 0; i < 32; i++) sum += rows[i / 16][i % 16] * (32 * rank + i);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0) printf("answer %d %.0f\n", ranks, sum);
    return MPI_Finalize();
}
"""

MEEP = """
import meep as mp
s = mp.Simulation(cell_size=mp.Vector3(8, 4), resolution=10, boundary_layers=[mp.PML(1)],
    geometry=[mp.Block(mp.Vector3(mp.inf, 1, mp.inf), material=mp.Medium(epsilon=12))],
    sources=[mp.Source(mp.ContinuousSource(0.15), mp.Ez, mp.Vector3(-2))])
s.run(mp.at_end(mp.output_efield_z), until=20)
print("answer", mp.count_processors(), s.get_field_point(mp.Ez, mp.Vector3(1)).real)
"""

DOLFINX = """
from mpi4py import MPI
import numpy as np, ufl
from dolfinx import fem, io, mesh
w = MPI.COMM_WORLD
m = mesh.create_unit_square(w, 16, 16)
V = fem.FunctionSpace(m, ("Lagrange", 1))
edge = mesh.locate_entities_boundary(m, 1, lambda x: np.full(x.shape[1], True))
bc = fem.dirichletbc(0.0, fem.locate_dofs_topological(V, 1, edge), V)
u, v = ufl.TrialFunction(V), ufl.TestFunction(V)
uh = fem.petsc.LinearProblem(ufl.inner(ufl.grad(u), ufl.grad(v)) * ufl.dx, v * ufl.dx, bcs=[bc],
                             petsc_options={"ksp_type": "cg", "ksp_rtol": 1e-12}).solve()
total = w.allreduce(fem.assemble_scalar(fem.form(uh * ufl.dx)))
with io.XDMFFile(w, "u.xdmf", "w") as f:
    f.write_mesh(m)
    f.write_function(uh)
with io.XDMFFile(w, "u.xdmf", "r") as f:
    cells = f.read_mesh().topology.index_map(2).size_global
if w.rank == 0:
    print("answer", w.size, cells, total)
"""


def run_script(jobs, ranks, text):
    (jobs.folder / "t.py").write_text(text)
    lines = jobs.ours("openmpi", ranks, PYTHON, "t.py").stdout.splitlines()
    return next(line.split()[1:] for line in lines if line.startswith("answer "))


def test_h5py_writes_independently_collectively_and_compressed(jobs):
    installed("usr/lib/python3/dist-packages/h5py/_debian_h5py_mpi")
    assert run_script(jobs, 4, H5PY) == ["4", "4717056.0", "3"]


def test_pnetcdf_writes_the_bytes_that_open_mpi_does_and_each_reads_the_other(jobs):
    installed("usr/include/pnetcdf.h")
    foreign.need("mpicc.openmpi")
    (jobs.folder / "t.c").write_text(PNETCDF)
    foreign.succeed(jobs.run(["mpicc.openmpi", "t.c", "-o", "t", "-lpnetcdf"], cwd=jobs.folder))
    program, answer = jobs.folder / "t", "answer 4 690880\n"
    assert jobs.ours("openmpi", 4, program, "ours.nc", "ours.nc").stdout == answer
    assert jobs.open_mpi(4, program, "theirs.nc", "ours.nc") == answer
    assert jobs.ours("openmpi", 4, program, "ours.nc", "theirs.nc").stdout == answer
    assert (jobs.folder / "ours.nc").read_bytes() == (jobs.folder / "theirs.nc").read_bytes()


def test_meep_writes_its_field(jobs):
    installed("usr/lib/python3/dist-packages/meep")
    ranks, field = run_script(jobs, 2, MEEP)
    assert (ranks, float(field)) == ("2", pytest.approx(-0.023720233319, abs=1e-9))
    assert (jobs.folder / "t-ez-000020.00.h5").stat().st_size > 80 * 40 * 4


def test_dolfinx_solves_and_reads_its_mesh_back(jobs):
    installed("usr/lib/petscdir/*/*/lib/python3/dist-packages/dolfinx")
    jobs.env["XDG_CACHE_HOME"] = str(jobs.folder / "cache")
    ranks, cells, total = run_script(jobs, 2, DOLFINX)
    assert (ranks, cells, float(total)) == ("2", "512", pytest.approx(0.034702752314, abs=1e-9))
