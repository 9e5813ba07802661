/* Open MPI's predefined handles. Each is the address of an object that the library exports and
 * never reads. An executable holds its own copy of each object that it names, so the addresses are
 * known only once it is loaded.
 */
#pragma once

/* X(kind, name, object, its number in Fortran) */
/* clang-format off */
#define RUCT_OPENMPI_HANDLES(X)                                                 \
    X(Comm, MPI_COMM_NULL, ompi_mpi_comm_null, 2)                               \
    X(Comm, MPI_COMM_WORLD, ompi_mpi_comm_world, 0)                             \
    X(Comm, MPI_COMM_SELF, ompi_mpi_comm_self, 1)                               \
    X(Group, MPI_GROUP_NULL, ompi_mpi_group_null, 0)                            \
    X(Group, MPI_GROUP_EMPTY, ompi_mpi_group_empty, 1)                          \
    X(Request, MPI_REQUEST_NULL, ompi_request_null, 0)                          \
    X(Message, MPI_MESSAGE_NULL, ompi_message_null, 0)                          \
    X(Message, MPI_MESSAGE_NO_PROC, ompi_message_no_proc, 1)                    \
    X(Info, MPI_INFO_NULL, ompi_mpi_info_null, 0)                               \
    X(Info, MPI_INFO_ENV, ompi_mpi_info_env, 1)                                 \
    X(Errhandler, MPI_ERRHANDLER_NULL, ompi_mpi_errhandler_null, 0)             \
    X(Errhandler, MPI_ERRORS_ARE_FATAL, ompi_mpi_errors_are_fatal, 1)           \
    X(Errhandler, MPI_ERRORS_ABORT, ompi_mpi_errors_abort, 3)                   \
    X(Errhandler, MPI_ERRORS_RETURN, ompi_mpi_errors_return, 2)                 \
    X(Win, MPI_WIN_NULL, ompi_mpi_win_null, 0)                                  \
    X(File, MPI_FILE_NULL, ompi_mpi_file_null, 0)                               \
    X(Session, MPI_SESSION_NULL, ompi_mpi_instance_null, 0)                     \
    X(Op, MPI_OP_NULL, ompi_mpi_op_null, 0)                                     \
    X(Op, MPI_SUM, ompi_mpi_op_sum, 3)                                          \
    X(Op, MPI_PROD, ompi_mpi_op_prod, 4)                                        \
    X(Op, MPI_MIN, ompi_mpi_op_min, 2)                                          \
    X(Op, MPI_MAX, ompi_mpi_op_max, 1)                                          \
    X(Op, MPI_MINLOC, ompi_mpi_op_minloc, 12)                                   \
    X(Op, MPI_MAXLOC, ompi_mpi_op_maxloc, 11)                                   \
    X(Op, MPI_LAND, ompi_mpi_op_land, 5)                                        \
    X(Op, MPI_LOR, ompi_mpi_op_lor, 7)                                          \
    X(Op, MPI_LXOR, ompi_mpi_op_lxor, 9)                                        \
    X(Op, MPI_BAND, ompi_mpi_op_band, 6)                                        \
    X(Op, MPI_BOR, ompi_mpi_op_bor, 8)                                          \
    X(Op, MPI_BXOR, ompi_mpi_op_bxor, 10)                                       \
    X(Op, MPI_REPLACE, ompi_mpi_op_replace, 13)                                 \
    X(Op, MPI_NO_OP, ompi_mpi_op_no_op, 14)                                     \
    X(Datatype, MPI_DATATYPE_NULL, ompi_mpi_datatype_null, 0)                   \
    X(Datatype, MPI_BYTE, ompi_mpi_byte, 1)                                     \
    X(Datatype, MPI_PACKED, ompi_mpi_packed, 2)                                 \
    X(Datatype, MPI_CHAR, ompi_mpi_char, 34)                                    \
    X(Datatype, MPI_WCHAR, ompi_mpi_wchar, 33)                                  \
    X(Datatype, MPI_C_BOOL, ompi_mpi_c_bool, 68)                                \
    X(Datatype, MPI_SIGNED_CHAR, ompi_mpi_signed_char, 36)                      \
    X(Datatype, MPI_SHORT, ompi_mpi_short, 37)                                  \
    X(Datatype, MPI_INT, ompi_mpi_int, 39)                                      \
    X(Datatype, MPI_LONG, ompi_mpi_long, 41)                                    \
    X(Datatype, MPI_LONG_LONG, ompi_mpi_long_long_int, 43)                      \
    X(Datatype, MPI_UNSIGNED_CHAR, ompi_mpi_unsigned_char, 35)                  \
    X(Datatype, MPI_UNSIGNED_SHORT, ompi_mpi_unsigned_short, 38)                \
    X(Datatype, MPI_UNSIGNED, ompi_mpi_unsigned, 40)                            \
    X(Datatype, MPI_UNSIGNED_LONG, ompi_mpi_unsigned_long, 42)                  \
    X(Datatype, MPI_UNSIGNED_LONG_LONG, ompi_mpi_unsigned_long_long, 44)        \
    X(Datatype, MPI_INT8_T, ompi_mpi_int8_t, 58)                                \
    X(Datatype, MPI_INT16_T, ompi_mpi_int16_t, 60)                              \
    X(Datatype, MPI_INT32_T, ompi_mpi_int32_t, 62)                              \
    X(Datatype, MPI_INT64_T, ompi_mpi_int64_t, 64)                              \
    X(Datatype, MPI_UINT8_T, ompi_mpi_uint8_t, 59)                              \
    X(Datatype, MPI_UINT16_T, ompi_mpi_uint16_t, 61)                            \
    X(Datatype, MPI_UINT32_T, ompi_mpi_uint32_t, 63)                            \
    X(Datatype, MPI_UINT64_T, ompi_mpi_uint64_t, 65)                            \
    X(Datatype, MPI_AINT, ompi_mpi_aint, 66)                                    \
    X(Datatype, MPI_COUNT, ompi_mpi_count, 72)                                  \
    X(Datatype, MPI_OFFSET, ompi_mpi_offset, 67)                                \
    X(Datatype, MPI_FLOAT, ompi_mpi_float, 45)                                  \
    X(Datatype, MPI_DOUBLE, ompi_mpi_double, 46)                                \
    X(Datatype, MPI_LONG_DOUBLE, ompi_mpi_long_double, 47)                      \
    X(Datatype, MPI_C_FLOAT_COMPLEX, ompi_mpi_c_float_complex, 69)              \
    X(Datatype, MPI_C_DOUBLE_COMPLEX, ompi_mpi_c_double_complex, 70)            \
    X(Datatype, MPI_C_LONG_DOUBLE_COMPLEX, ompi_mpi_c_long_double_complex, 71)  \
    X(Datatype, MPI_CXX_FLOAT_COMPLEX, ompi_mpi_cxx_cplex, 55)                  \
    X(Datatype, MPI_CXX_DOUBLE_COMPLEX, ompi_mpi_cxx_dblcplex, 56)              \
    X(Datatype, MPI_CXX_LONG_DOUBLE_COMPLEX, ompi_mpi_cxx_ldblcplex, 57)        \
    X(Datatype, MPI_CXX_BOOL, ompi_mpi_cxx_bool, 54)                            \
    X(Datatype, MPI_FLOAT_INT, ompi_mpi_float_int, 48)                          \
    X(Datatype, MPI_DOUBLE_INT, ompi_mpi_double_int, 49)                        \
    X(Datatype, MPI_LONG_INT, ompi_mpi_long_int, 51)                            \
    X(Datatype, MPI_SHORT_INT, ompi_mpi_short_int, 53)                          \
    X(Datatype, MPI_LONG_DOUBLE_INT, ompi_mpi_longdbl_int, 50)                  \
    X(Datatype, MPI_2INT, ompi_mpi_2int, 52)                                    \
    X(Datatype, MPI_2REAL, ompi_mpi_2real, 23)                                  \
    X(Datatype, MPI_2DOUBLE_PRECISION, ompi_mpi_2dblprec, 24)                   \
    X(Datatype, MPI_2INTEGER, ompi_mpi_2integer, 25)                            \
    X(Datatype, MPI_CHARACTER, ompi_mpi_character, 5)                           \
    X(Datatype, MPI_LOGICAL, ompi_mpi_logical, 6)                               \
    X(Datatype, MPI_LOGICAL1, ompi_mpi_logical1, 29)                            \
    X(Datatype, MPI_LOGICAL2, ompi_mpi_logical2, 30)                            \
    X(Datatype, MPI_LOGICAL4, ompi_mpi_logical4, 31)                            \
    X(Datatype, MPI_LOGICAL8, ompi_mpi_logical8, 32)                            \
    X(Datatype, MPI_INTEGER, ompi_mpi_integer, 7)                               \
    X(Datatype, MPI_INTEGER1, ompi_mpi_integer1, 8)                             \
    X(Datatype, MPI_INTEGER2, ompi_mpi_integer2, 9)                             \
    X(Datatype, MPI_INTEGER4, ompi_mpi_integer4, 10)                            \
    X(Datatype, MPI_INTEGER8, ompi_mpi_integer8, 11)                            \
    X(Datatype, MPI_INTEGER16, ompi_mpi_integer16, 12)                          \
    X(Datatype, MPI_REAL, ompi_mpi_real, 13)                                    \
    X(Datatype, MPI_REAL2, ompi_mpi_real2, 28)                                  \
    X(Datatype, MPI_REAL4, ompi_mpi_real4, 14)                                  \
    X(Datatype, MPI_REAL8, ompi_mpi_real8, 15)                                  \
    X(Datatype, MPI_REAL16, ompi_mpi_real16, 16)                                \
    X(Datatype, MPI_DOUBLE_PRECISION, ompi_mpi_dblprec, 17)                     \
    X(Datatype, MPI_COMPLEX, ompi_mpi_cplex, 18)                                \
    X(Datatype, MPI_COMPLEX4, ompi_mpi_complex4, 73)                            \
    X(Datatype, MPI_COMPLEX8, ompi_mpi_complex8, 19)                            \
    X(Datatype, MPI_COMPLEX16, ompi_mpi_complex16, 20)                          \
    X(Datatype, MPI_COMPLEX32, ompi_mpi_complex32, 21)                          \
    X(Datatype, MPI_DOUBLE_COMPLEX, ompi_mpi_dblcplex, 22)                      \
    X(Datatype, MPIX_C_FLOAT16, ompi_mpi_short_float, 74)

