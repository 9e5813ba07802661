/* The hints of a communicator: the standard's assertions, which are kept and given back. */
#pragma once

#include "core/info.h"

/* Gives `assertions`, a ruct_comm's, as changed by `hints`, which may be NULL. */
unsigned ruct_apply_hints(unsigned assertions, const ruct_info *hints);
