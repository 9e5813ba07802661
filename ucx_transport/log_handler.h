/* Reads the errors that UCX logs.
 *
 * When a limit denies UCX a descriptor or memory, it often says so only there, and then fails an
 * assertion or never answers a peer. So such an error is fatal, and names the limit. One
 * that may come of a peer's death is held back until the launcher has had time to act.
 */
#pragma once

/* `library` is dlopen's handle for UCX. Later calls do nothing. */
void ruct_ucx_install_log_handler(void *library);
