/* The entry points of keyvals and attributes. core/attribute.h says how C and Fortran share a
 * value. It is an MPI_Aint, except in the calls of MPI-1, where it is a plain integer. */
#include "fortran/entry.h"

typedef void procedure(void);

#define CREATE_KEYVAL(name, Callbacks, Value)                                                     \
    RUCT_F_ENTRY(name, (procedure * copy_fn, procedure * delete_fn, MPI_Fint * keyval,            \
                        const Value *extra_state, MPI_Fint *ierror))                              \
    {                                                                                             \
        int code = RUCT_F_CALL(name)((MPI_##Callbacks##_copy_attr_function *)copy_fn,             \
                                     (MPI_##Callbacks##_delete_attr_function *)delete_fn, keyval, \
                                     (void *)(MPI_Aint)*extra_state);                             \
        if (code == MPI_SUCCESS) {                                                                \
            ruct_fortran_adopt_keyval(*keyval, sizeof(Value) < sizeof(MPI_Aint));                 \
        }                                                                                         \
        ruct_f_return(ierror, code);                                                              \
    }

CREATE_KEYVAL(MPI_Comm_create_keyval, Comm, MPI_Aint)
CREATE_KEYVAL(MPI_Win_create_keyval, Win, MPI_Aint)
CREATE_KEYVAL(MPI_Type_create_keyval, Type, MPI_Aint)
CREATE_KEYVAL(MPI_Keyval_create, Comm, MPI_Fint)

#define SET_AND_GET(set, get, Kind, KIND, Value)                                            \
    RUCT_F_ENTRY(set, (const MPI_Fint *owner, const MPI_Fint *keyval, const Value *value,   \
                       MPI_Fint *ierror))                                                   \
    {                                                                                       \
        int key = ruct_fortran_key(*keyval);                                                \
        int code = RUCT_F_CALL(set)(RUCT_F2C(Kind, *owner), key, (void *)(MPI_Aint)*value); \
        if (code == MPI_SUCCESS) {                                                          \
            ruct_fortran_adopt_attribute(RUCT_KIND_##KIND, *owner, key);                    \
        }                                                                                   \
        ruct_f_return(ierror, code);                                                        \
    }                                                                                       \
                                                                                            \
    RUCT_F_ENTRY(get, (const MPI_Fint *owner, const MPI_Fint *keyval, Value(*value),        \
                       MPI_Fint *flag, MPI_Fint *ierror))                                   \
    {                                                                                       \
        int key = ruct_fortran_key(*keyval);                                                \
        void *found = NULL;                                                                 \
        int code = RUCT_F_CALL(get)(RUCT_F2C(Kind, *owner), key, (void *)&found, flag);     \
        if (code == MPI_SUCCESS && *flag) {                                                 \
            *value = (Value)ruct_fortran_attribute(RUCT_KIND_##KIND, *owner, key, found);   \
        }                                                                                   \
        ruct_f_return(ierror, code);                                                        \
    }

SET_AND_GET(MPI_Comm_set_attr, MPI_Comm_get_attr, Comm, COMM, MPI_Aint)
SET_AND_GET(MPI_Win_set_attr, MPI_Win_get_attr, Win, WIN, MPI_Aint)
SET_AND_GET(MPI_Type_set_attr, MPI_Type_get_attr, Datatype, TYPE, MPI_Aint)
SET_AND_GET(MPI_Attr_put, MPI_Attr_get, Comm, COMM, MPI_Fint)

/* The predefined callbacks. Those of communicators serve windows and datatypes too. */

#define DUP_FN(name, Value)                                                                  \
    RUCT_F_ENTRY(name, (const MPI_Fint *owner, const MPI_Fint *keyval, const void *state,    \
                        const Value *value, Value(*copy), MPI_Fint *flag, MPI_Fint *ierror)) \
    {                                                                                        \
        (void)owner, (void)keyval, (void)state;                                              \
        *copy = *value;                                                                      \
        *flag = true;                                                                        \
        ruct_f_return(ierror, MPI_SUCCESS);                                                  \
    }

DUP_FN(MPI_Comm_dup_fn, MPI_Aint)
DUP_FN(MPI_Dup_fn, MPI_Fint)

RUCT_F_ENTRY(MPI_Comm_null_copy_fn,
             (const MPI_Fint *owner, const MPI_Fint *keyval, const void *state, const void *value,
              const void *copy, MPI_Fint *flag, MPI_Fint *ierror))
{
    (void)owner, (void)keyval, (void)state, (void)value, (void)copy;
    *flag = false;
    ruct_f_return(ierror, MPI_SUCCESS);
}

RUCT_F_ENTRY(MPI_Comm_null_delete_fn, (const MPI_Fint *owner, const MPI_Fint *keyval,
                                       const void *value, const void *state, MPI_Fint *ierror))
{
    (void)owner, (void)keyval, (void)value, (void)state;
    ruct_f_return(ierror, MPI_SUCCESS);
}
