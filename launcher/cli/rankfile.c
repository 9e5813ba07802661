#include "launcher/cli/rankfile.h"

#include "base/text.h"
#include "launcher/cli/policy.h"
#include "launcher/cli/text_file.h"
#include "tracker/protocol.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool is_word(const char *word, const char *expected)
{
    return word != NULL && strcasecmp(word, expected) == 0;
}

static ruct_error read_line(char *line, ruct_rankfile *rankfile)
{
    enum {
        KEYWORD,
        RANK,
        HOST,
        SLOT,
        SLOTS,
        EXCESS,
        WORDS
    };
    char *words[WORDS];
    char *rest;
    line[strcspn(line, "#")] = '\0';
    for (int i = 0; i < WORDS; i++) {
        words[i] = strtok_r(i == 0 ? line : NULL, " \t=", &rest);
    }
    if (words[KEYWORD] == NULL) {
        return RUCT_OK;
    }
    if (!is_word(words[KEYWORD], "rank") || words[SLOTS] == NULL || words[EXCESS] != NULL ||
        (!is_word(words[SLOT], "slot") && !is_word(words[SLOT], "slots"))) {
        return ruct_fail(RUCT_ERR_ARG, "expected a line such as \"rank 0=HOST slot=0-3\"");
    }
    long rank;
    if (!ruct_text_to_long(words[RANK], 0, RUCT_TRACKER_RANKS_MAX - 1, &rank)) {
        return ruct_fail(RUCT_ERR_ARG, "a rank is a number from 0 to %d, not \"%.64s\"",
                         RUCT_TRACKER_RANKS_MAX - 1, words[RANK]);
    }
    if (rankfile->entries[rank].host != NULL) {
        return ruct_fail(RUCT_ERR_ARG, "rank %ld is placed twice", rank);
    }
    if (words[SLOTS][strspn(words[SLOTS], RUCT_CPU_LIST_CHARACTERS ":;*")] != '\0') {
        return ruct_fail(RUCT_ERR_ARG,
                         "a slot is CORES or SOCKET:CORES, as in 0-3 or 1:0,2, not "
                         "\"%.64s\"",
                         words[SLOTS]);
    }
    rankfile->entries[rank] = (ruct_rankfile_entry){words[HOST], words[SLOTS]};
    rankfile->count = RUCT_MAX(rankfile->count, (int)rank + 1);
    return RUCT_OK;
}

ruct_error ruct_rankfile_parse(const char *text, const char *path, ruct_rankfile *rankfile)
{
    ruct_rankfile_free(rankfile);
    rankfile->entries = calloc(RUCT_TRACKER_RANKS_MAX, sizeof *rankfile->entries);
    char *rest = rankfile->text = strdup(text);
    if (rankfile->entries == NULL || rest == NULL) {
        return ruct_fail_no_memory("the rankfile");
    }
    long number = 1;
    for (char *line; (line = ruct_text_file_next_line(&rest)) != NULL; number++) {
        if (read_line(line, rankfile) != RUCT_OK) {
            return ruct_fail(RUCT_ERR_ARG, "%s, line %ld: %s", path, number, ruct_error_message());
        }
    }
    for (int rank = 0; rank < RUCT_MAX(rankfile->count, 1); rank++) {
        if (rankfile->entries[rank].host == NULL) {
            return ruct_fail(RUCT_ERR_ARG, "%s has no line for rank %d", path, rank);
        }
    }
    return RUCT_OK;
}

void ruct_rankfile_free(ruct_rankfile *rankfile)
{
    free(rankfile->entries);
    free(rankfile->text);
    *rankfile = (ruct_rankfile){0};
}
