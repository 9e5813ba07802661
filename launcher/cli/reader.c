#include "launcher/cli/reader.h"

#include "launcher/cli/peers.h"
#include "launcher/cli/storage.h"
#include "launcher/cli/text_file.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    TRANSLATION_WORDS_MAX = 4,
};

static ruct_error read_flag(ruct_reader *r, char ***words);

ruct_error ruct_reader_append(ruct_reader *r, ruct_request request)
{
    if (r->count == r->capacity) {
        size_t capacity = 2 * r->capacity + 16;
        ruct_request *grown = realloc(r->requests, capacity * sizeof *grown);
        if (grown == NULL) {
            return ruct_fail_no_memory("the command line");
        }
        r->requests = grown;
        r->capacity = capacity;
    }
    r->requests[r->count++] = request;
    return RUCT_OK;
}

ruct_error ruct_reader_add(ruct_reader *r, const ruct_flag *flag, char **values)
{
    ruct_request request = {.flag = flag,
                            .values = values,
                            .spelling = r->spelling != NULL ? r->spelling : flag->name,
                            .where = r->where,
                            .program = r->origin >= RUCT_FROM_SETTING ? r->programs : RUCT_FOR_JOB,
                            .origin = r->origin,
                            .carrier = r->carrier};
    return ruct_reader_append(r, request);
}

bool ruct_reader_has(const ruct_reader *r, const char *flag)
{
    bool found = false;
    for (size_t i = 0; i < r->count && !found; i++) {
        found = strcmp(r->requests[i].flag->name, flag) == 0;
    }
    return found;
}

/* Translating a peer's spelling. */

/* One word of a translation, of which `length` bytes count. A value is never cut into words. */
static char *fill_in(ruct_reader *r, const char *word, int length, char *const *values)
{
    const char *mark = memchr(word, '$', (size_t)length);
    if (mark == NULL) {
        char *copy = ruct_storage_format(r->options, "%.*s", length, word);
        if (copy != NULL && strchr(copy, '~') != NULL) {
            *strchr(copy, '~') = ' ';
        }
        return copy;
    }
    int before = (int)(mark - word);
    const char *value = mark[1] == '='   ? strchr(values[0], '=') + 1
                        : mark[1] == '>' ? strrchr(values[0], ':') + 1
                                         : values[0];
    size_t used = mark[1] == '<' ? (size_t)(strrchr(value, ':') - value) : strlen(value);
    return ruct_storage_format(r->options, "%.*s%.*s%.*s", before, word, (int)used, value,
                               length - before - 2, mark + 2);
}

static ruct_error read_translation(ruct_reader *r, const char *text, char *const *values)
{
    char *words[TRANSLATION_WORDS_MAX + 1] = {NULL};
    for (int i = 0; i < TRANSLATION_WORDS_MAX && *text != '\0'; i++) {
        size_t length = strcspn(text, " ");
        if ((words[i] = fill_in(r, text, (int)length, values)) == NULL) {
            return RUCT_ERR_NO_MEM;
        }
        text += length + (text[length] == ' ');
    }
    for (char **rest = words; *rest != NULL;) {
        RUCT_TRY(read_flag(r, &rest));
    }
    return RUCT_OK;
}

/* Gives each item of a list to `flag` or, if that is NULL, reads it as a tune file. */
static ruct_error read_each(ruct_reader *r, const char *list, char separator, const char *flag)
{
    char *rest = ruct_storage_format(r->options, "%s", list);
    char *name = ruct_storage_format(r->options, "%s", flag != NULL ? flag : "");
    if (rest == NULL || name == NULL) {
        return RUCT_ERR_NO_MEM;
    }
    for (char *item; (item = strsep(&rest, (char[]){separator, '\0'})) != NULL;) {
        if (*item != '\0') {
            RUCT_TRY(flag != NULL ? read_flag(r, &(char **){(char *[]){name, item, NULL}})
                                  : ruct_reader_read_file(r, RUCT_TUNE_FILE, item));
        }
    }
    return RUCT_OK;
}

