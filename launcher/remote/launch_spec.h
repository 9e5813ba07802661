/* The launch spec: what ructrun tells every agent about the job. It goes over their link, never on
 * a command line.
 *
 * It holds ructrun's own options, which the agent applies again (ruct_options_decode), so an option
 * needs no code of its own to reach other hosts. On the wire it is a series of NUL-terminated
 * strings.
 */
#pragma once

#include "base/byte_queue.h"
#include "launcher/io/output.h"
#include "launcher/resources/layout.h"

typedef struct {
    const char *directory;
    ruct_output_shape output;
    int umask;
    int cpus_if_free; /* As in the policy, with what Slurm added to it. */
    int gpus_per_rank;
    int slots_are_given;
    int argc;
    char **argv;
    char **variables; /* "NAME=VALUE" strings, ended by NULL. */
    char **memory;
} ruct_launch_spec;

/* Encodes the options, and this process's folder, umask and forwarded variables. */
RUCT_MUST_USE ruct_error ruct_launch_spec_write(const ruct_options *options,
                                                const ruct_layout *layout,
                                                const ruct_output_shape *output,
                                                ruct_byte_queue *bytes);

/* The spec copies the bytes. The caller frees it, even after a failure. */
RUCT_MUST_USE ruct_error ruct_launch_spec_read(const char *bytes, size_t length,
                                               ruct_launch_spec *spec);
void ruct_launch_spec_free(ruct_launch_spec *spec);
