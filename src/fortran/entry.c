#include "fortran/entry.h"

#include <string.h>

void *ruct_f_allocate(size_t bytes)
{
    void *memory = malloc(RUCT_MAX(bytes, 1));
    if (memory == NULL) {
        ruct_fortran_abort("no memory for a copy of an argument of a Fortran call");
    }
    return memory;
}

char *ruct_f_string_in(const char *text, ruct_f_length length, bool is_name)
{
    size_t end = (size_t)RUCT_MAX(length, 0), start = 0;
    while (end > 0 && text[end - 1] == ' ') {
        end--;
    }
    while (!is_name && start < end && text[start] == ' ') {
        start++;
    }
    char *string = ruct_f_allocate(end - start + 1);
    memcpy(string, text + start, end - start);
    string[end - start] = '\0';
    return string;
}

void ruct_f_string_out(char *text, ruct_f_length length, const char *string)
{
    size_t room = (size_t)RUCT_MAX(length, 0), used = strnlen(string, room);
    memset(mempcpy(text, string, used), ' ', room - used);
}

void ruct_f_indices_out(MPI_Fint *indices, int count)
{
    for (int i = 0; i < count; i++) {
        indices[i]++;
    }
}

/* MPICH's handles are Fortran's already. In the other ABIs no handle is zero, which so marks an
 * element that the call has not set. */
#define HANDLE_ARRAY(Kind)                                                                        \
    MPI_##Kind *ruct_f_##Kind##_open(ruct_f_handles *room, MPI_Fint *numbers, int count,          \
                                     bool read)                                                   \
    {                                                                                             \
        room->allocated = NULL;                                                                   \
        if (RUCT_ABI == RUCT_ABI_MPICH) {                                                         \
            room->count = 0;                                                                      \
            return (MPI_##Kind *)numbers;                                                         \
        }                                                                                         \
        room->count = count;                                                                      \
        MPI_##Kind *handles = room->local.Kind;                                                   \
        if (count > (int)RUCT_LENGTH(room->local.Kind)) {                                         \
            room->allocated = ruct_f_allocate((size_t)count * sizeof(MPI_##Kind));                \
            handles = room->allocated;                                                            \
        }                                                                                         \
        for (int i = 0; i < count; i++) {                                                         \
            handles[i] = read ? RUCT_F2C(Kind, numbers[i]) : 0;                                   \
        }                                                                                         \
        return handles;                                                                           \
    }                                                                                             \
                                                                                                  \
    void ruct_f_##Kind##_close(ruct_f_handles *room, MPI_Fint *numbers)                           \
    {                                                                                             \
        const MPI_##Kind *handles = room->allocated != NULL ? room->allocated : room->local.Kind; \
        for (int i = 0; numbers != NULL && i < room->count; i++) {                                \
            if (handles[i] != 0) {                                                                \
                numbers[i] = RUCT_C2F(Kind, handles[i]);                                          \
            }                                                                                     \
        }                                                                                         \
        if (room->allocated != NULL) {                                                            \
            free(room->allocated);                                                                \
        }                                                                                         \
    }

HANDLE_ARRAY(Request)
HANDLE_ARRAY(Datatype)
