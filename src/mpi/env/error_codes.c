#include "mpi/env/error_codes.h"

#include "bootstrap/deaths.h"
#include "mpi/common/arguments.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    int code;
    const char *name;
    const char *text;
} error_class;

#define NAMED(code, text)     \
    {                         \
        (code), #code, (text) \
    }
#define CLASS(name, text)                        \
    {                                            \
        MPI_ERR_##name, "MPI_ERR_" #name, (text) \
    }

static const error_class classes[] = {
    {MPI_SUCCESS, "MPI_SUCCESS", "no error"},
    CLASS(BUFFER, "bad buffer"),
    CLASS(COUNT, "bad count"),
    CLASS(TYPE, "bad datatype"),
    CLASS(TAG, "bad tag"),
    CLASS(COMM, "bad communicator"),
    CLASS(RANK, "bad rank"),
    CLASS(REQUEST, "bad request"),
    CLASS(ROOT, "bad root"),
    CLASS(GROUP, "bad group"),
    CLASS(OP, "bad reduction operator"),
    CLASS(TOPOLOGY, "bad topology"),
    CLASS(DIMS, "bad dimensions"),
    CLASS(ARG, "bad argument"),
    CLASS(UNKNOWN, "error of no known kind"),
    CLASS(TRUNCATE, "message too long for its buffer"),
    CLASS(OTHER, "error of another kind"),
    CLASS(INTERN, "fault inside the library"),
    CLASS(PENDING, "request still pending"),
    CLASS(IN_STATUS, "the statuses hold the errors"),
    CLASS(ACCESS, "access denied"),
    CLASS(AMODE, "bad file mode"),
    CLASS(ASSERT, "bad assertion"),
    CLASS(BAD_FILE, "bad file name"),
    CLASS(BASE, "bad base address"),
    CLASS(CONVERSION, "data conversion failed"),
    CLASS(DISP, "bad displacement"),
    CLASS(DUP_DATAREP, "data representation defined twice"),
    CLASS(FILE_EXISTS, "file already exists"),
    CLASS(FILE_IN_USE, "file in use"),
    CLASS(FILE, "bad file handle"),
    CLASS(INFO_KEY, "bad info key"),
    CLASS(INFO_NOKEY, "no such info key"),
    CLASS(INFO_VALUE, "bad info value"),
    CLASS(INFO, "bad info object"),
    CLASS(IO, "input or output failed"),
    CLASS(KEYVAL, "bad attribute key"),
    CLASS(LOCKTYPE, "bad kind of lock"),
    CLASS(NAME, "no such service name"),
    CLASS(NO_MEM, "out of memory"),
    CLASS(NOT_SAME, "ranks disagree in a collective"),
    CLASS(NO_SPACE, "out of disk space"),
    CLASS(NO_SUCH_FILE, "no such file"),
    CLASS(PORT, "bad port name"),
    CLASS(QUOTA, "over quota"),
    CLASS(READ_ONLY, "file is read-only"),
    CLASS(RMA_ATTACH, "memory cannot be attached to the window"),
    CLASS(RMA_CONFLICT, "accesses to a window conflict"),
    CLASS(RMA_RANGE, "access outside the window"),
    CLASS(RMA_SHARED, "memory cannot be shared"),
    CLASS(RMA_SYNC, "window wrongly synchronised"),
    CLASS(SERVICE, "bad service name"),
    CLASS(SIZE, "bad size"),
    CLASS(SPAWN, "processes could not be started"),
    CLASS(UNSUPPORTED_DATAREP, "unsupported data representation"),
    CLASS(UNSUPPORTED_OPERATION, "unsupported operation"),
    CLASS(WIN, "bad window"),
    CLASS(RMA_FLAVOR, "wrong kind of window"),
    CLASS(PROC_ABORTED, "a rank has died"),
    CLASS(VALUE_TOO_LARGE, "value too large for its argument"),
    CLASS(SESSION, "bad session"),
    CLASS(ERRHANDLER, "bad error handler"),
    CLASS(ABI, "wrong ABI"),
    CLASS(LASTCODE, "last predefined error code"),
    NAMED(MPI_T_ERR_CANNOT_INIT, "the tool interface is not supported"),
    NAMED(MPI_T_ERR_NOT_INITIALIZED, "the tool interface is not initialized"),
    NAMED(MPI_T_ERR_MEMORY, "out of memory for the tool interface"),
    NAMED(MPI_T_ERR_INVALID_INDEX, "bad index of a variable or category"),
    NAMED(MPI_T_ERR_INVALID_ITEM, "bad item of an enumeration"),
    NAMED(MPI_T_ERR_INVALID_HANDLE, "bad handle of a variable"),
    NAMED(MPI_T_ERR_OUT_OF_HANDLES, "no more handles of variables"),
    NAMED(MPI_T_ERR_OUT_OF_SESSIONS, "no more sessions of the tool interface"),
    NAMED(MPI_T_ERR_INVALID_SESSION, "bad session of the tool interface"),
    NAMED(MPI_T_ERR_CVAR_SET_NOT_NOW, "the variable cannot be set now"),
    NAMED(MPI_T_ERR_CVAR_SET_NEVER, "the variable cannot be set"),
    NAMED(MPI_T_ERR_PVAR_NO_STARTSTOP, "the variable cannot be started or stopped"),
    NAMED(MPI_T_ERR_PVAR_NO_WRITE, "the variable cannot be written or reset"),
    NAMED(MPI_T_ERR_PVAR_NO_ATOMIC, "the variable cannot be read and reset at once"),
    NAMED(MPI_T_ERR_INVALID, "bad argument of the tool interface"),
    NAMED(MPI_T_ERR_INVALID_NAME, "no such variable or category"),
/* ABIs differ in the rest. */
#ifdef RUCT_ABI_IS_OPENMPI
    NAMED(MPI_ERR_PROC_FAILED, "a rank has failed"),
    NAMED(MPI_ERR_PROC_FAILED_PENDING, "a rank that could match has failed"),
    NAMED(MPI_ERR_REVOKED, "communicator revoked"),
#else
    NAMED(MPI_T_ERR_NOT_SUPPORTED, "not supported by the tool interface"),
    NAMED(MPI_T_ERR_NOT_ACCESSIBLE, "not accessible to the tool interface"),
    NAMED(MPIX_ERR_PROC_FAILED, "a rank has failed"),
    NAMED(MPIX_ERR_PROC_FAILED_PENDING, "a rank that could match has failed"),
    NAMED(MPIX_ERR_REVOKED, "communicator revoked"),
#endif
#ifdef RUCT_ABI_IS_MPICH
    NAMED(MPIX_ERR_EAGAIN, "try again"),
    NAMED(MPIX_ERR_NOREQ, "no more requests"),
    NAMED(MPIX_ERR_STREAM, "bad stream"),
    NAMED(MPIX_ERR_TIMEOUT, "timed out"),
#endif
};

