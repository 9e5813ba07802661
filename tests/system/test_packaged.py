"""Packaged programs give their answers on ructmpi, untouched and with no flag."""

import gzip
import re

import foreign
import pytest
from packaged import installed, petsc_solver, python_with_mpi4py_wheel

MELT = """
units lj
lattice fcc 0.8442
region box block 0 8 0 8 0 8
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 1.44 87287 loop geom
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0 2.5
fix 1 all nve
thermo 10
run 50
"""

MESH = """
from mpi4py import MPI
from dolfinx import mesh
topology = mesh.create_unit_square(MPI.COMM_WORLD, 16, 16).topology
if MPI.COMM_WORLD.rank == 0:
    print(topology.index_map(2).size_global, topology.index_map(0).size_global)
"""

PYTHON = """
from array import array
from mpi4py import MPI
world = MPI.COMM_WORLD
half = world.Split(world.rank % 2, -world.rank).Dup()
values = array("d", [world.rank + 0.5] * 3)
world.Allreduce(MPI.IN_PLACE, values)
status = MPI.Status()
sent = world.isend({"from": world.rank}, (world.rank + 1) % world.size, tag=7)
got = world.recv(source=MPI.ANY_SOURCE, status=status)
sent.wait()
try:
    world.Send(values, world.size)
except MPI.Exception as error:
    refused = error.Get_error_class() == MPI.ERR_RANK
said = [half.rank, half.allreduce([world.rank]), list(values), got, status.source, refused]
for line in world.gather(said) or []:
    print(line)
"""


def test_hpcc_passes_its_own_checks_and_finds_the_same_solution(jobs):
    def take_report():
        path = jobs.folder / "hpccoutf.txt"
        text = path.read_text()
        path.unlink()  # The next run would append to it.
        return text, dict(re.findall(r"^(\w+)=(\S+)$", text, re.M))

    example = installed("usr/share/doc/hpcc/examples/_hpccinf.txt*")
    text = (gzip.decompress if example.suffix == ".gz" else bytes)(example.read_bytes()).decode()
    (jobs.folder / "hpccinf.txt").write_text(re.sub(r"\d+( +Ns)", r"200\1", text))
    jobs.ours("openmpi", 4, "hpcc")
    report, summary = take_report()
    assert (summary["Success"], summary["CommWorldProcs"]) == ("1", "4")
    assert summary["MPIRandomAccess_Errors"] == "0" and float(summary["MPIFFT_maxErr"]) < 1e-12
    assert "PASSED" in report and "FAILED" not in report
    jobs.open_mpi(4, "hpcc")
    _, theirs = take_report()
    for norm in ("HPL_Anorm1", "HPL_AnormI", "HPL_BnormI", "HPL_Xnorm1", "HPL_XnormI"):
        assert float(summary[norm]) == pytest.approx(float(theirs[norm]), rel=1e-5)


def test_lammps_follows_the_same_trajectory(jobs):
    def table(output):
        assert "with 4 MPI tasks" in output or "on 4 procs" in output
        rows = re.search(r"Press *\n(.*)Loop time", output, re.S)[1]
        return [float(number) for number in rows.split()]

    (jobs.folder / "in.lj").write_text(MELT)
    command = ["lmp", "-in", "in.lj"]
    ours = table(jobs.ours("openmpi", 4, *command).stdout)
    assert len(ours) == 36 and ours == pytest.approx(table(jobs.open_mpi(4, *command)), rel=1e-7)


def test_debians_mpi4py_gives_the_same_answers(jobs):
    installed("usr/lib/python3/dist-packages/mpi4py")
    command = ["/usr/bin/python3", "-c", PYTHON]
    ours = jobs.ours("openmpi", 3, *command).stdout
    assert ours.count("\n") == 3 and ours == jobs.open_mpi(3, *command)


@pytest.mark.parametrize("abi", ["openmpi", "mpich"])
def test_mpi4pys_wheel_takes_either_abi(jobs, abi):
    output = jobs.ours(abi, 2, python_with_mpi4py_wheel(jobs, abi), "-c", PYTHON).stdout
    assert output.splitlines() == [
        f"[0, [{rank}], [2.0, 2.0, 2.0], {{'from': {1 - rank}}}, {1 - rank}, True]"
        for rank in (0, 1)
    ]


