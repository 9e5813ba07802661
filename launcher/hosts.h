/* Lists of hosts, as job scripts give them. ructrun runs on one host, so naming another fails.
 *
 * Both calls add the slots that they read to *slots. A host without a count has one slot.
 */
#pragma once

#include "base/status.h"

/* "a,b:4" */
RUCT_MUST_USE ruct_status ruct_hosts_read_list(const char *list, int *slots);

/* Lines of "a", "a:4" or "a slots=4", with comments from "#". */
RUCT_MUST_USE ruct_status ruct_hosts_read_file(const char *path, int *slots);
