"""Our libraries for Open MPI's and MPICH's ABIs match the real ones, and objects relink to them."""

import os
import re
from pathlib import Path

import foreign
import pytest
from foreign import OURS, succeed

ROOT = Path(__file__).resolve().parents[2]
WITH_HEADERS = ["openmpi4", "openmpi5", "mpich4", "mpich5"]
REAL = {"openmpi": ["openmpi4", "openmpi5"], "mpich": ["mpich4", "mpich5", "intel"]}

# An address is printed as the symbol that it has, and the size of that.
DESCRIBE = """
#include <dlfcn.h>
#include <link.h>
#include <stddef.h>
#include <stdio.h>
static void show(const char *name, long value)
{
    Dl_info at;
    ElfW(Sym) *symbol;
    if (!dladdr1((void *)value, &at, (void **)&symbol, RTLD_DL_SYMENT))
        printf("%s %ld\\n", name, value);
    else if (symbol && ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT)
        printf("%s %s[%zu]\\n", name, at.dli_sname, symbol->st_size);
    else
        printf("%s in the library\\n", name);
}
#define SHOW(x) show(#x, (long)(x));
"""
TYPES = "Comm Group Datatype Op Request Message Info Errhandler Win File Aint Count Offset Fint"
LAYOUT = [
    *(f"sizeof(MPI_{name})" for name in [*TYPES.split(), "Status"]),
    *(f"offsetof(MPI_Status,MPI_{field})" for field in ("SOURCE", "TAG", "ERROR")),
]
# Names that we need and that some release lacks, or gives another value.
OUR_OWN = {
    "openmpi": "VERSION|SUBVERSION|ABI_.*|TYPE_NULL_.*_FN",
    "mpich": "VERSION|SUBVERSION|ABI_.*",
}
NOT_IN_THE_NEWEST = {
    "openmpi": "ERR_ERRHANDLER ERR_ABI COMM_TYPE_RESOURCE_GUIDED COMBINER_VALUE_INDEX "
    "BUFFER_AUTOMATIC LOGICAL16 INTEGER16 REAL2 COMPLEX4 BFLOAT16 C_FLOAT16",
    "mpich": "",
}

PROGRAM = """
#include <mpi.h>
#include <stdio.h>
int main(int argc, char **argv)
{
    int rank, sum, length;
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Get_library_version(version, &length);
    printf("%.7s %d\\n", version, sum);
    return MPI_Finalize();
}
"""
ANSWER = "ructmpi 3\n" * 3


def our_constants(abi):
    folder = ROOT / "src/mpi/abi"
    text = "".join(p.read_text() for p in [folder / f"{abi}.h", *folder.glob(f"{abi}/*.h")])
    names = re.findall(r"(?:#define |X\(\w+, )(MPIX?_\w+)|(MPI_[A-Z0-9_]+) = ", text)
    return {a or b for a, b in names if not re.fullmatch(f"MPI_({OUR_OWN[abi]})", a or b)}


def symbols(run, library):
    """Maps each exported name to its size if it is a variable, and else to None."""
    table = succeed(run(["nm", "-DSP", "--defined-only", library]))
    rows = [[*row.split(), "0"] for row in table.splitlines()]  # nm leaves out a size of 0.
    return {row[0]: int(row[3], 16) if row[1] in "BDR" else None for row in rows}


def preprocess(run, header, *flags):
    return succeed(run(["cc", "-E", *flags, f"-I{header.parent}", header]))


@pytest.mark.parametrize("name", WITH_HEADERS)
def test_constants_handles_and_layouts_are_the_real_ones(run, build, unsanitized, name, tmp_path):
    mpi = foreign.find(name)
    known = preprocess(run, mpi.header, "-dM") + preprocess(run, mpi.header, "-P")
    # Debian's MPICH 4 makes a type that its compiler lacks the null one.
    known = re.sub(r"#define \w+ .*MPI_DATATYPE_NULL.*", "", known)
    shared = our_constants(mpi.abi) & set(re.findall(r"\w+", known))
    lacking = {name.partition("_")[2] for name in our_constants(mpi.abi) - shared}
    assert len(shared) > 200
    assert name.endswith("4") or lacking <= set(NOT_IN_THE_NEWEST[mpi.abi].split())

    shown = "".join(f"SHOW({what})\n" for what in [*sorted(shared), *LAYOUT])
    (tmp_path / "show.c").write_text(f"{DESCRIBE} int main(void) {{ {shown} }}")
    common = ["-D_GNU_SOURCE", "-O1", "-w", "-fPIC", tmp_path / "show.c", "-o", tmp_path / "show"]
    header = [f"-I{ROOT}/src", f"-I{ROOT}/include", "-include", f"mpi/abi/{mpi.abi}.h"]

    def describe(*command):
        succeed(run(command))
        return succeed(run([tmp_path / "show"])).splitlines()

    ours = describe(build / "bin/ructcc", f"--abi={mpi.abi}", *header, *common)
    assert ours == describe("cc", *common, *mpi.flags)