/* What the program has added; entry i is code MPI_ERR_LASTCODE + 1 + i. */
typedef struct {
    int error_class;
    bool removed;
    char *text;
} added_code;

static added_code *added;

int ruct_mpi_last_used_code = MPI_ERR_LASTCODE;

static _Thread_local struct {
    int code;
    char detail[RUCT_ERROR_MESSAGE_MAX];
} latest;

/* Only Open MPI has these without the X. */
#ifndef RUCT_ABI_IS_OPENMPI
#define MPI_ERR_PROC_FAILED MPIX_ERR_PROC_FAILED
#define MPI_ERR_PROC_FAILED_PENDING MPIX_ERR_PROC_FAILED_PENDING
#define MPI_ERR_REVOKED MPIX_ERR_REVOKED
#endif

int ruct_mpi_code(ruct_error error)
{
#define CODE(name, mpi_class) MPI_ERR_##mpi_class,
    static const int codes[] = {MPI_SUCCESS, MPI_ERR_PENDING, RUCT_ERRORS(CODE)};
#undef CODE
    return codes[error == RUCT_ERR_PEER_LOST && ruct_deaths.recovery ? RUCT_ERR_PROC_FAILED
                                                                     : error];
}

static const error_class *find_predefined(int code)
{
    for (size_t i = 0; i < RUCT_LENGTH(classes); i++) {
        if (classes[i].code == code) {
            return &classes[i];
        }
    }
    return NULL;
}

static added_code *find_added(int code)
{
    if (code <= MPI_ERR_LASTCODE || code > ruct_mpi_last_used_code) {
        return NULL;
    }
    added_code *own = &added[code - MPI_ERR_LASTCODE - 1];
    return own->removed ? NULL : own;
}

const char *ruct_mpi_error_name(int code)
{
    const error_class *predefined = find_predefined(code);
    return predefined != NULL ? predefined->name : NULL;
}

const char *ruct_mpi_error_text(int code)
{
    const added_code *own = find_added(code);
    if (own != NULL) {
        return own->text != NULL ? own->text : "";
    }
    const error_class *predefined = find_predefined(code);
    return predefined != NULL ? predefined->text : NULL;
}

void ruct_mpi_error_remember(int code, const char *detail)
{
    latest.code = code;
    ruct_output_string(latest.detail, sizeof latest.detail, detail);
}

static ruct_error check_code(int code)
{
    return ruct_mpi_error_text(code) != NULL
               ? RUCT_OK
               : ruct_fail(RUCT_ERR_ARG, "errorcode is %d, which is no error code", code);
}

static ruct_error error_string(int code, char *string, int *resultlen)
{
    RUCT_TRY(check_code(code));
    RUCT_REQUIRE_POINTER(string);
    RUCT_REQUIRE_POINTER(resultlen);
    const char *name = ruct_mpi_error_name(code);
    const char *text = ruct_mpi_error_text(code);
    char full[2 * RUCT_ERROR_MESSAGE_MAX];
    if (name != NULL) {
        bool recent = code == latest.code && code != MPI_SUCCESS;
        snprintf(full, sizeof full, "%s: %s%s%s", name, text, recent ? "; last seen in " : "",
                 recent ? latest.detail : "");
        text = full;
    }
    *resultlen = ruct_output_string(string, MPI_MAX_ERROR_STRING, text);
    return RUCT_OK;
}

