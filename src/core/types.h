/* The handles of derived datatypes.
 *
 * A type has a handle, which holds one reference to it, while the program owns it or a
 * user-defined op may be shown it. As a part of another type, or in a send, it lives without one.
 */
#pragma once

#include "core/handle.h"
#include "datatype/type.h"

/* Makes the program an owner, once more. The type gets a handle if it has none. */
RUCT_MUST_USE ruct_error ruct_type_hand_out(ruct_type *type);

/* MPI_Type_free. This may destroy the type. */
RUCT_MUST_USE ruct_error ruct_type_take_back(ruct_type *type);

/* Between these two calls the type keeps the handle that it has, even if the program frees it. */
void ruct_type_pin_handle(ruct_type *type);
void ruct_type_unpin_handle(ruct_type *type);
