/* Prints a backtrace when the rank crashes, and then lets it die of the same signal.
 *
 * Only signals that have no handler are taken, and a handler that the program installs later
 * replaces ours. A stack overflow is covered on the calling thread.
 */
#pragma once

/* Installs the handlers. Call it once. It cannot fail; without a resource, a crash prints less. */
void ruct_crash_watch(int rank);
