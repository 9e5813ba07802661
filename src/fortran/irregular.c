/* The entry points that do not follow from the kinds of C's arguments, and those that C lacks. */
#include "fortran/entry.h"

static void check_abi(void)
{
    const char *reason = ruct_f_wrong_abi();
    if (reason != NULL) {
        ruct_fortran_abort(reason);
    }
}

RUCT_F_ENTRY(MPI_Init, (MPI_Fint * ierror))
{
    check_abi();
    ruct_f_return(ierror, RUCT_F_CALL(MPI_Init)(NULL, NULL));
}

RUCT_F_ENTRY(MPI_Init_thread, (const MPI_Fint *required, MPI_Fint *provided, MPI_Fint *ierror))
{
    check_abi();
    ruct_f_return(ierror, RUCT_F_CALL(MPI_Init_thread)(NULL, NULL, *required, provided));
}

RUCT_F_ENTRY(MPI_Pcontrol, (const MPI_Fint *level))
{
    RUCT_F_CALL(MPI_Pcontrol)(*level);
}

/* Strings whose room the program states. In Fortran, that does not count a terminating zero. */

RUCT_F_ENTRY(MPI_Info_get,
             (const MPI_Fint *info, const char *key, const MPI_Fint *valuelen, char *value,
              MPI_Fint *flag, MPI_Fint *ierror, ruct_f_length key_length, ruct_f_length length))
{
    char *c_key = ruct_f_string_in(key, key_length, false);
    int room = RUCT_MIN(*valuelen, length);
    char *string = ruct_f_allocate((size_t)RUCT_MAX(room, 0) + 1);
    int code = RUCT_F_CALL(MPI_Info_get)(RUCT_F2C(Info, *info), c_key, room, string, flag);
    if (code == MPI_SUCCESS && *flag) {
        ruct_f_string_out(value, length, string);
    }
    free(string);
    free(c_key);
    ruct_f_return(ierror, code);
}

/* C's room for a string of `stated` characters. With none, the call only gives the length. */
static int room_in_c(MPI_Fint stated, ruct_f_length length)
{
    return stated > 0 ? RUCT_MIN(stated, length) + 1 : stated;
}

static void give_string(char *text, ruct_f_length length, MPI_Fint *stated, const char *string,
                        int needed_in_c)
{
    if (*stated > 0) {
        ruct_f_string_out(text, length, string);
    }
    *stated = needed_in_c - 1;
}

RUCT_F_ENTRY(MPI_Info_get_string,
             (const MPI_Fint *info, const char *key, MPI_Fint *buflen, char *value, MPI_Fint *flag,
              MPI_Fint *ierror, ruct_f_length key_length, ruct_f_length length))
{
    char *c_key = ruct_f_string_in(key, key_length, false);
    int room = room_in_c(*buflen, length);
    char *string = ruct_f_allocate((size_t)RUCT_MAX(room, 0));
    int code = RUCT_F_CALL(MPI_Info_get_string)(RUCT_F2C(Info, *info), c_key, &room, string, flag);
    if (code == MPI_SUCCESS && *flag) {
        give_string(value, length, buflen, string, room);
    }
    free(string);
    free(c_key);
    ruct_f_return(ierror, code);
}

RUCT_F_ENTRY(MPI_Session_get_nth_pset,
             (const MPI_Fint *session, const MPI_Fint *info, const MPI_Fint *n, MPI_Fint *pset_len,
              char *pset_name, MPI_Fint *ierror, ruct_f_length length))
{
    int room = room_in_c(*pset_len, length);
    char *string = ruct_f_allocate((size_t)RUCT_MAX(room, 0));
    int code = RUCT_F_CALL(MPI_Session_get_nth_pset)(RUCT_F2C(Session, *session),
                                                     RUCT_F2C(Info, *info), *n, &room, string);
    if (code == MPI_SUCCESS) {
        give_string(pset_name, length, pset_len, string, room);
    }
    free(string);
    ruct_f_return(ierror, code);
}

/* The call itself is the point: the compiler must assume that it reads and writes the buffer. */
RUCT_F_ENTRY(MPI_F_sync_reg, (const void *buf))
{
    (void)buf;
}

/* MPI_Status_f082f too, since the two statuses have one layout. */
RUCT_F_ENTRY(MPI_Status_f2f08, (void *f_status, void *f08_status, MPI_Fint *ierror))
{
    ruct_f_return(ierror, PMPI_Status_c2f(ruct_f_status(f_status), f08_status));
}

/* The specific procedures of MPI_Sizeof, which the compiler has chosen by the type. */
#define SIZEOF(bytes)                                                               \
    RUCT_F_ENTRY(sizeof_##bytes, (const void *x, MPI_Fint *size, MPI_Fint *ierror)) \
    {                                                                               \
        (void)x;                                                                    \
        *size = bytes;                                                              \
        ruct_f_return(ierror, MPI_SUCCESS);                                         \
    }

SIZEOF(1)
SIZEOF(2)
SIZEOF(4)
SIZEOF(8)
SIZEOF(16)
SIZEOF(32)

/* == and /= on mpi_f08's handles, each of which holds one integer. */

RUCT_F_FUNCTION(MPI_Fint, equal, (const MPI_Fint *a, const MPI_Fint *b))
{
    return *a == *b;
}

RUCT_F_FUNCTION(MPI_Fint, unequal, (const MPI_Fint *a, const MPI_Fint *b))
{
    return *a != *b;
}

/* flang links its run-time library into the program. These references make the program export what
 * ruct_streams_flush_fortran looks for. */
__attribute__((weak, visibility("default"))) void
begin_flush(void) __asm__("_FortranAioBeginFlush");
__attribute__((weak, visibility("default"))) void end_io(void) __asm__("_FortranAioEndIoStatement");
__attribute__((used)) static void (*const flangs_flush[])(void) = {begin_flush, end_io};
