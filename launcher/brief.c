#include "launcher/brief.h"

#include "base/text.h"
#include "launcher/harvest.h"
#include "launcher/shells.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The strings are these numbers, the folder, the command line and the variables. */
#define NUMBERS(brief)                                                                    \
    {                                                                                     \
        &(brief)->argc, &(brief)->umask, &(brief)->cpus_if_free, &(brief)->gpus_per_rank, \
            &(brief)->output.count, &(brief)->output.screens[0].is_terminal,              \
            &(brief)->output.screens[0].rows, &(brief)->output.screens[0].columns,        \
            &(brief)->output.screens[1].is_terminal, &(brief)->output.screens[1].rows,    \
            &(brief)->output.screens[1].columns                                           \
    }

static ruct_error put(ruct_byte_queue *bytes, const char *text)
{
    return ruct_byte_queue_append(bytes, text, strlen(text) + 1);
}

static ruct_error put_directory(ruct_byte_queue *bytes)
{
    /* As the shell names it, which is what works where folders are mounted on demand. */
    char *directory = get_current_dir_name();
    ruct_error error = directory != NULL
                           ? put(bytes, directory)
                           : ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot find the working folder");
    free(directory);
    return error;
}

ruct_error ruct_brief_write(const ruct_options *options, const ruct_layout *layout,
                            const ruct_output_shape *output, ruct_byte_queue *bytes)
{
    ruct_brief brief = {.output = *output,
                        .umask = (int)umask(0),
                        .cpus_if_free = options->policy.cpus_if_free,
                        .gpus_per_rank = options->policy.gpus_per_rank,
                        .argc = options->argc};
    umask((mode_t)brief.umask);
    int *const numbers[] = NUMBERS(&brief);
    for (size_t i = 0; i < RUCT_LENGTH(numbers); i++) {
        char text[16];
        snprintf(text, sizeof text, "%d", *numbers[i]);
        RUCT_TRY(put(bytes, text));
    }
    RUCT_TRY(put_directory(bytes));
    for (int i = 0; i < options->argc; i++) {
        RUCT_TRY(put(bytes, options->argv[i] != NULL ? options->argv[i] : ":"));
    }
    for (char **entry = environ; *entry != NULL; entry++) {
        if (ruct_harvest_judge(options, *entry) == RUCT_HARVEST_TAKE ||
            (layout->by_slurm && ruct_shells_would_mislead_srun(*entry))) {
            RUCT_TRY(put(bytes, *entry));
        }
    }
    return RUCT_OK;
}

static ruct_error malformed(void)
{
    return ruct_fail(RUCT_ERR_MALFORMED_FRAME, "malformed frame: this does not describe a job");
}

ruct_error ruct_brief_read(const char *bytes, size_t length, ruct_brief *brief)
{
    *brief = (ruct_brief){0};
    int *const numbers[] = NUMBERS(brief);
    size_t count = 0;
    for (size_t i = 0; i < length; i++) {
        count += bytes[i] == '\0';
    }
    if (count <= RUCT_LENGTH(numbers) || bytes[length - 1] != '\0') {
        return malformed();
    }
    /* The pointers, with room for two NULLs, and then the text. */
    brief->memory = calloc(1, (count + 2) * sizeof(char *) + length);
    if (brief->memory == NULL) {
        return ruct_fail_no_memory("the description of the job");
    }
    char *text = memcpy(brief->memory + count + 2, bytes, length);
    for (size_t i = 0; i < RUCT_LENGTH(numbers); i++, text += strlen(text) + 1) {
        long number;
        if (!ruct_text_to_long(text, 0, INT_MAX, &number)) {
            return malformed();
        }
        *numbers[i] = (int)number;
    }
    brief->directory = text;
    size_t words = count - RUCT_LENGTH(numbers) - 1;
    size_t argc = (size_t)brief->argc;
    if (argc > words || brief->output.count < 1 || brief->output.count > 2) {
        return malformed();
    }
    for (size_t i = 0; i < words; i++) {
        text += strlen(text) + 1;
        brief->memory[i < argc ? i : i + 1] = text;
    }
    brief->argv = brief->memory;
    brief->variables = brief->memory + argc + 1;
    return RUCT_OK;
}

void ruct_brief_free(ruct_brief *brief)
{
    free(brief->memory);
}
