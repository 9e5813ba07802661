/* Program files and tune files. Their words are split and quoted as in sh, and nothing is expanded.
 * A "#" that begins a word begins a comment, and a backslash at the end of a line continues it. */
#include "launcher/cli/reader.h"

#include "launcher/cli/shell_words.h"
#include "launcher/cli/storage.h"
#include "launcher/cli/text_file.h"
#include "tracker/protocol.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char blanks[] = " \t";

static void trim_end(char *text)
{
    for (size_t length = strlen(text); length > 0 && strchr(blanks, text[length - 1]) != NULL;) {
        text[--length] = '\0';
    }
}

/* The next line, with those that continue it moved up behind it; or NULL. */
static char *next_joined_line(char **text, long *lines_read)
{
    char *joined = ruct_text_file_next_line(text);
    char *end = joined;
    char quote = '\0';
    for (char *line = joined; line != NULL; line = ruct_text_file_next_line(text)) {
        ++*lines_read;
        memmove(end, line, strlen(line) + 1);
        if (!ruct_shell_words_end_line(joined, end, &quote)) {
            trim_end(joined);
            break;
        }
        end += strlen(end);
    }
    return joined;
}

static ruct_error read_words(ruct_reader *r, const char *line)
{
    char **words;
    RUCT_TRY(ruct_shell_words_split(line, 0, &words));
    ruct_error error = RUCT_OK;
    for (char **word = words; *word != NULL && error == RUCT_OK; word++) {
        *word = ruct_storage_format(r->options, "%s", *word);
        error = *word != NULL ? RUCT_OK : RUCT_ERR_NO_MEM;
    }
    error = error == RUCT_OK ? ruct_reader_read_words(r, words) : error;
    free(words);
    return error;
}

static ruct_error read_tune_line(ruct_reader *r, char *line)
{
    line += strspn(line, blanks);
    char *equals = strchr(line, '=');
    if (*line == '-' || equals == NULL) {
        int programs = r->programs;
        RUCT_TRY(read_words(r, line));
        return r->programs == programs
                   ? RUCT_OK
                   : ruct_fail(RUCT_ERR_ARG, "expected -x, -mca or NAME = VALUE");
    }
    *equals++ = '\0';
    trim_end(line);
    equals += strspn(equals, blanks);
    int length = (int)strlen(equals);
    int quotes = length > 1 && strchr("\"'", equals[0]) != NULL && equals[length - 1] == equals[0];
    char *name = ruct_storage_format(r->options, "%s", line);
    char *value = ruct_storage_format(r->options, "%.*s", length - 2 * quotes, equals + quotes);
    return name != NULL && value != NULL ? ruct_reader_read_setting(r, name, name, value)
                                         : RUCT_ERR_NO_MEM;
}

static ruct_error read_lines(ruct_reader *r, ruct_option_file_kind kind, const char *path,
                             char *text)
{
    for (long lines_read = 0;;) {
        long number = lines_read + 1;
        char *line = next_joined_line(&text, &lines_read);
        if (line == NULL) {
            return RUCT_OK;
        }
        if (*line == '\0') {
            continue;
        }
        r->where = ruct_storage_format(r->options, "%.200s, line %ld: ", path, number);
        if (r->where == NULL) {
            return RUCT_ERR_NO_MEM;
        }
        ruct_error error = kind == RUCT_TUNE_FILE ? read_tune_line(r, line) : read_words(r, line);
        if (error != RUCT_OK) {
            return ruct_fail(error, "%s%s", r->where, ruct_error_message());
        }
    }
}

ruct_error ruct_reader_read_text(ruct_reader *r, ruct_option_file_kind kind, const char *path,
                                 char *text)
{
    ruct_reader outer = *r;
    r->is_in_file = true;
    r->spelling = NULL;
    r->origin = kind == RUCT_TUNE_FILE ? RUCT_MIN(r->origin, RUCT_FROM_TUNE_FILE) : r->origin;
    ruct_error error = read_lines(r, kind, path, text);
    if (error != RUCT_OK) {
        r->count = outer.count; /* The job may go on without a file that a variable names. */
        r->programs = outer.programs;
    }
    r->is_in_file = false;
    r->where = outer.where;
    r->spelling = outer.spelling;
    r->origin = outer.origin;
    return error;
}

ruct_error ruct_reader_read_file(ruct_reader *r, ruct_option_file_kind kind, const char *path)
{
    char *text;
    RUCT_TRY(ruct_text_file_read(path, kind == RUCT_TUNE_FILE ? "tune file" : "program file",
                                 RUCT_OPTION_FILE_MAX, &text));
    ruct_error error = ruct_reader_read_text(r, kind, path, text);
    free(text);
    return error;
}

/* A ructrun that is itself a rank is one of many, and the files' hosts are not for it. */
ruct_error ruct_reader_read_user_files(ruct_reader *r)
{
    static const char *const folders[] = {".openmpi", ".prte"};
    const char *home = getenv(RUCT_ENV_TRACKER) == NULL ? getenv("HOME") : NULL;
    r->origin = RUCT_FROM_USER_FILE;
    for (size_t i = 0; i < RUCT_LENGTH(folders) && home != NULL; i++) {
        char *path = ruct_storage_format(r->options, "%s/%s/mca-params.conf", home, folders[i]);
        ruct_error error = path == NULL ? RUCT_ERR_NO_MEM
                           : access(path, F_OK) == 0
                               ? ruct_reader_read_file(r, RUCT_TUNE_FILE, path)
                               : RUCT_OK;
        if (error == RUCT_ERR_ARG) {
            ruct_storage_warn(r->options, "ignoring all of a file: %s", ruct_error_message());
        } else {
            RUCT_TRY(error);
        }
    }
    return RUCT_OK;
}
