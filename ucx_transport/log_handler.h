/* Reads the errors that UCX logs.
 *
 * When a limit denies UCX a descriptor or memory, it often says so only there, and then fails an
 * assertion or never answers a peer. So such an error is fatal, and names the limit. One
 * that may come of a peer's death is held back until the launcher has had time to act.
 */
#pragma once

#include <stdbool.h>

/* `library` is dlopen's handle for UCX. Later calls do nothing. */
void ruct_ucx_install_log_handler(void *library);

/* For a list of devices that is ours: UCX is not to warn of ports in it that it cannot open, as in
 * a container that was given one card of several. */
void ruct_ucx_excuse_missing_ports(void);

/* True once a device has refused to register a buffer's pages. UCX's message is not shown, since
 * some versions go on with copies. */
bool ruct_ucx_has_refused_a_buffer(void);
