/* Turns words, files and variables into requests (flags.h). It translates other launchers'
 * spellings on the way, and judges no value: that is for a flag's `apply`. */
#pragma once

#include "launcher/cli/flags.h"

enum {
    RUCT_OPTION_FILE_MAX = 1 << 20 /* Of a program file or a tune file. */
};

/* The owner sets `options`, `where` and `origin`, zeroes the rest, and frees `requests`. */
typedef struct {
    ruct_options *options; /* Only for its storage (storage.h). */
    /* What the next request gets. `spelling` is NULL unless a peer's is being translated. */
    const char *where;
    const char *spelling;
    ruct_request_origin origin;
    const ruct_flag *carrier;
    int programs; /* How many have been read. */

    ruct_request *requests;
    size_t count;
    size_t capacity;
    const char *program_file; /* Named by a flag, and not yet read. */
    bool is_in_file;
} ruct_reader;

RUCT_MUST_USE ruct_error ruct_reader_append(ruct_reader *reader, ruct_request request);
RUCT_MUST_USE ruct_error ruct_reader_add(ruct_reader *reader, const ruct_flag *flag, char **values);
bool ruct_reader_has(const ruct_reader *reader, const char *flag);

/* Reads "[OPTION]... [PROGRAM [ARGUMENT]...] [: ...]" from `words`, which ends with NULL and must
 * last as long as the options. It stops at --help or --version. */
RUCT_MUST_USE ruct_error ruct_reader_read_words(ruct_reader *reader, char **words);

/* Reads one MCA parameter. `spelling` is how it was given, as in "-mca btl". */
RUCT_MUST_USE ruct_error ruct_reader_read_setting(ruct_reader *reader, const char *spelling,
                                                  const char *name, char *value);

RUCT_MUST_USE ruct_error ruct_reader_read_environment(ruct_reader *reader);

/* The rest is in option_files.c. */

typedef enum {
    RUCT_PROGRAM_FILE, /* A line has the words that would stand between two colons. */
    RUCT_TUNE_FILE,    /* A line has -x and -mca options, or "NAME = VALUE" for an MCA parameter. */
} ruct_option_file_kind;

RUCT_MUST_USE ruct_error ruct_reader_read_file(ruct_reader *reader, ruct_option_file_kind kind,
                                               const char *path);

/* Reads the user's own mca-params.conf files. Those of an installation are its own affair. */
RUCT_MUST_USE ruct_error ruct_reader_read_user_files(ruct_reader *reader);

/* As ruct_reader_read_file, but from memory, which it overwrites. */
RUCT_MUST_USE ruct_error ruct_reader_read_text(ruct_reader *reader, ruct_option_file_kind kind,
                                               const char *path, char *text);
