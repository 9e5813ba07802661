/* What the tests of files share. */
#pragma once

#include "support/scenario.h"

#include <stdbool.h>

#define NEW_FILE (MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE)
#define MUST(call) EXPECT((call) == MPI_SUCCESS)

/* True if `code` is of this class, and its message holds `words`. */
static inline bool fails_with(int code, int wanted, const char *words)
{
    char text[MPI_MAX_ERROR_STRING];
    int class, length;
    MPI_Error_class(code, &class);
    MPI_Error_string(code, text, &length);
    if (class != wanted || strstr(text, words) == NULL) {
        fprintf(stderr, "rank %d got \"%s\"\n", rank, text);
        return false;
    }
    return true;
}

static inline MPI_File open_file(const char *name, int amode)
{
    MPI_File file;
    MUST(MPI_File_open(WORLD, name, amode, MPI_INFO_NULL, &file));
    return file;
}

static inline void set_hint(MPI_File file, const char *key, const char *value)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    MUST(MPI_File_set_info(file, info));
    MPI_Info_free(&info);
}

/* The ranks take turns, with `row` ints each, from byte `start` on. */
static inline int interleave(MPI_File file, MPI_Offset start, int row)
{
    MPI_Datatype ints, tile;
    MPI_Aint bytes = row * (MPI_Aint)sizeof(int);
    MPI_Type_contiguous(row, MPI_INT, &ints);
    MPI_Type_create_resized(ints, 0, ranks * bytes, &tile);
    MPI_Type_commit(&tile);
    int code =
        MPI_File_set_view(file, start + rank * bytes, MPI_INT, tile, "native", MPI_INFO_NULL);
    MPI_Type_free(&ints);
    MPI_Type_free(&tile);
    return code;
}

/* This rank's part of the numbers from 0 on, under `interleave`. */
static inline int *numbers(int count, int row)
{
    int *values = malloc((size_t)count * sizeof *values);
    EXPECT(values != NULL);
    for (int i = 0; i < count; i++) {
        values[i] = (i / row * ranks + rank) * row + i % row;
    }
    return values;
}

/* True if the file, read without MPI, holds just the numbers below `count`. */
static inline bool holds_numbers(const char *path, int count)
{
    FILE *stream = fopen(path, "rb");
    EXPECT(stream != NULL);
    int seen = 0, value;
    while (fread(&value, sizeof value, 1, stream) == 1 && value == seen) {
        seen++;
    }
    bool right = seen == count && feof(stream);
    fclose(stream);
    return right;
}

static inline int count_of(const MPI_Status *status, MPI_Datatype type)
{
    int count;
    MPI_Get_count(status, type, &count);
    return count;
}