@pytest.mark.parametrize(("program", "abi"), [("NPopenmpi", "openmpi"), ("NPmpich2", "mpich")])
def test_netpipe_finds_every_message_intact(jobs, program, abi):
    done = jobs.ours(abi, 2, program, "-i", "-n", "5", "-u", "1100000")
    assert (done.stdout + done.stderr).count("Integrity check passed") > 30
    assert "failed" not in done.stdout + done.stderr


@pytest.mark.parametrize("abi", ["openmpi", "mpich"])
def test_scalapack_passes_its_residual_checks(jobs, abi):
    program = installed(f"usr/lib/*/scalapack/{abi}-tests/xdlu")
    (jobs.folder / "LU.dat").write_bytes(program.with_name("LU.dat").read_bytes())
    output = jobs.ours(abi, 4, program).stdout
    counts = re.findall(r"(\d+) tests (?:completed and )?(passed|failed|skipped)", output)
    assert counts == [("240", "passed"), ("0", "failed"), ("0", "skipped")]


# Each is a set of PETSc's options.
PETSC_WAYS = [
    ["-pc_type", "bjacobi"],
    ["-pc_type", "gamg"],
    ["-pc_type", "hypre"],
    ["-pc_type", "lu", "-pc_factor_mat_solver_type", "mumps"],
    ["-pc_type", "lu", "-pc_factor_mat_solver_type", "superlu_dist"],
    ["-sf_type", "window"],
    ["-sf_type", "window", "-sf_window_sync", "active"],
    ["-sf_type", "window", "-sf_window_sync", "lock"],
    ["-sf_type", "neighbor"],
]


def test_petsc_solves_as_under_its_own_mpi(jobs):
    command = petsc_solver(jobs)
    wanted = float(jobs.open_mpi(3, *command))
    for options in PETSC_WAYS:
        norm = float(jobs.ours("openmpi", 3, *command, *options).stdout)
        assert norm == pytest.approx(wanted, rel=1e-7), options


def test_fenics_builds_its_mesh(jobs):
    installed("usr/lib/petscdir/*/*/lib/python3/dist-packages/dolfinx")
    jobs.env["SCOTCH_PTHREAD_NUMBER"] = "1"
    output = jobs.ours("openmpi", 2, "/usr/bin/python3", "-c", MESH).stdout
    assert output == "512 289\n"


def test_pt_scotch_halves_a_grid(jobs):
    def neighbours(point):
        steps = ((-16, point >= 16), (-1, point % 16), (1, point % 16 < 15), (16, point < 240))
        return [point + step for step, inside in steps if inside]

    rows = [" ".join(map(str, [len(row), *row])) for row in map(neighbours, range(256))]
    (jobs.folder / "grid.grf").write_text("\n".join(["0", "256 960", "0 000", *rows, ""]))
    jobs.env["SCOTCH_PTHREAD_NUMBER"] = "1"
    jobs.ours("openmpi", 2, "dgpart", "2", "grid.grf", "grid.map", "-Cd")
    numbers = [int(word) for word in (jobs.folder / "grid.map").read_text().split()[1:]]
    part = dict(zip(numbers[::2], numbers[1::2], strict=True))
    cut = sum(part[a] < part[b] for a in range(256) for b in neighbours(a))
    assert 16 <= cut <= 18 and 120 <= sum(part.values()) <= 136


def test_intels_benchmarks_all_run_to_their_end(jobs):
    program = foreign.conda("intel") / "bin/IMB-MPI1"
    output = jobs.ours("mpich", 2, program, "-msglog", "2:16", "-iter", "5").stdout
    listed = re.findall(r"^# (\w+)$", output.partition("Benchmarks to run")[2], re.M)
    assert len(listed) >= 17 and re.findall(r"# Benchmarking (\w+)", output) == listed
    assert len(re.findall(r"^ +65536 ", output, re.M)) == len(listed) - 1  # Barrier has no size.
    assert "All processes entering MPI_Finalize" in output