def test_open_mpis_handles_have_their_real_numbers_in_fortran():
    include = foreign.find("openmpi5").header.parent
    text = "".join(path.read_text() for path in include.glob("mpif-*handles.h"))
    real = dict(re.findall(r"\((MPI_\w+)=(\d+)\)", text))
    table = (ROOT / "src/mpi/abi/openmpi/handles.h").read_text()
    ours = dict(re.findall(r"X\(\w+, (MPI_\w+), ompi_\w+, (\d+)\)", table))
    assert len(ours) > 100 and ours.items() <= real.items()


@pytest.mark.parametrize("name", foreign.ABIS)
def test_whatever_the_real_header_lets_a_program_import_is_there_at_its_size(run, build, name):
    mpi = foreign.find(name)
    extensions = mpi.header.with_name("mpi-ext.h")
    code = preprocess(run, mpi.header, "-P")
    if extensions.exists():
        code += preprocess(run, extensions, "-P", "-include", mpi.header)
    declared = set(re.findall(r"\b(?:P?MPIX?|ompi|OMPI_(?:C|Affinity)|MPIR(?!_F08))_\w+", code))
    # Open MPI 4 mentions Fortran's callbacks, such as MPI_DUP_FN, in its warnings.
    declared -= {key for key in declared if re.fullmatch(r"MPI_\w+_FN", key)}
    wanted = {key: size for key, size in symbols(run, mpi.library).items() if key in declared}
    ours = symbols(run, build / "lib" / OURS[mpi.abi])
    assert len(wanted) > 900
    assert {key: ours.get(key, "missing") for key in wanted} == wanted


@pytest.mark.parametrize("abi", REAL)
def test_a_library_exports_the_standards_names_and_only_what_its_abi_demands(run, build, abi):
    real = [foreign.find(name).library for name in REAL[abi]]
    if abi == "openmpi":
        real.append(real[0].with_name("libmpi_cxx.so"))
    else:  # For the variables that Fortran's sentinels are.
        real += [path for library in real for path in library.parent.glob("libmpi*fort.so")]
    demanded = {key.removeprefix("P") for library in real for key in symbols(run, library)}
    ours, standard = (symbols(run, build / "lib" / OURS[which]) for which in (abi, "standard"))
    assert ours.keys() >= {key for key in standard if not key.startswith("ruct_mpi_")}
    further = {key.removeprefix("P") for key in ours.keys() - standard.keys()}
    assert further - demanded <= {"ruct_fortran_handles", "mpi_fortran_buffer_automatic_"}


def test_open_mpis_own_split_types_work(run, ructrun, build, unsanitized, tmp_path):
    (tmp_path / "split.c").write_text("""#include <mpi.h>
        #include <stdio.h>
        int main(void)
        {
            int types[] = {OMPI_COMM_TYPE_HWTHREAD, OMPI_COMM_TYPE_HOST, OMPI_COMM_TYPE_CLUSTER};
            MPI_Init(NULL, NULL);
            for (int i = 0, size; i < 3; i++) {
                MPI_Comm part;
                MPI_Comm_split_type(MPI_COMM_WORLD, types[i], 0, MPI_INFO_NULL, &part);
                MPI_Comm_size(part, &size);
                printf("%d", size);
            }
            puts("");
            return MPI_Finalize();
        }""")
    succeed(run(["cc", "split.c", *foreign.find("openmpi4").flags], cwd=tmp_path))
    alone = 1 if len(os.sched_getaffinity(0)) > 1 else 2
    assert succeed(ructrun(2, "--bind-to", "none", tmp_path / "a.out")) == f"{alone}22\n" * 2


