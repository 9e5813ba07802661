/* For -print-all-exitcodes: how each rank's process ended. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

/* A zeroed one records nothing. */
typedef struct {
    struct ruct_exit_code *ranks;
} ruct_exit_codes;

RUCT_MUST_USE ruct_error ruct_exit_codes_open(ruct_exit_codes *codes);
void ruct_exit_codes_close(ruct_exit_codes *codes);

void ruct_exit_codes_record(ruct_exit_codes *codes, int rank, int wait_status);

/* Prints a line on stderr for each run of ranks that ended alike. */
void ruct_exit_codes_print(const ruct_exit_codes *codes, int size);
