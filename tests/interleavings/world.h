/* The mock environment of the shared-memory code, when one process plays all of a host's ranks. */
#pragma once

#include "coll/engine/task.h"

/* Whether waits go through the doorbell. Set it before a scenario is explored. */
void world_set_sleeping(bool sleeping);

/* For a rank whose step is pending. `armed` starts false in each wait. */
void world_wait(bool *armed);

/* Until the doorbell rings. */
void world_sleep(void);

/* The launcher's news of a death, with a note from 0 up. Until then, -1 is heard. */
void world_tell_of_death(int note);
int world_hear_of_death(void);

extern const ruct_reduction world_sum; /* Of uint32_t. */
