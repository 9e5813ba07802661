"""mpi.h is the standard ABI, and the library exports exactly what mpi.h declares."""

import re
import shutil

import document_functions
import peers
import pytest

SUPPORTED = [name for names in document_functions.supported_groups().values() for name in names]

# Prints the mangled type of each name, which spells out a prototype and the tags of its structs.
DESCRIBE = """
#include HEADER
#include <cstddef>
#include <cstdio>
#include <typeinfo>
template <class T> struct bytes { enum { size = sizeof(T), alignment = alignof(T) }; };
template <class R, class... A> struct bytes<R(A...)> { enum { size, alignment }; };
template <class R, class... A> struct bytes<R(A..., ...)> { enum { size, alignment }; };
#define CONSTANT(x) printf(#x " %s %lld\\n", typeid(+(x)).name(), (long long)(x));
#define FUNCTION(x) printf(#x " %s\\n", typeid(decltype(x)).name());
#define TYPE(x) printf(#x " %s %d %d\\n", typeid(x).name(), bytes<x>::size, bytes<x>::alignment);
#define FIELD(x) printf(#x " %zu %zu\\n", offsetof(MPI_Status, x), sizeof(MPI_Status().x));
"""
STATUS_FIELDS = {"MPI_SOURCE", "MPI_TAG", "MPI_ERROR", "MPI_internal"}


def succeed(done):
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def names_in(run, header):
    """Maps each of the header's MPI_ and PMPI_ names to its kind."""
    code = succeed(run(["cc", "-E", "-P", header]))
    macros = succeed(run(["cc", "-E", "-dM", header]))
    tags = set(re.findall(r"struct (\w+)", code))
    kinds = dict.fromkeys(set(re.findall(r"\bMPI_\w+", code)) - tags, "TYPE")
    kinds |= dict.fromkeys(
        re.findall(r"\b(?:int|double|MPI_\w+) (P?MPI_\w+) ?\(", code), "FUNCTION"
    )
    for statement in re.findall(r"typedef [^;{]*;", code):
        kinds |= dict.fromkeys(set(re.findall(r"\bMPI_\w+", statement)) - tags, "TYPE")
    kinds |= dict.fromkeys(re.findall(r"\b(MPI_\w+) *=", code), "CONSTANT")
    kinds |= dict.fromkeys(re.findall(r"#define (MPI_\w+) \S", macros), "CONSTANT")
    return kinds | dict.fromkeys(STATUS_FIELDS, "FIELD")


def describe(run, header, folder):
    calls = "\n".join(f"{kind}({name})" for name, kind in names_in(run, header).items())
    program = folder / header.stem
    command = ["c++", f'-DHEADER="{header}"', "-x", "c++", "-", "-o", program]
    succeed(run(command, input=f"{DESCRIBE} int main() {{ {calls} }}"))
    return dict(line.split(" ", 1) for line in succeed(run([program])).splitlines())


@pytest.fixture(scope="module")
def ours(run, build, tmp_path_factory):
    return describe(run, build / "include/mpi.h", tmp_path_factory.mktemp("abi"))


@pytest.fixture(scope="module")
def standard(run, tmp_path_factory):
    try:
        header = peers.conda_prefix("mpich5") / "include/mpi_abi.h"
    except peers.Unavailable as reason:
        pytest.skip(str(reason))
    return describe(run, header, tmp_path_factory.mktemp("abi"))


@pytest.fixture(scope="module")
def declared(run, build):
    kinds = names_in(run, build / "include/mpi.h")
    return {name for name, kind in kinds.items() if kind == "FUNCTION"}


@pytest.fixture(scope="module")
def exported(run, build):
    """Maps each exported name to its address."""
    table = succeed(run(["nm", "-D", "--defined-only", build / "lib/libructmpi.so.1"]))
    return {line.split()[2]: line.split()[0] for line in table.splitlines()}


@pytest.fixture
def ructcc(run, build, tmp_path):
    def compile_text(name, text, *flags):
        (tmp_path / f"{name}.c").write_text(f"#include <mpi.h>\n#include <stdio.h>\n{text}\n")
        succeed(run([build / "bin/ructcc", f"{name}.c", "-o", name, *flags], cwd=tmp_path))
        return tmp_path / name

    return compile_text


def test_every_constant_type_layout_and_prototype_is_the_standard_abis(ours, standard):
    assert len(standard) > 1700
    assert {name: ours.get(name) for name in standard} == standard


def test_the_header_adds_only_fortran_conversions_to_the_standard_abi(ours, standard):
    # MPICH 5.0 also lacks the large-count forms of the two partitioned calls.
    allowed = r"P?MPI_(\w+_(f2c|c2f)|Fint|F_STATUS(ES)?_IGNORE|P(send|recv)_init_c)"
    assert [name for name in ours.keys() - standard if not re.fullmatch(allowed, name)] == []


def test_extension_datatypes_take_handles_that_the_standard_leaves_free(build, ours):
    text = (build / "include/mpi-ext.h").read_text()
    handles = [int(value, 16) for value in re.findall(r"\(MPI_Datatype\)(0x\w+)", text)]
    taken = {int(what.split()[1]) for what in ours.values() if re.fullmatch(r"P\w+ \d+", what)}
    assert 0x209 in taken
    assert len(set(handles)) == len(handles) >= 2
    assert all(0x200 < handle < 0x400 and handle not in taken for handle in handles)


