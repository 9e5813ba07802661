/* A rank moves its own data, with one system call for each piece. It never writes a gap, so it
 * needs no lock against ranks whose pieces lie there. Short pieces that lie close together are read
 * with their gaps in one call, which is known as data sieving. */
#pragma once

#include "io/access.h"

/* Moves a slice of what is left, of which there is some; or all of it, where that takes a lock. */
RUCT_MUST_USE ruct_error ruct_independent_step(ruct_access *access);
