/* The hints of a communicator: the standard's assertions, which are kept and given back. */
#pragma once

#include "core/info.h"

/* Returns the bits of ruct_comm.assertions as `hints`, which may be NULL, changes them. */
unsigned ruct_apply_hints(unsigned assertions, const ruct_info *hints);
