/* The ranks that a job under --with-ft ulfm has lost. No such death fails the job, so each gets a
 * line of its own, once both the tracker has lost the rank and its exit status is known. Those two
 * come in either order.
 */
#pragma once

#include "launcher/resources/layout.h"

/* The owner sets the first three fields, and zeroes the rest. */
typedef struct {
    const ruct_layout *layout;
    void (*print)(void *context, const char *line);
    void *context;

    struct ruct_casualty *ranks;
    int dead;         /* Lost to the tracker. */
    int reported;     /* Of those. */
    int first_status; /* The job's exit status if no rank survives; 0 until one is reported. */
} ruct_casualties;

/* The owner closes it, even after an error. */
RUCT_MUST_USE ruct_error ruct_casualties_open(ruct_casualties *c);
void ruct_casualties_close(ruct_casualties *c);

/* `size` is the job's. */
void ruct_casualties_on_lost(ruct_casualties *c, int rank, int size);

/* For a rank that is lost, or has not finished and so is about to be. */
void ruct_casualties_on_exit(ruct_casualties *c, int rank, int wait_status, int size);

/* After the tracker has lost the host's ranks, whose exit statuses will never come. */
void ruct_casualties_on_host_failed(ruct_casualties *c, int host, int exit_status,
                                    const char *cause, int size);

bool ruct_casualties_include(const ruct_casualties *c, int rank);