def test_the_swaps_auditor_exports_only_the_loaders_hooks(run, build):
    auditor = symbols(run, build / "lib/ructmpi/auditor.so")
    assert auditor.keys() == {"la_version", "la_objsearch", "la_objopen"}


@pytest.fixture
def compile_with(run, build, tmp_path):
    """Gives app.o, compiled by ructcc or by another MPI's wrapper."""

    def make(wrapper, *flags, text=PROGRAM):
        wrapper = build / "bin/ructcc" if wrapper == "ructcc" else wrapper
        foreign.need(wrapper)
        (tmp_path / "app.c").write_text(text)
        succeed(run([wrapper, *flags, "-c", "app.c"], cwd=tmp_path))
        return tmp_path / "app.o"

    return make


@pytest.fixture
def link_plainly(run, build, sanitizers, tmp_path):
    def link(linker, *words):
        flags = [f"-fsanitize={sanitizers}"] if sanitizers else []
        succeed(
            run([linker, *flags, *words, f"-L{build}/lib", "-lructmpi", "-o", tmp_path / "app"])
        )
        return tmp_path / "app"

    return link


@pytest.mark.parametrize(
    "flags",
    ["", "-no-pie", "-Wl,--no-as-needed,-z,now", "-flto", "-fuse-ld=gold", "-fuse-ld=lld"],
)
@pytest.mark.parametrize("wrapper", ["ructcc", "mpicc.openmpi"])
def test_our_objects_and_open_mpis_link_with_lructmpi(
    compile_with, link_plainly, ructrun, wrapper, flags
):
    foreign.need(flags.replace("-fuse-ld=", "ld.") if "use-ld" in flags else "ld")
    made = compile_with(wrapper, *{"-flto": ["-flto"], "-no-pie": ["-fno-pie"]}.get(flags, []))
    assert succeed(ructrun(3, link_plainly("cc", made, *flags.split()))) == ANSWER


def test_an_object_from_open_mpis_mpicxx_links_with_lructmpi(compile_with, link_plainly, ructrun):
    assert succeed(ructrun(3, link_plainly("c++", compile_with("mpicxx.openmpi")))) == ANSWER


def test_our_own_objects_load_only_the_standard_library(run, compile_with, link_plainly):
    needs = succeed(run(["readelf", "-d", link_plainly("cc", compile_with("ructcc"))]))
    assert re.findall(r"libructmpi[\w.]+", needs) == [OURS["standard"]]


def test_a_static_profiling_tool_sees_a_relinked_object(compile_with, link_plainly, ructrun):
    tool = 'int MPI_Finalize(void) { puts("seen"); return PMPI_Finalize(); }'
    program = link_plainly("cc", compile_with("mpicc.openmpi", text=PROGRAM + tool))
    assert succeed(ructrun(1, program)) == "ructmpi 0\nseen\n"


@pytest.fixture
def link_for(run, build, tmp_path):
    def link(abi, made):
        succeed(run([build / "bin/ructcc", f"--abi={abi}", made, "-lmpi", "-o", tmp_path / "app"]))
        return tmp_path / "app"

    return link


@pytest.mark.parametrize("abi", REAL)
def test_ructcc_links_for_another_abi_with_no_launcher_needed(run, compile_with, link_for, abi):
    assert succeed(run([link_for(abi, compile_with(f"mpicc.{abi}"))])) == "ructmpi 0\n"