int PMPI_Error_string(int errorcode, char *string, int *resultlen)
{
    return RUCT_CALL_ANYTIME(error_string(errorcode, string, resultlen));
}

static ruct_error class_of(int code, int *errorclass)
{
    RUCT_TRY(check_code(code));
    RUCT_REQUIRE_POINTER(errorclass);
    const added_code *own = find_added(code);
    *errorclass = own != NULL ? own->error_class : code;
    return RUCT_OK;
}

int PMPI_Error_class(int errorcode, int *errorclass)
{
    return RUCT_CALL_ANYTIME(class_of(errorcode, errorclass));
}

static ruct_error add(int error_class_of_code, int *code)
{
    size_t count = (size_t)(ruct_mpi_last_used_code - MPI_ERR_LASTCODE);
    added_code *grown = realloc(added, (count + 1) * sizeof *grown);
    if (grown == NULL) {
        return ruct_fail_no_memory("an error code");
    }
    added = grown;
    added[count] = (added_code){.error_class = error_class_of_code};
    *code = ++ruct_mpi_last_used_code;
    return RUCT_OK;
}

static ruct_error add_class(int *errorclass)
{
    RUCT_REQUIRE_POINTER(errorclass);
    return add(ruct_mpi_last_used_code + 1, errorclass);
}

int PMPI_Add_error_class(int *errorclass)
{
    return RUCT_CALL_ANYTIME(add_class(errorclass));
}

static ruct_error add_code(int errorclass, int *errorcode)
{
    RUCT_REQUIRE_POINTER(errorcode);
    const added_code *own = find_added(errorclass);
    if (own != NULL ? own->error_class != errorclass : find_predefined(errorclass) == NULL) {
        return ruct_fail(RUCT_ERR_ARG, "errorclass is %d, which is no error class", errorclass);
    }
    return add(errorclass, errorcode);
}

int PMPI_Add_error_code(int errorclass, int *errorcode)
{
    return RUCT_CALL_ANYTIME(add_code(errorclass, errorcode));
}

static ruct_error check_added(const char *name, int code, added_code **own)
{
    *own = find_added(code);
    return *own != NULL
               ? RUCT_OK
               : ruct_fail(RUCT_ERR_ARG, "%s is %d, which the program has not added", name, code);
}

static ruct_error add_string(int code, const char *string)
{
    RUCT_REQUIRE_POINTER(string);
    added_code *own;
    RUCT_TRY(check_added("errorcode", code, &own));
    if (strnlen(string, MPI_MAX_ERROR_STRING) == MPI_MAX_ERROR_STRING) {
        return ruct_fail(RUCT_ERR_ARG, "string is longer than MPI_MAX_ERROR_STRING allows");
    }
    char *text = strdup(string);
    if (text == NULL) {
        return ruct_fail_no_memory("an error string");
    }
    free(own->text);
    own->text = text;
    return RUCT_OK;
}

int PMPI_Add_error_string(int errorcode, const char *string)
{
    return RUCT_CALL_ANYTIME(add_string(errorcode, string));
}

static ruct_error remove_string(int code)
{
    added_code *own;
    RUCT_TRY(check_added("errorcode", code, &own));
    if (own->text == NULL) {
        return ruct_fail(RUCT_ERR_ARG, "errorcode is %d, which has no string", code);
    }
    free(own->text);
    own->text = NULL;
    return RUCT_OK;
}

int PMPI_Remove_error_string(int errorcode)
{
    return RUCT_CALL_ANYTIME(remove_string(errorcode));
}

static ruct_error remove_added(bool is_class, int code)
{
    const char *name = is_class ? "errorclass" : "errorcode";
    added_code *own;
    RUCT_TRY(check_added(name, code, &own));
    if (is_class != (own->error_class == code)) {
        return ruct_fail(RUCT_ERR_ARG, "%s is %d, which is an error %s", name, code,
                         is_class ? "code" : "class");
    }
    if (own->text != NULL) {
        return ruct_fail(RUCT_ERR_ARG, "%s %d still has a string; remove that first", name, code);
    }
    for (int other = code + 1; is_class && other <= ruct_mpi_last_used_code; other++) {
        const added_code *member = find_added(other);
        if (member != NULL && member->error_class == code) {
            return ruct_fail(RUCT_ERR_ARG, "errorclass %d still has the code %d; remove that first",
                             code, other);
        }
    }
    own->removed = true;
    while (ruct_mpi_last_used_code > MPI_ERR_LASTCODE &&
           find_added(ruct_mpi_last_used_code) == NULL) {
        ruct_mpi_last_used_code--;
    }
    return RUCT_OK;
}

int PMPI_Remove_error_code(int errorcode)
{
    return RUCT_CALL_ANYTIME(remove_added(false, errorcode));
}

int PMPI_Remove_error_class(int errorclass)
{
    return RUCT_CALL_ANYTIME(remove_added(true, errorclass));
}
