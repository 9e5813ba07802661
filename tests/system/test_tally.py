"""The closing count of scripts/test and .ci/run, and its rule for skipped tests."""

import itertools
import shutil
import sys

import pytest
from conftest import ROOT

EXPECTED = "needs a build with AddressSanitizer"
UNIT_TEST = """
#include "support/unit.h"
static void passes(UNUSED_STATE) {}
static void skips(UNUSED_STATE) { print_message("%s", REASON); skip(); }
int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(passes), cmocka_unit_test(skips)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
"""


@pytest.fixture
def tree(tmp_path):
    """A build tree with the results of one system test that passed."""
    (tmp_path / "Testing/Temporary").mkdir(parents=True)
    (tmp_path / "Testing/Temporary/LastTest.log").touch()
    (tmp_path / "pytest.xml").write_text("<testsuite><testcase/></testsuite>")
    return tmp_path


@pytest.fixture
def tally(run, tree):
    def count(ci):
        done = run([sys.executable, ROOT / "scripts/tally.py", tree], env={"CI": ci})
        return done.returncode, done.stdout

    return count


def run_pytest(run, tree, body, **env):
    text = f"import foreign, pytest\ndef test_passes(): pass\ndef test_skips(): {body}\n"
    (tree / "test_it.py").write_text(text)
    env["PYTHONPATH"] = f"{ROOT}/tests/system:{ROOT}/bench"
    done = run([sys.executable, "-m", "pytest", "--junitxml=pytest.xml"], cwd=tree, env=env)
    assert done.returncode == 0, done.stdout + done.stderr


def run_cmocka(run, tree, printed):
    (tree / "CTestTestfile.cmake").write_text("add_test(unit ./unit)\n")
    flags = [f"-I{ROOT}/tests", f'-DREASON="{printed}"', "-o", "unit", "-lcmocka"]
    for command in (["cc", "-xc", "-", *flags], ["ctest"]):
        done = run(command, cwd=tree, input=UNIT_TEST)
        assert done.returncode == 0, done.stdout + done.stderr
    (tree / "pytest.xml").write_text("<testsuite/>")


@pytest.mark.parametrize(
    ("framework", "reason"),
    [*itertools.product(["pytest", "cmocka"], [EXPECTED, "no such tool"]), ("cmocka", "")],
)
def test_a_skip_shows_its_reason_and_fails_in_ci_unless_expected(
    run, tree, tally, framework, reason
):
    if framework == "pytest":
        run_pytest(run, tree, f"pytest.skip({reason!r})")
    else:
        run_cmocka(run, tree, reason and rf"a remark\n{reason}\n")
    shown = reason or "no reason given"
    skipped = (0, f"Skipped 1: {shown}\n1 passed, 0 failed, 1 skipped\n")
    assert tally(ci="") == skipped
    status, output = tally(ci="true")
    if reason == EXPECTED:
        assert (status, output) == skipped
    else:
        assert status == 1
        assert output.endswith(
            f"skips: CI does not expect this skip: {shown}\n1 passed, 1 failed, 0 skipped\n"
        )


def test_a_failed_install_fails_in_ci(run, tree, tally):
    (tree / "micromamba").symlink_to(shutil.which("false"))
    path = f"{tree}:/usr/bin:/bin"
    run_pytest(run, tree, "foreign.conda('mpich5')", PATH=path, RUCTMPI_PEERS=str(tree / "peers"))
    assert tally(ci="")[0] == 0
    status, output = tally(ci="true")
    assert status == 1 and "micromamba could not install" in output


def test_errors_and_failures_outside_any_case_are_counted(tree, tally):
    (tree / "Testing/Temporary/LastTest.log").write_text(
        "1/2 Testing: a\n[ RUN      ] x\n[       OK ] x\n[ RUN      ] y\n[  SKIPPED ] y\n"
        " 1 SKIPPED TEST(S)\nTest Passed.\n"
        "2/2 Testing: leaks\n[ RUN      ] z\n[       OK ] z\nTest Failed.\n"
    )
    (tree / "pytest.xml").write_text(
        "<testsuite><testcase/><testcase><error/></testcase><testcase><skipped/></testcase>"
        "</testsuite>"
    )
    assert tally(ci="") == (1, "Skipped 2: no reason given\n3 passed, 2 failed, 2 skipped\n")


def test_a_tree_without_results_fails(tree, tally):
    (tree / "Testing/Temporary/LastTest.log").unlink()
    status, output = tally(ci="")
    assert status == 1 and "did not run to their end" in output