@pytest.mark.parametrize("abi", REAL)
def test_the_functions_that_mpi_3_removed_work(run, compile_with, link_for, abi):
    text = """#include <assert.h>
    #include <mpi.h>
    int MPI_Address(), MPI_Type_struct(), MPI_Type_hvector(), MPI_Type_hindexed(), MPI_Type_lb(),
        MPI_Type_ub(), MPI_Type_extent(), MPI_Errhandler_create(), MPI_Errhandler_set(),
        MPI_Errhandler_get();
    static int calls;
    static void count(MPI_Comm *comm, int *code, ...) { calls += *comm == MPI_COMM_WORLD; }
    static void bounds(MPI_Datatype *type, MPI_Aint low, MPI_Aint high) {
        MPI_Aint lb, ub, extent;
        MPI_Type_lb(*type, &lb), MPI_Type_ub(*type, &ub), MPI_Type_extent(*type, &extent);
        assert(lb == low && ub == high && extent == high - low);
        MPI_Type_free(type);
    }
    int main(void) {
        int lengths[] = {1, 2};
        MPI_Aint at[] = {8, 32}, address;
        MPI_Datatype type, types[] = {MPI_INT, MPI_DOUBLE};
        MPI_Errhandler made, got;
        MPI_Init(0, 0);
        MPI_Address(at, &address), assert(address == (MPI_Aint)at);
        MPI_Type_struct(2, lengths, at, types, &type), bounds(&type, 8, 48);
        MPI_Type_hindexed(2, lengths, at, MPI_INT, &type), bounds(&type, 8, 40);
        MPI_Type_hvector(3, 1, (MPI_Aint)16, MPI_INT, &type), bounds(&type, 0, 36);
        MPI_Errhandler_create(count, &made), MPI_Errhandler_set(MPI_COMM_WORLD, made);
        MPI_Errhandler_get(MPI_COMM_WORLD, &got), MPI_Comm_size(MPI_COMM_WORLD, 0);
        assert(got == made && calls == 1);
        return MPI_Finalize();
    }"""
    made = compile_with(f"mpicc.{abi}", "-w", "-DOMPI_OMIT_MPI1_COMPAT_DECLS=0", text=text)
    succeed(run([link_for(abi, made)]))


@pytest.mark.parametrize("abi", REAL)
def test_mpi_lb_and_mpi_ub_set_the_bounds_of_a_struct(run, compile_with, link_for, tmp_path, abi):
    text = """#include <assert.h>
    #include <mpi.h>
    #include <string.h>
    #ifdef OPEN_MPI
    extern struct ompi_predefined_datatype_t ompi_mpi_lb, ompi_mpi_ub;
    #undef MPI_LB
    #undef MPI_UB
    #define MPI_LB (MPI_Datatype)&ompi_mpi_lb
    #define MPI_UB (MPI_Datatype)&ompi_mpi_ub
    #endif
    /* Joins one of each, at 0 and at `at`, and checks the result's bounds. */
    static MPI_Datatype join(MPI_Datatype a, MPI_Datatype b, MPI_Aint at, int low, int high) {
        MPI_Datatype type, parts[] = {a, b};
        MPI_Aint lb, extent;
        MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, at}, parts, &type);
        MPI_Type_commit(&type), MPI_Type_get_extent(type, &lb, &extent);
        assert(lb == low && lb + extent == high);
        return type;
    }
    int main(void) {
        MPI_Init(0, 0);
        join(MPI_INT, MPI_LB, -3, -3, 5); /* Padded, as no upper bound is marked. */
        join(MPI_DOUBLE, MPI_UB, 3, 0, 3);
        join(join(MPI_INT, MPI_UB, 6, 0, 6), MPI_INT, 100, 0, 6);
        join(join(MPI_LB, MPI_UB, 7, 0, 7), MPI_INT, -100, 0, 7);
        MPI_Datatype odd = join(join(MPI_LB, MPI_INT, 4, 0, 8), MPI_UB, 8, 0, 8), parts[2];

        int numbers[] = {0, 1, 2, 3}, got[3], n, combiner;
        MPI_Status status;
        MPI_Sendrecv(numbers, 2, odd, 0, 0, got, 2, MPI_INT, 0, 0, MPI_COMM_SELF, &status);
        MPI_Get_elements(&status, odd, &n), assert(n == 2 && got[0] == 1 && got[1] == 3);
        MPI_Type_get_contents(odd, 3, 2, 2, got, (MPI_Aint[2]){0}, parts);
        MPI_Type_get_envelope(parts[1], &n, &n, &n, &combiner);
        assert(parts[1] == MPI_UB && combiner == MPI_COMBINER_NAMED);
        char name[MPI_MAX_OBJECT_NAME];
        MPI_Type_get_name(MPI_UB, name, &n), assert(strcmp(name, "MPI_UB") == 0);
        MPI_Type_size(MPI_LB, &n), assert(n == 0);

        for (int native = 0; native < 2; native++) {
            MPI_File file;
            const char *form = native ? "native" : "external32";
            int mode = MPI_MODE_RDWR | MPI_MODE_CREATE;
            MPI_File_open(MPI_COMM_SELF, form, mode, MPI_INFO_NULL, &file);
            MPI_File_set_view(file, 0, MPI_INT, odd, form, MPI_INFO_NULL);
            MPI_File_write(file, numbers, 2, odd, &status);
            MPI_File_set_view(file, 4, MPI_INT, MPI_INT, form, MPI_INFO_NULL);
            MPI_File_read(file, got, 3, MPI_INT, &status), MPI_File_close(&file);
            assert(got[0] == 1 && got[1] == 0 && got[2] == 3);
        }
        return MPI_Finalize();
    }"""
    succeed(run([link_for(abi, compile_with(f"mpicc.{abi}", text=text))], cwd=tmp_path))


