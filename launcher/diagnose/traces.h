/* RUCT_TRACE in ructrun: once a host's ranks have ended, in whatever way, their traces are taken
 * from the monitor's memory and go to one file (diag/trace_file.h). */
#pragma once

#include "diag/trace_file.h"
#include "launcher/diagnose/monitor.h"

/* Fails before the job starts if `setting`, the value of RUCT_TRACE or NULL, names a file that
 * cannot be written. Traces may also come unexpected, if a script around rank 0 sets the variable.
 */
RUCT_MUST_USE ruct_error ruct_traces_prepare(const char *setting, bool *are_expected);

/* `packed` is valid only during the call. */
typedef void ruct_trace_sink(void *context, const char *packed, size_t length);

/* Passes on the trace of a rank that has ended, if it kept one. */
void ruct_traces_take(const ruct_monitor *monitor, int job_size, int rank, ruct_trace_sink *sink,
                      void *context);

/* A sink whose context is a ruct_trace_file. */
void ruct_traces_to_file(void *file, const char *packed, size_t length);

/* Ends the file, if there is one, and tells the user on stderr unless `quietly`. */
void ruct_traces_close(ruct_trace_file *file, bool quietly);