/* The request holds the file's text, so that it reaches hosts which cannot read the file. */
static ruct_error read_rankfile(ruct_reader *r, char *path)
{
    char *text;
    RUCT_TRY(ruct_text_file_read(path, "rankfile", RUCT_RANKFILE_MAX, &text));
    char **values = ruct_storage_allocate(r->options, 3, sizeof *values);
    char *kept = ruct_storage_format(r->options, "%s", text);
    free(text);
    if (values == NULL || kept == NULL) {
        return RUCT_ERR_NO_MEM;
    }
    values[0] = path;
    values[1] = kept;
    return ruct_reader_add(r, ruct_flags_find("rankfile-text"), values);
}

static ruct_error follow_file_flag(ruct_reader *r, ruct_peer_action action, char *path)
{
    if (r->is_in_file) {
        return ruct_fail(RUCT_ERR_ARG, "%s cannot be in a file; put it on the command line",
                         r->spelling);
    }
    if (action != RUCT_PEER_PROGRAM_FILE) {
        return action == RUCT_PEER_RANKFILE ? read_rankfile(r, path)
                                            : read_each(r, path, ',', NULL);
    }
    if (r->program_file != NULL) {
        return ruct_fail(RUCT_ERR_ARG, "%s is given twice; join the two files", r->spelling);
    }
    r->program_file = path;
    return RUCT_OK;
}

static ruct_error follow(ruct_reader *r, const ruct_peer_spelling *row, char **values)
{
    switch (row->action) {
    case RUCT_PEER_MEANS:
        return read_translation(r, row->text, values);
    case RUCT_PEER_IF_TRUE:
        return ruct_peers_says_no(values[0]) ? RUCT_OK : read_translation(r, row->text, values);
    case RUCT_PEER_EACH:
        return read_each(r, values[0], row->text[0], row->text + 1);
    case RUCT_PEER_QUIET:
        return RUCT_OK;
    case RUCT_PEER_WARN:
        ruct_storage_warn(r->options, "%signoring %s: %s", r->where, r->spelling, row->text);
        return RUCT_OK;
    case RUCT_PEER_REFUSE:
        return ruct_fail(RUCT_ERR_ARG, "%s%s%.64s is not supported: %s", r->spelling,
                         row->values > 0 ? " " : "", row->values > 0 ? values[0] : "", row->text);
    case RUCT_PEER_SETTING:
        return ruct_reader_read_setting(
            r, ruct_storage_format(r->options, "%s %.128s", r->spelling, values[0]), values[0],
            values[1]);
    case RUCT_PEER_PROGRAM_FILE:
    case RUCT_PEER_TUNE_FILES:
    case RUCT_PEER_RANKFILE:
        break;
    }
    return follow_file_flag(r, row->action, values[0]);
}

/* Settings: MCA parameters, and Hydra's and Intel MPI's variables. */

/* What is wrong with a setting is only worth a warning; see ruct_request_origin. */
static ruct_error follow_setting(ruct_reader *r, const ruct_peer_spelling *row,
                                 const char *spelling, char *value)
{
    if (spelling == NULL) {
        return RUCT_ERR_NO_MEM;
    }
    ruct_request_origin origin = r->origin;
    const char *outer = r->spelling;
    r->origin = RUCT_MIN(origin, RUCT_FROM_SETTING);
    r->spelling = spelling;
    ruct_error error = row != NULL ? follow(r, row, (char *[]){value, NULL})
                                   : ruct_fail(RUCT_ERR_ARG, "ructmpi has nothing like it");
    r->origin = origin;
    r->spelling = outer;
    if (error == RUCT_ERR_ARG) {
        ruct_storage_warn(r->options, "%signoring %s: %s", r->where, spelling,
                          ruct_error_message());
        return RUCT_OK;
    }
    return error;
}

ruct_error ruct_reader_read_setting(ruct_reader *r, const char *spelling, const char *name,
                                    char *value)
{
    return follow_setting(r, ruct_peers_find(RUCT_PEER_MCA, name, value), spelling, value);
}

/* `name` ends at the first "=", if it has one. Most variables are no launcher's, and are skipped.
 */
