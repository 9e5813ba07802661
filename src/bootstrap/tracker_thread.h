/* Runs the tracker on a thread of rank 0, for a job that has no launcher. A process has at most
 * one, which this module owns. */
#pragma once

#include "tracker/network.h"

/* Listens on `port`, or on any if that is 0, and gives the addresses. */
RUCT_MUST_USE ruct_error ruct_tracker_thread_start(int size, int port, const char *token,
                                                   char address[RUCT_ADDRESS_MAX]);

/* Does nothing if there is no such tracker. With `wait_for_ranks`, it first waits for every rank to
 * finish or to be lost. */
void ruct_tracker_thread_stop(bool wait_for_ranks);
