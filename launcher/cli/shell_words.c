#include "launcher/cli/shell_words.h"

#include <stdlib.h>
#include <string.h>

static const char blanks[] = " \t\r\n";

static bool escapes(const char *next, char quote)
{
    return next[0] == '\\' && next[1] != '\0' &&
           (quote == '\0' || (quote == '"' && strchr("\"\\$`", next[1]) != NULL));
}

/* Returns what follows the word, or NULL if a quote is left open. */
static const char *copy_word(const char *next, char *word)
{
    char quote = '\0';
    for (; *next != '\0' && (quote != '\0' || strchr(blanks, *next) == NULL); next++) {
        if (*next == quote) {
            quote = '\0';
        } else if (quote == '\0' && (*next == '\'' || *next == '"')) {
            quote = *next;
        } else {
            next += escapes(next, quote);
            *word++ = *next;
        }
    }
    *word = '\0';
    return quote == '\0' ? next : NULL;
}

ruct_error ruct_shell_words_split(const char *text, size_t spare, char ***words)
{
    size_t length = strlen(text);
    size_t pointers = (length + 1) / 2 + spare + 1;
    char **made = calloc(1, pointers * sizeof *made + length + 1);
    if (made == NULL) {
        return ruct_fail_no_memory("a command");
    }
    char *word = (char *)(made + pointers);
    const char *next = text + strspn(text, blanks);
    for (size_t count = 0; *next != '\0'; count++) {
        if ((next = copy_word(next, word)) == NULL) {
            free(made);
            return ruct_fail(RUCT_ERR_ARG, "a quote is not closed in: %.200s", text);
        }
        next += strspn(next, blanks);
        made[count] = word;
        word += strlen(word) + 1;
    }
    *words = made;
    return RUCT_OK;
}

bool ruct_shell_words_end_line(const char *start, char *line, char *quote)
{
    for (char *next = line; *next != '\0'; next++) {
        bool continues =
            *next == '\\' && *quote != '\'' && next[1 + strspn(next + 1, blanks)] == '\0';
        if (continues || (*quote == '\0' && *next == '#' &&
                          (next == start || strchr(blanks, next[-1]) != NULL))) {
            *next = '\0';
            return continues;
        }
        if (*next == *quote) {
            *quote = '\0';
        } else if (*quote == '\0' && (*next == '\'' || *next == '"')) {
            *quote = *next;
        } else {
            next += escapes(next, *quote);
        }
    }
    return false;
}

/* Even between single quotes, "!" is special to csh and a backslash to fish. */
char *ruct_shell_words_quote(const char *word, char *quoted)
{
    *quoted++ = '\'';
    for (; *word != '\0'; word++) {
        quoted = strchr("'!\\", *word) != NULL
                     ? mempcpy(quoted, (char[]){'\'', '\\', *word, '\''}, 4)
                     : mempcpy(quoted, word, 1);
    }
    return stpcpy(quoted, "'");
}
