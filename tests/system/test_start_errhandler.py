"""The initial error handler, which the launch chooses."""

import pytest
from starts import column


@pytest.mark.parametrize(
    ("flags", "initial", "returns"),
    [
        ([], "mpi_errors_are_fatal", "0"),
        (["-initial-errhandler", "mpi_errors_abort"], "mpi_errors_abort", "0"),
        (["-initial-errhandler", "MPI_ERRORS_RETURN"], "mpi_errors_return", "1"),
    ],
)
def test_world_self_and_info_env_have_the_chosen_handler(
    ructrun, programs, flags, initial, returns
):
    job = ructrun(2, *flags, programs / "start")
    assert column(job.stdout, "initial") == f"{initial} {initial}"
    assert column(job.stdout, "returns") == f"{returns} {returns}"


@pytest.mark.parametrize(
    ("fault", "words"),
    [({"RUCT_SHM": "maybe"}, "RUCT_SHM"), ({"SLURM_STEP_NUM_TASKS": "2"}, "--mpi=pmi2")],
)
def test_a_failed_start_is_mpi_inits_return_value(run, programs, fault, words):
    job = run([programs / "start"], env=fault | {"RUCT_INITIAL_ERRHANDLER": "mpi_errors_return"})
    assert (job.returncode, job.stderr) == (3, "")
    assert job.stdout.startswith("MPI_Init returned") and words in job.stdout