/* Our datatypes that Open MPI lacks. Their objects are not exported. */
#define RUCT_OPENMPI_EXTRA_TYPES(X)                                                 \
    X(Datatype, MPI_LOGICAL16, ruct_abi_logical16, 100)                         \
    X(Datatype, MPIX_BFLOAT16, ruct_abi_bfloat16, 101)

/* X(object, number): Open MPI's datatypes that we lack. A program may name them, but not use them.
 * Fortran has names only for the first four. */
#define RUCT_OPENMPI_UNSUPPORTED_TYPES(X)                                       \
    X(ompi_mpi_lb, 4) X(ompi_mpi_ub, 3) X(ompi_mpi_2cplex, 26)                  \
    X(ompi_mpi_2dblcplex, 27) X(ompi_mpi_ldblcplex, 97)                         \
    X(ompi_mpi_c_short_float_complex, 98) X(ompi_mpi_cxx_sfltcplex, 99)
/* clang-format on */

#define RUCT_OPENMPI_DECLARE(kind, name, object, number) \
    extern char(object)[];                               \
    static MPI_##kind const name = (MPI_##kind)(object);

#pragma GCC visibility push(default)
RUCT_OPENMPI_HANDLES(RUCT_OPENMPI_DECLARE)
RUCT_OPENMPI_EXTRA_TYPES(RUCT_OPENMPI_DECLARE)
#pragma GCC visibility pop
