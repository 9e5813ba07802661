#include "base/text.h"

#include "base/compiler.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_WORD = 63
};

bool ruct_text_to_long(const char *text, long min, long max, long *value)
{
    char *end;
    errno = 0;
    long number = strtol(text, &end, 10);
    if (errno != 0 || end == text || end[strspn(end, " \t\r\n")] != '\0' || number < min ||
        number > max) {
        return false;
    }
    *value = number;
    return true;
}

/* Levenshtein's distance, ignoring case. `b` has at most LONGEST_WORD characters. */
static size_t distance(const char *a, const char *b)
{
    size_t length = strlen(b);
    size_t row[LONGEST_WORD + 1];
    for (size_t j = 0; j <= length; j++) {
        row[j] = j;
    }
    for (; *a != '\0'; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replace =
                diagonal + (tolower((unsigned char)*a) != tolower((unsigned char)b[j - 1]));
            size_t skip = RUCT_MIN(row[j], row[j - 1]) + 1;
            diagonal = row[j];
            row[j] = RUCT_MIN(replace, skip);
        }
    }
    return row[length];
}

const char *ruct_text_suggest(const char *word, const char *const *candidates, size_t count)
{
    size_t length = strlen(word);
    if (length > LONGEST_WORD) {
        return NULL;
    }
    const char *best = NULL;
    size_t limit = length < 5 ? 1 : 2;
    for (size_t i = 0; i < count; i++) {
        size_t edits = distance(candidates[i], word);
        if (edits < limit || (edits == limit && best == NULL)) {
            best = candidates[i];
            limit = edits;
        }
    }
    return best;
}
