/* The helper thread, which turns the pollers while the program is outside MPI.
 *
 * It starts when it is first needed, unless RUCT_PROGRESS=off. It looks now and then whether the
 * program has left the library, borrows the lock if so, and gives it back as soon as the program
 * returns. So a program that waits for its operations at once makes no system call on its account.
 *
 * Pollers must therefore keep no state in their thread, and must leave the program's callbacks for
 * a poll in which ruct_helper_is_self is false. Every function here needs the lock.
 */
#pragma once

#include "base/compiler.h"

#include <stdatomic.h>
#include <stdbool.h>

extern atomic_bool ruct_helper_on_duty; /* Changes only under the lock. */
RUCT_COLD void ruct_helper_call_to_duty(void);

/* For a call that leaves work behind. The helper serves until no operation is pending. */
static inline void ruct_helper_engage(void)
{
    if (RUCT_UNLIKELY(!atomic_load_explicit(&ruct_helper_on_duty, memory_order_relaxed))) {
        ruct_helper_call_to_duty();
    }
}

/* Between these it serves even with nothing pending, since peers may ask for something. */
void ruct_helper_retain(void);
void ruct_helper_release(void);

/* From now on it also serves while off duty, but looks only a few times a second. */
void ruct_helper_keep_on_call(void);

bool ruct_helper_is_self(void);

/* Ends the thread. A later need starts another. */
void ruct_helper_stop(void);
