#include "launcher/cli/storage.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    WARNINGS_MAX = 16 << 10 /* In bytes. Nobody reads more. */
};

struct ruct_options_block {
    struct ruct_options_block *next;
    max_align_t bytes[];
};

void *ruct_storage_allocate(ruct_options *options, size_t count, size_t size)
{
    struct ruct_options_block *block = calloc(1, sizeof *block + count * size);
    if (block == NULL) {
        (void)ruct_fail_no_memory("the command line");
        return NULL;
    }
    block->next = options->memory;
    options->memory = block;
    return block->bytes;
}

char *ruct_storage_format(ruct_options *options, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = ruct_storage_allocate(options, size, 1);
    if (text != NULL) {
        va_start(arguments, format);
        vsnprintf(text, size, format, arguments);
        va_end(arguments);
    }
    return text;
}

void ruct_storage_warn(ruct_options *options, const char *format, ...)
{
    char line[2 * RUCT_ERROR_MESSAGE_MAX] = "ructrun: ";
    size_t start = strlen(line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + start, sizeof line - start, format, arguments);
    va_end(arguments);
    size_t length = strcspn(line, "\n");
    line[length++] = '\n';
    ruct_byte_queue *all = &options->warnings;
    if (all->length == 0 ||
        (all->length < WARNINGS_MAX &&
         memmem(ruct_byte_queue_front(all), all->length, line, length) == NULL)) {
        if (ruct_byte_queue_append(all, line, length) != RUCT_OK) {
            fwrite(line, 1, length, stderr);
        }
    }
}

void ruct_storage_free(ruct_options *options)
{
    while (options->memory != NULL) {
        struct ruct_options_block *next = options->memory->next;
        free(options->memory);
        options->memory = next;
    }
    ruct_byte_queue_clear(&options->warnings);
}
