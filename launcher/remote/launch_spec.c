#include "launcher/remote/launch_spec.h"

#include "base/text.h"
#include "launcher/remote/env_forwarding.h"
#include "launcher/remote/srun.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The order on the wire: these numbers, the working folder, the options and the variables. */
#define NUMBERS(spec)                                                                       \
    {                                                                                       \
        &(spec)->argc, &(spec)->umask, &(spec)->cpus_if_free, &(spec)->gpus_per_rank,       \
            &(spec)->slots_are_given, &(spec)->output.count,                                \
            &(spec)->output.terminals[0].is_terminal, &(spec)->output.terminals[0].rows,    \
            &(spec)->output.terminals[0].columns, &(spec)->output.terminals[1].is_terminal, \
            &(spec)->output.terminals[1].rows, &(spec)->output.terminals[1].columns         \
    }

static ruct_error put(ruct_byte_queue *bytes, const char *text)
{
    return ruct_byte_queue_append(bytes, text, strlen(text) + 1);
}

static ruct_error put_directory(ruct_byte_queue *bytes)
{
    /* This keeps $PWD's symbolic links, and that path is the one that works under an automounter.
     */
    char *directory = get_current_dir_name();
    ruct_error error = directory != NULL
                           ? put(bytes, directory)
                           : ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot find the working folder");
    free(directory);
    return error;
}

/* srun passes on the variables of a job script by itself, and other schedulers' commands do not. */
static bool is_forwarded(const ruct_options *options, const ruct_layout *layout, const char *entry)
{
    ruct_env_forwarding forwarding = ruct_env_forwarding_of(options, entry);
    return forwarding == RUCT_ENV_FORWARD ||
           (layout->scheduler == RUCT_SCHEDULER_SLURM
                ? ruct_srun_must_not_see(entry)
                : layout->scheduler != RUCT_SCHEDULER_NONE && forwarding == RUCT_ENV_IN_ALLOCATION);
}

ruct_error ruct_launch_spec_write(const ruct_options *options, const ruct_layout *layout,
                                  const ruct_output_shape *output, ruct_byte_queue *bytes)
{
    ruct_launch_spec spec = {.output = *output,
                             .umask = (int)umask(0),
                             .cpus_if_free = options->policy.cpus_if_free,
                             .gpus_per_rank = options->policy.gpus_per_rank,
                             .slots_are_given = options->slots_are_given,
                             .argc = options->argc};
    umask((mode_t)spec.umask);
    int *const numbers[] = NUMBERS(&spec);
    for (size_t i = 0; i < RUCT_LENGTH(numbers); i++) {
        char text[16];
        snprintf(text, sizeof text, "%d", *numbers[i]);
        RUCT_TRY(put(bytes, text));
    }
    RUCT_TRY(put_directory(bytes));
    for (int i = 0; i < options->argc; i++) {
        RUCT_TRY(put(bytes, options->argv[i]));
    }
    for (char **entry = environ; *entry != NULL; entry++) {
        if (is_forwarded(options, layout, *entry)) {
            RUCT_TRY(put(bytes, *entry));
        }
    }
    return RUCT_OK;
}

static ruct_error malformed(void)
{
    return ruct_fail(RUCT_ERR_MALFORMED_FRAME, "malformed frame: this does not describe a job");
}

ruct_error ruct_launch_spec_read(const char *bytes, size_t length, ruct_launch_spec *spec)
{
    *spec = (ruct_launch_spec){0};
    int *const numbers[] = NUMBERS(spec);
    size_t count = 0;
    for (size_t i = 0; i < length; i++) {
        count += bytes[i] == '\0';
    }
    if (count <= RUCT_LENGTH(numbers) || bytes[length - 1] != '\0') {
        return malformed();
    }
    /* One allocation: the pointers, with room for two NULLs, and then the strings. */
    spec->memory = calloc(1, (count + 2) * sizeof(char *) + length);
    if (spec->memory == NULL) {
        return ruct_fail_no_memory("the description of the job");
    }
    char *text = memcpy(spec->memory + count + 2, bytes, length);
    for (size_t i = 0; i < RUCT_LENGTH(numbers); i++, text += strlen(text) + 1) {
        long number;
        if (!ruct_text_to_long(text, 0, INT_MAX, &number)) {
            return malformed();
        }
        *numbers[i] = (int)number;
    }
    spec->directory = text;
    size_t words = count - RUCT_LENGTH(numbers) - 1;
    size_t argc = (size_t)spec->argc;
    if (argc > words || spec->output.count < 1 || spec->output.count > 2) {
        return malformed();
    }
    for (size_t i = 0; i < words; i++) {
        text += strlen(text) + 1;
        spec->memory[i < argc ? i : i + 1] = text;
    }
    spec->argv = spec->memory;
    spec->variables = spec->memory + argc + 1;
    return RUCT_OK;
}

void ruct_launch_spec_free(ruct_launch_spec *spec)
{
    free(spec->memory);
}