static ruct_error read_variable(ruct_reader *r, const char *name, const char *value)
{
    static const char *const prefixes[] = {"OMPI_MCA_", "PRTE_MCA_", "HYDRA_",
                                           "I_MPI_",    "MPIEXEC_",  "MPIR_CVAR_"};
    enum {
        MCA_PREFIXES = 2
    };
    size_t i = 0;
    while (i < RUCT_LENGTH(prefixes) && strncmp(name, prefixes[i], strlen(prefixes[i])) != 0) {
        i++;
    }
    size_t length = strlen(value);
    while (length > 0 && isspace((unsigned char)value[length - 1])) {
        length--; /* A script saved with CRLF leaves a CR in the value. */
    }
    if (i == RUCT_LENGTH(prefixes) || length == 0) {
        return RUCT_OK;
    }
    char *spelling = ruct_storage_format(r->options, "%.*s", (int)strcspn(name, "="), name);
    char *trimmed = ruct_storage_format(r->options, "%.*s", (int)length, value);
    if (spelling == NULL || trimmed == NULL) {
        return RUCT_ERR_NO_MEM;
    }
    if (i < MCA_PREFIXES) {
        return ruct_reader_read_setting(r, spelling, spelling + strlen(prefixes[i]), trimmed);
    }
    const ruct_peer_spelling *row = ruct_peers_find(RUCT_PEER_VARIABLE, spelling, trimmed);
    return row != NULL ? follow_setting(r, row, spelling, trimmed) : RUCT_OK;
}

ruct_error ruct_reader_read_environment(ruct_reader *r)
{
    r->origin = RUCT_FROM_ENVIRONMENT;
    for (char **entry = environ; *entry != NULL; entry++) {
        const char *equals = strchr(*entry, '=');
        RUCT_TRY(equals != NULL ? read_variable(r, *entry, equals + 1) : RUCT_OK);
    }
    return RUCT_OK;
}

/* Flags. */

static ruct_error unknown_flag(const char *spelling, const char *name)
{
    char nearest[RUCT_PEER_NAME_MAX + 1];
    if (!ruct_peers_suggest_flag(name, nearest)) {
        return ruct_fail(RUCT_ERR_ARG, "unknown option %s; ructrun --help lists the options",
                         spelling);
    }
    return ruct_fail(RUCT_ERR_ARG, "unknown option %s; did you mean %.*s%s?", spelling,
                     (int)(name - spelling), spelling, nearest);
}

/* `attached` is the value that follows "=" in the flag's own word, or NULL. */
static ruct_error take_values(const char *spelling, int count, bool sets_variable, char *attached,
                              char ***words, char **values)
{
    if (attached != NULL && count == 0) {
        return ruct_fail(RUCT_ERR_ARG, "%s takes no value", spelling);
    }
    for (int i = 0; i < count; i++) {
        if (i == 0 && attached != NULL) {
            values[i] = attached;
        } else if (i == 1 && sets_variable && strchr(values[0], '=') != NULL) {
            values[i] = strchr(values[0], '=') + 1; /* -env NAME=VALUE */
        } else if (**words != NULL) {
            values[i] = *(*words)++;
        } else {
            return ruct_fail(RUCT_ERR_ARG, "%s needs %s", spelling,
                             count == 1 ? "a value" : "a name and a value");
        }
    }
    return RUCT_OK;
}

static ruct_error read_own_flag(ruct_reader *r, const ruct_flag *flag, char **values)
{
    /* Another launcher's variable does not override one of ours. */
    if (r->origin <= RUCT_FROM_ENVIRONMENT && values[0] != NULL && values[1] != NULL &&
        strncmp(values[0], "RUCT_", strlen("RUCT_")) == 0 && getenv(values[0]) != NULL) {
        return RUCT_OK;
    }
    RUCT_TRY(ruct_reader_add(r, flag, values));
    /* Scripts also give their MPI's own variables to the ranks, and expect them to count. */
    const char *value = r->origin == RUCT_FROM_FLAG ? ruct_flags_value_set_by(flag, values) : NULL;
    if (value == NULL) {
        return RUCT_OK;
    }
    r->carrier = flag;
    ruct_error error = read_variable(r, values[0], value);
    r->carrier = NULL;
    return error;
}