@pytest.mark.parametrize("standard_name", ["c89", "c99", "c17", "c++98", "c++20"])
def test_the_headers_compile_without_a_warning(run, build, standard_name):
    language = "c++" if "+" in standard_name else "c"
    text = "#include <mpi-ext.h>\n#include <mpi.h>\nMPI_Datatype type = MPIX_BFLOAT16;\n"
    flags = [f"-std={standard_name}", "-Wall", "-Wextra", "-Wundef", "-pedantic", "-Werror"]
    command = ["cc", *flags, f"-I{build}/include", "-fsyntax-only", "-x", language, "-"]
    succeed(run(command, input=text))


def test_the_library_exports_the_declared_functions_and_nothing_else(declared, exported):
    assert len(declared) == 2 * (664 + 24)
    extensions = {name for name in SUPPORTED if name.startswith("MPIX_")}
    profiled = {f"P{name}" for name in extensions if name.startswith("MPIX_Comm_")}
    for_fortran = re.compile(r"ruct_fortran_\w+|ruct_mpi_\w+_")  # Its services and its sentinels.
    public = {name for name in exported if not for_fortran.fullmatch(name)}
    assert public == declared | extensions | profiled


def test_each_mpi_function_is_an_alias_of_its_pmpi_function(exported):
    names = [name for name in exported if name.startswith("MPI_")]
    assert [name for name in names if exported[name] != exported[f"P{name}"]] == []


def test_the_library_has_its_own_soname_and_binds_its_own_calls(run, build):
    text = succeed(run(["readelf", "-drW", build / "lib/libructmpi.so.1"]))
    assert "Library soname: [libructmpi.so.1]" in text
    assert re.findall(r"P?MPI_\w+", text) == []


@pytest.mark.parametrize("linker", ["bfd", "gold"])
def test_linking_warns_of_each_unsupported_function_by_name(run, build, declared, linker, tmp_path):
    if not shutil.which(f"ld.{linker}"):
        pytest.skip(f"ld.{linker} is not installed")
    uses = "".join(f"sink = (void *){name};\n" for name in declared)
    text = f"#include <mpi.h>\nvoid *volatile sink;\nint main(void) {{ {uses} }}"
    command = [build / "bin/ructcc", f"-fuse-ld={linker}", "-xc", "-", "-o", tmp_path / "all"]
    done = run(command, input=text)
    succeed(done)
    working = {prefix + name for name in SUPPORTED for prefix in ("MPI_", "PMPI_")}
    assert (
        set(re.findall(r"warning: ructmpi does not support (\w+)", done.stderr))
        == declared - working
    )


def test_an_unsupported_call_ends_the_job_by_name(run, ructcc):
    text = 'int main(void) { MPI_Init(0, 0); MPI_Close_port("port"); puts("went on"); }'
    done = run([ructcc("close", text)])
    assert done.returncode != 0 and done.stdout == ""
    assert "MPI_Close_port" in done.stderr


def test_an_unsupported_call_raises_its_error_on_its_own_communicator(run, ructcc):
    text = """int main(void) {
        MPI_Comm other;
        int class;
        MPI_Init(0, 0);
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
        MPI_Error_class(MPI_Comm_accept("port", MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other), &class);
        MPI_Finalize();
        return class != MPI_ERR_UNSUPPORTED_OPERATION;
    }"""
    succeed(run([ructcc("accept", text)]))


def test_the_tool_interface_declines_with_its_own_codes_before_init(run, ructcc):
    text = """int main(void) {
        int n;
        return MPI_T_init_thread(MPI_THREAD_SINGLE, &n) != MPI_T_ERR_CANNOT_INIT ||
               MPI_T_cvar_get_num(&n) != MPI_T_ERR_NOT_INITIALIZED;
    }"""
    succeed(run([ructcc("tool", text)]))


@pytest.mark.parametrize("how", ["object", "archive", "preloaded"])
def test_a_profiling_tool_sees_each_of_the_programs_calls_once(run, ructcc, tmp_path, how):
    tool = 'int MPI_Barrier(MPI_Comm comm) { puts("seen"); return PMPI_Barrier(comm); }'
    main = "int main(void) { MPI_Init(0, 0); MPI_Barrier(MPI_COMM_WORLD); return MPI_Finalize(); }"
    inputs, env = [], {}
    if how == "preloaded":
        library = ructcc("tool.so", tool, "-shared", "-fPIC", "-fvisibility=hidden")
        env = {"LD_PRELOAD": str(library), "ASAN_OPTIONS": "verify_asan_link_order=0"}
    else:
        inputs = [ructcc("tool.o", tool, "-c")]
    if how == "archive":
        succeed(run(["ar", "rcs", tmp_path / "tool.a", *inputs]))
        inputs = [tmp_path / "tool.a"]
    assert succeed(run([ructcc("main", main, *inputs)], env=env)) == "seen\n"
