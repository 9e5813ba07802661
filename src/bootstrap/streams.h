/* Gets a rank's last lines of output to the user, though the launcher may kill it at any time. */
#pragma once

/* Makes stdout line-buffered if it is the launcher's pipe or log file. */
void ruct_streams_flush_by_line(void);

/* Writes out what gfortran has buffered for any unit, or flang for standard output. */
void ruct_streams_flush_fortran(void);

/* Waits, briefly, until the launcher has read what is in the pipes of stdout and stderr. */
void ruct_streams_await_reader(void);
