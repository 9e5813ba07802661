"""Generates a PMPI tool that appends to a file the name of each function that a program calls."""

import json
import re
from pathlib import Path

PRELUDE = """\
#include <mpi.h>

#include <stdatomic.h>
#include <stdio.h>

static void record(atomic_flag *recorded, const char *name)
{
    FILE *log = atomic_flag_test_and_set(recorded) ? NULL : fopen(LOG, "a");
    if (log != NULL) {
        fprintf(log, "%s\\n", name);
        fclose(log);
    }
}
"""

# A call that returns an error code counts only if it succeeds.
ON_SUCCESS = "int code = {call}; if (code == MPI_SUCCESS) {{ {record}; }} return code;"
ON_ENTRY = "{record}; return {call};"


def wrapper(result: str, name: str, parameters: str) -> str:
    arguments = [
        re.findall(r"\w+", parameter.partition("[")[0])[-1]
        for parameter in parameters.split(",")
        if parameter.strip() not in ("void", "...")
    ]
    returns_code = result == "int" and not name.endswith(("_c2f", "_toint", "_Abort"))
    body = (ON_SUCCESS if returns_code else ON_ENTRY).format(
        call=f"P{name}({', '.join(arguments)})", record=f'record(&recorded, "{name}")'
    )
    flag = "static atomic_flag recorded = ATOMIC_FLAG_INIT;"
    return f"{result} {name}({parameters}) {{ {flag} {body} }}\n"


def source(header: str, names: set[str], log: Path) -> str:
    """The tool's C code, for these functions of a preprocessed mpi.h."""
    prototypes = re.findall(r"(\w+)\s+(MPI_\w+)\s*\(([^()]*)\)", header)
    wrappers = [wrapper(*prototype) for prototype in prototypes if prototype[1] in names]
    return f"#define LOG {json.dumps(str(log))}\n{PRELUDE}{''.join(wrappers)}"
