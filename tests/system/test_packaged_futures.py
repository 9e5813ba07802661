"""mpi4py.futures, which talks to its workers over an intercommunicator."""

import pytest
from packaged import installed, python_with_mpi4py_wheel

TASKS = """
from mpi4py import MPI
from mpi4py.futures import MPICommExecutor, MPIPoolExecutor

def square(number):
    assert MPI.COMM_WORLD.rank > 0
    return number * number

if __name__ == "__main__":
    with {executor}() as executor:
        if executor is not None:
            print(sum(executor.map(square, range(20))), executor.submit(divmod, 1, 0).exception())
"""


@pytest.fixture(params=["debian", "wheel"])
def python(request, jobs):
    """The ABI and the interpreter."""
    if request.param == "wheel":
        return "mpich", python_with_mpi4py_wheel(jobs, "mpich")
    installed("usr/lib/python3/dist-packages/mpi4py")
    return "openmpi", "/usr/bin/python3"


@pytest.mark.parametrize(
    ("executor", "flags"), [("MPICommExecutor", []), ("MPIPoolExecutor", ["-m", "mpi4py.futures"])]
)
def test_workers_return_results_and_exceptions(jobs, python, executor, flags):
    abi, interpreter = python
    (jobs.folder / "tasks.py").write_text(TASKS.format(executor=executor))
    job = jobs.ours(abi, 3, interpreter, *flags, "tasks.py")
    assert job.stdout.startswith("2470 ") and job.stdout.endswith("by zero\n")
