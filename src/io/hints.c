#include "io/hints.h"

#include "base/text.h"

#include <limits.h>
#include <stdlib.h>
#include <strings.h>

static const char *const switch_words[] = {"automatic", "enable", "disable"};

static void update_number(const ruct_info *info, const char *key, long most, int32_t *hint)
{
    const char *text = ruct_info_get(info, key);
    long value;
    if (text != NULL && ruct_text_to_long(text, 1, LONG_MAX, &value)) {
        *hint = (int32_t)RUCT_MIN(value, most);
    }
}

static bool is_set_to(const ruct_info *info, const char *key, const char *word)
{
    const char *text = ruct_info_get(info, key);
    return text != NULL && strcasecmp(text, word) == 0;
}

static void update_switch(const ruct_info *info, const char *key, uint8_t *hint)
{
    for (size_t i = 0; i < RUCT_LENGTH(switch_words); i++) {
        *hint = is_set_to(info, key, switch_words[i]) ? (uint8_t)i : *hint;
    }
}

void ruct_hints_update(ruct_file_hints *hints, const ruct_info *info, int ranks)
{
    update_number(info, "cb_nodes", ranks, &hints->aggregators);
    update_number(info, "cb_buffer_size", RUCT_CB_BUFFER_MAX, &hints->buffer_size);
    update_number(info, "striping_unit", 1024 * RUCT_MIB, &hints->striping_unit);
    if (is_set_to(info, "collective_buffering", "false")) {
        hints->aggregate_reads = hints->aggregate_writes = RUCT_HINT_DISABLE;
    } else if (is_set_to(info, "collective_buffering", "true")) {
        hints->aggregate_reads = hints->aggregate_writes = RUCT_HINT_AUTOMATIC;
    }
    update_switch(info, "romio_cb_read", &hints->aggregate_reads);
    update_switch(info, "romio_cb_write", &hints->aggregate_writes);
    update_switch(info, "romio_ds_read", &hints->sieve_reads);
}

ruct_error ruct_hints_report(const ruct_file_hints *hints, ruct_info *info)
{
    bool aggregates =
        hints->aggregate_reads != RUCT_HINT_DISABLE || hints->aggregate_writes != RUCT_HINT_DISABLE;
    RUCT_TRY(ruct_info_set_number(info, "cb_nodes", hints->aggregators));
    RUCT_TRY(ruct_info_set_number(info, "cb_buffer_size", hints->buffer_size));
    if (hints->striping_unit > 0) {
        RUCT_TRY(ruct_info_set_number(info, "striping_unit", hints->striping_unit));
    }
    RUCT_TRY(ruct_info_set(info, "collective_buffering", aggregates ? "true" : "false"));
    RUCT_TRY(ruct_info_set(info, "romio_cb_read", switch_words[hints->aggregate_reads]));
    RUCT_TRY(ruct_info_set(info, "romio_cb_write", switch_words[hints->aggregate_writes]));
    RUCT_TRY(ruct_info_set(info, "romio_ds_read", switch_words[hints->sieve_reads]));
    return ruct_info_set(info, "romio_ds_write", switch_words[RUCT_HINT_DISABLE]);
}

unsigned ruct_hints_permissions(const ruct_info *info)
{
    const char *text = ruct_info_get(info, "file_perm");
    char *end = NULL;
    unsigned long value = text != NULL ? strtoul(text, &end, 8) : 0;
    return end != text && *end == '\0' && value <= 0777 ? (unsigned)value : 0666;
}
