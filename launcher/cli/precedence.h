/* Which of two requests counts, if both decide the same thing. Typed options all count, and are
 * applied in order. A setting yields to them, and to settings of a later ruct_request_origin. */
#pragma once

#include "launcher/cli/reader.h"

/* Drops the settings that yield. One for the job that yields only in some programs is left to the
 * others. Each request must already have its final `program`. */
RUCT_MUST_USE ruct_error ruct_precedence_drop_overridden(ruct_reader *reader);