@pytest.mark.parametrize(
    "call",
    [
        "MPI_Barrier(MPI_COMM_WORLD)",
        "MPI_Type_size(MPI_INT, &n)",
        "MPI_Op_commutative(MPI_SUM, &n)",
        "MPI_Init_thread(0, 0, MPI_THREAD_MULTIPLE, &n)",
    ],
)
@pytest.mark.parametrize(
    ("wrapper", "linked_for", "named", "cure"),
    [
        ("mpicc.mpich", "standard", "MPICH's", "mpich"),
        ("mpicc.mpich", "openmpi", "MPICH's", "mpich"),
        ("ructcc", "mpich", "the standard", "standard"),
        ("ructcc", "openmpi", "the standard", "standard"),
    ],
)
def test_the_wrong_abi_stops_the_program_with_the_cure(
    run, compile_with, link_for, wrapper, linked_for, named, cure, call
):
    start = "" if "Init" in call else "MPI_Init(0, 0);"
    # Open MPI and MPICH number the levels alike, so between them only the barrier shows it.
    text = (
        f"#include <mpi.h>\nint main(void) {{ int n; {start} {call}; MPI_Barrier(MPI_COMM_SELF); }}"
    )
    done = run([link_for(linked_for, compile_with(wrapper, text=text))])
    assert done.returncode != 0
    assert f"compiled for {named} ABI" in done.stderr and f"ructcc --abi={cure}" in done.stderr


def test_open_mpi_4s_persistent_allreduce_works(compile_with, link_plainly, ructrun):
    persistent = """MPI_Request request;
    MPIX_Allreduce_init(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    MPI_Start(&request), MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_Request_free(&request);"""
    text = "int MPIX_Allreduce_init();" + re.sub(r"MPI_Allreduce.*", persistent, PROGRAM)
    assert (
        succeed(ructrun(3, link_plainly("cc", compile_with("mpicc.openmpi", text=text)))) == ANSWER
    )


def test_intels_handle_for_bfloat16_is_known(run, compile_with, link_for):
    text = """#include <mpi.h>
    int main(void) {
        unsigned short one = 0x3f80, sum = 0x4000;
        MPI_Init(0, 0);
        MPI_Reduce_local(&one, &sum, 1, (MPI_Datatype)0x4c000247, MPI_SUM);
        return MPI_Finalize() || sum != 0x4040;
    }"""
    succeed(run([link_for("mpich", compile_with("mpicc.mpich", text=text))]))


@pytest.mark.parametrize("abi", REAL)
def test_a_predefined_datatype_that_we_lack_is_called_that(run, compile_with, link_for, abi):
    text = "#include <mpi.h>\nextern char ompi_mpi_ub[];\nint main(void) { int n; MPI_Init(0, 0);"
    handle = "MPI_UB" if abi == "mpich" else "(MPI_Datatype)ompi_mpi_ub"
    text += f"MPI_Send(&n, 1, {handle}, 0, 0, MPI_COMM_SELF); }}"
    made = compile_with(f"mpicc.{abi}", text=text)
    done = run([link_for(abi, made)])
    assert done.returncode != 0 and "MPI_UB, use MPI_Type_create_resized" in done.stderr


def test_ructcc_names_the_choices_of_abi(run, build):
    done = run([build / "bin/ructcc", "--abi=intel", "app.o"])
    assert done.returncode == 2 and "--abi=mpich" in done.stderr
