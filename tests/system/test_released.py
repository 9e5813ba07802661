"""Whatever has been released is still there: see tests/released/README.md."""

import pytest
import record_release
from record_release import LISTS, recorded

SYMBOL_LISTS = sorted(str(path.relative_to(LISTS)) for path in LISTS.glob("symbols/*.txt"))


@pytest.fixture(scope="module")
def prefix(run, build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    done = run(["cmake", "--install", build, "--prefix", folder])
    assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture(scope="module")
def surface(prefix):
    # This library has become a link, which the script does not follow.
    stand_in = record_release.symbols(prefix / "lib/ructmpi/fortran.so")
    return record_release.surface(prefix) | {"symbols/fortran.so.txt": stand_in}


def released(name):
    lines = recorded(name)
    assert lines, f"{name} is empty"
    return lines


@pytest.mark.parametrize(
    "name", ["files.txt", "sonames.txt", "constants.txt", "supported.txt", *SYMBOL_LISTS]
)
def test_the_installed_tree_has_every_line_of_a_list(surface, name):
    assert [line for line in released(name) if line not in surface[name]] == []


def test_every_setting_is_known_and_takes_its_values(run, prefix, surface):
    for line in released("settings.txt"):
        name, _, value = line.partition("=")
        assert name in surface["settings.txt"]
        if value and line not in surface["settings.txt"]:  # ructinfo does not list every spelling.
            done = run([prefix / "bin/ructinfo"], env={name: value})
            assert (done.returncode, done.stderr) == (0, ""), line


@pytest.mark.parametrize("dash", ["", "-"], ids=["one-dash", "two-dashes"])
def test_ructrun_takes_every_flag_with_its_values(run, prefix, dash):
    """--version is reached only if the flag before it has taken exactly its own values."""
    for line in released("ructrun_flags.txt"):
        done = run([prefix / "bin/ructrun", *f"{dash}{line}".split(), "--version"])
        start = "Usage: ructrun" if line in ("-h", "-help") else "ructrun (ructmpi)"
        assert done.returncode == 0 and done.stdout.startswith(start), f"{line}: {done.stderr}"


@pytest.mark.parametrize("wrapper", ["ructcc", "ructcxx"])
def test_a_wrapper_keeps_every_flag_of_its_own_from_the_compiler(run, prefix, wrapper):
    env = dict.fromkeys(["RUCTMPI_CC", "RUCTMPI_CXX"], "echo compiler")

    def reaches_compiler(flag):
        done = run([prefix / "bin" / wrapper, flag], env=env)
        assert done.returncode == 0, f"{flag}: {done.stderr}"
        return done.stdout.startswith("compiler ") and flag in done.stdout.split()

    assert reaches_compiler("--not-a-flag-of-ours")
    assert list(filter(reaches_compiler, released("wrapper_flags.txt"))) == []
