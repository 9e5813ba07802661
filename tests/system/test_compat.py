"""The compatibility suite, one test per program."""

import shutil

import pytest
import run as compat
from foreign import succeed


@pytest.fixture(scope="module")
def suite(build):
    # Open MPI's outcomes do not depend on our build, so all trees of a checkout share them.
    return compat.Suite(build, compat.HERE.parent / ".pytest_cache/compat-peer")


@pytest.mark.skipif(not compat.peer_is_installed(), reason="Debian's Open MPI is not installed")
@pytest.mark.parametrize("source", compat.programs(), ids=lambda source: source.stem)
def test_a_program_behaves_as_under_open_mpi(suite, source, record_property):
    for note in suite.compare(source):
        record_property("self-checked", note)


@pytest.mark.skipif(not compat.peer_is_installed(), reason="Debian's Open MPI is not installed")
@pytest.mark.parametrize("abi", compat.ABI_COMPILERS)
@pytest.mark.parametrize("source", compat.programs(), ids=lambda source: source.stem)
def test_a_program_behaves_the_same_in_another_abi(suite, source, abi):
    if not shutil.which(compat.ABI_COMPILERS[abi]):
        pytest.skip(f"{compat.ABI_COMPILERS[abi]} is not installed")
    suite.compare_relinked(source, abi, compat.ABI_RANKS)


@pytest.mark.skipif(not compat.peer_is_installed(), reason="Debian's Open MPI is not installed")
@pytest.mark.parametrize("source", compat.programs(), ids=lambda source: source.stem)
def test_a_program_behaves_the_same_across_hosts(suite, source, build, cluster):
    """Each rank has peers over shared memory and over UCX."""
    placement = ["--host", "n1:3,n2:2", "--map-by", "node", "-x", "COMPAT_LOG"]
    suite.compare_launched(source, cluster.on("head", build / "bin/ructrun", *placement), 5)


def test_every_supported_function_is_called_by_some_program(suite):
    assert suite.uncalled(compat.programs()) == []


def test_the_queries_for_other_makers_gpus_say_no(run, build, tmp_path):
    """These extensions are in no program of the suite, which uses only mpi.h."""
    text = """#include <mpi.h>
        #include <mpi-ext.h>
        int main(void) {
            MPI_Init(0, 0);
            int any = MPIX_Query_hip_support() | MPIX_Query_rocm_support();
            return any | MPIX_Query_ze_support() | MPI_Finalize();
        }"""
    succeed(run([build / "bin/ructcc", "-xc", "-", "-o", tmp_path / "query"], input=text))
    succeed(run([tmp_path / "query"]))


def test_a_function_that_is_only_imported_or_only_fails_counts_as_uncalled(suite, tmp_path):
    source = tmp_path / "few_calls.c"
    source.write_text("""#include <mpi.h>
        int main(int argc, char **argv) {
            MPI_Init(&argc, &argv);
            if (argc > 1) { MPI_Barrier(MPI_COMM_WORLD); }
            MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
            MPI_Send(&argc, -1, MPI_INT, 0, 0, MPI_COMM_WORLD);
            return MPI_Finalize();
        }""")
    called = suite.supported() - set(suite.uncalled([source]))
    assert called == {"MPI_Init", "MPI_Comm_set_errhandler", "MPI_Finalize"}


@pytest.mark.skipif(not compat.peer_is_installed(), reason="Debian's Open MPI is not installed")
@pytest.mark.parametrize(
    ("name", "body", "complaint"),
    [
        ("differs", 'say("%d", IS_PEER); return MPI_Finalize();', r"-0: 1\n\+0: 0"),
        ("fails_alone", "CHECK(IS_PEER); return MPI_Finalize();", "ructmpi.*exit status 99"),
        ("fails_alike", "MPI_Finalize(); return 3;", "exit status 3, not 0"),
    ],
)
def test_the_runner_rejects_a_bad_outcome(build, tmp_path, name, body, complaint):
    source = tmp_path / f"{name}.c"
    source.write_text(f'#include "compat.h"\nint main(void) {{ compat_init(0, 0); {body} }}\n')
    with pytest.raises(compat.Failure, match=complaint):
        compat.Suite(build, tmp_path).compare(source, [1])