/* Takes a flag and its values off `words`. */
static ruct_error read_flag(ruct_reader *r, char ***words)
{
    char *word = *(*words)++;
    bool joined = word[1] == 'n' && isdigit((unsigned char)word[2]); /* -n4 */
    size_t length = joined ? 2 : strcspn(word, "=");
    char *attached = joined ? word + length : word[length] == '=' ? word + length + 1 : NULL;
    char *spelling = ruct_storage_format(r->options, "%.*s",
                                         (int)RUCT_MIN(length, (size_t)RUCT_PEER_NAME_MAX), word);
    char **values = ruct_storage_allocate(r->options, 3, sizeof *values);
    if (spelling == NULL || values == NULL) {
        return RUCT_ERR_NO_MEM;
    }
    const char *name = spelling + (spelling[1] == '-' ? 2 : 1);
    const char *outer = r->spelling;
    const ruct_flag *flag = ruct_flags_find(name);
    flag = flag != NULL && (outer != NULL || !(flag->traits & RUCT_FLAG_INTERNAL)) ? flag : NULL;
    const ruct_peer_spelling *row = ruct_peers_find(RUCT_PEER_FLAG, name, NULL);
    if (flag == NULL && row == NULL) {
        return unknown_flag(spelling, name);
    }
    RUCT_TRY(take_values(spelling, flag != NULL ? flag->values : row->values, flag != NULL,
                         attached, words, values));
    row = ruct_peers_find(RUCT_PEER_FLAG, name, values[0]);
    r->spelling = outer != NULL ? outer : spelling;
    ruct_error error = row != NULL    ? follow(r, row, values)
                       : flag != NULL ? read_own_flag(r, flag, values)
                                      : unknown_flag(spelling, name);
    r->spelling = outer;
    return error;
}

static bool is_colon(const char *word)
{
    return word != NULL && strcmp(word, ":") == 0;
}

/* Takes a program and its arguments off `words`, up to a ":" or the end. */
static ruct_error read_program(ruct_reader *r, char ***words)
{
    bool takes_colons = !r->is_in_file && r->programs == 0 && ruct_reader_has(r, "exec");
    size_t count = 0;
    while ((*words)[count] != NULL && (takes_colons || !is_colon((*words)[count]))) {
        count++;
    }
    char **argv = ruct_storage_allocate(r->options, count + 1, sizeof *argv);
    if (argv == NULL) {
        return RUCT_ERR_NO_MEM;
    }
    memcpy(argv, *words, count * sizeof *argv);
    *words += count;
    RUCT_TRY(ruct_reader_add(r, RUCT_FLAG_PROGRAM, argv));
    r->programs++;
    return RUCT_OK;
}

static bool asks_for_text(const ruct_reader *r)
{
    const char *last = r->count > 0 ? r->requests[r->count - 1].flag->name : "";
    return strcmp(last, "help") == 0 || strcmp(last, "version") == 0;
}

ruct_error ruct_reader_read_words(ruct_reader *r, char **words)
{
    for (bool follows_colon = false;; follows_colon = true, words++) {
        while (*words != NULL && (*words)[0] == '-' && strcmp(*words, "--") != 0) {
            RUCT_TRY(read_flag(r, &words));
            if (asks_for_text(r)) {
                return RUCT_OK;
            }
        }
        words += *words != NULL && strcmp(*words, "--") == 0;
        if (is_colon(*words) || (*words == NULL && follows_colon && !r->is_in_file)) {
            return ruct_fail(RUCT_ERR_ARG,
                             "no program to run %s \":\"; ructrun --help shows how "
                             "to name one",
                             follows_colon ? "after" : "before");
        }
        RUCT_TRY(*words != NULL ? read_program(r, &words) : RUCT_OK);
        if (*words == NULL) {
            return RUCT_OK;
        }
    }
}
