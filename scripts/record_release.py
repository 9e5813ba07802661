#!/usr/bin/env python3
"""Adds what an installed tree offers to the lists in tests/released. It never removes a line."""

import argparse
import os
import re
import subprocess
import tempfile
from pathlib import Path

LISTS = Path(__file__).resolve().parent.parent / "tests/released"

# These say which standard the header follows, so they may grow.
VERSION_MACROS = {"MPI_VERSION", "MPI_SUBVERSION", "MPI_ABI_SUBVERSION"}


def output(*command: str | Path, text: str = "") -> str:
    env = {k: v for k, v in os.environ.items() if not k.startswith("RUCT_")}
    return subprocess.check_output(command, input=text, env=env, text=True, timeout=120)


def files(prefix: Path) -> set[str]:
    """Without the parts of mpi.h in include/ructmpi, which no program includes by name."""
    names = {str(path.relative_to(prefix)) for path in prefix.rglob("*") if not path.is_dir()}
    return {name for name in names if not name.startswith("include/ructmpi/")}


def libraries(prefix: Path) -> list[Path]:
    regular = [path for path in prefix.glob("lib/**/*.so*") if not path.is_symlink()]
    return [path for path in regular if path.read_bytes().startswith(b"\x7fELF")]


def sonames(prefix: Path) -> set[str]:
    return {
        f"{path.relative_to(prefix)} {soname}"
        for path in libraries(prefix)
        for soname in re.findall(r"soname: \[(.*)\]", output("readelf", "-d", path))
    }


def symbols(library: Path) -> set[str]:
    """A data object comes with its size, since an executable may hold a copy of it."""
    rows = [row.split() for row in output("readelf", "-W", "--dyn-syms", library).splitlines()]
    return {
        f"{row[-1]} {int(row[2], 0)}" if row[3] == "OBJECT" else row[-1]
        for row in rows
        if len(row) >= 8 and row[0][0].isdigit() and row[6] != "UND"
        if not row[-1].startswith("ruct_fortran_")  # Only our own Fortran libraries import these.
    }


def without_aliases(names: set[str]) -> set[str]:
    """A Fortran entry point has a dozen spellings, which one generator makes. So the lists keep
    gfortran's, and all of MPI_Init's."""

    def is_alias(name: str) -> bool:
        stem = re.sub(r"(_f|_+)$", "", name.lower())
        usual = re.sub(r"^[op]mpi(x?)r?_", r"mpi\1_", stem) + "_"
        return usual != name and usual in names and usual != "mpi_init_"

    return {name for name in names if not is_alias(name)}


def constants(prefix: Path) -> set[str]:
    """The macros and enumerators of mpi.h and mpi-ext.h, with their values."""
    compiler = ["cc", f"-I{prefix}/include", "-xc", "-"]
    headers = "#include <mpi.h>\n#include <mpi-ext.h>\n#include <stdio.h>\n"
    macros = re.findall(r"#define (MPIX?_\w+) \S", output(*compiler, "-E", "-dM", text=headers))
    enumerators = re.findall(r"\b(MPIX?_\w+) *=", output(*compiler, "-E", "-P", text=headers))
    names = {*macros, *enumerators} - VERSION_MACROS
    calls = "".join(f'printf("{name} %ld\\n", (long)({name}));\n' for name in names)
    with tempfile.TemporaryDirectory() as scratch:
        output(*compiler, "-o", f"{scratch}/print", text=f"{headers}int main(void) {{ {calls} }}")
        return set(output(f"{scratch}/print").splitlines())


def settings(report: str) -> set[str]:
    """Each name in ructinfo's report, and NAME=CHOICE for each choice."""
    found = set(re.findall(r"^  (RUCT_\w+)", report, re.M))
    for name, choices in re.findall(r"^  (RUCT_\w+)=.*one of (.*)\)", report, re.M):
        found |= {f"{name}={choice}" for choice in choices.split(", ")}
    return found


def surface(prefix: Path) -> dict[str, set[str]]:
    """The lines that the tree would put in each list, by the list's path in tests/released."""
    report, _, functions = output(prefix / "bin/ructinfo").partition("Supported functions")
    return {
        "files.txt": files(prefix),
        "sonames.txt": sonames(prefix),
        "constants.txt": constants(prefix),
        "settings.txt": settings(report),
        "supported.txt": set(re.findall(r"\bMPIX?_\w+", functions.partition("\n")[2])),
    } | {f"symbols/{path.name}.txt": symbols(path) for path in libraries(prefix)}


def recorded(name: str) -> list[str]:
    return (LISTS / name).read_text().splitlines()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "prefix", type=Path, help="where the release, without sanitizers, is installed"
    )
    prefix = parser.parse_args().prefix.resolve()
    if not (prefix / "share/man").exists():
        parser.error(f"{prefix} is not an installed tree; make one with cmake --install")
    for name, lines in surface(prefix).items():
        lines = without_aliases(lines) if "_fortran" in name else lines
        (LISTS / name).touch()
        before = set(recorded(name))
        (LISTS / name).write_text("".join(f"{line}\n" for line in sorted(before | lines)))
        print(f"{name}: {len(lines - before)} added")


if __name__ == "__main__":
    main()
