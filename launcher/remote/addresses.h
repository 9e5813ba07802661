/* Which of the tracker's addresses the agents on other hosts are offered. */
#pragma once

#include "launcher/cli/options.h"
#include "tracker/network.h"

/* Copies those of `all`, a list as ruct_network_listen makes it, that Open MPI's oob_tcp_if_include
 * and oob_tcp_if_exclude allow. If they allow none, it warns and copies all. */
RUCT_MUST_USE ruct_error ruct_addresses_choose(const ruct_options *options, const char *all,
                                               char chosen[RUCT_ADDRESS_MAX]);
