#include "diag/ticks.h"

#include <stdio.h>
#include <string.h>

enum {
    ANCHOR_ATTEMPTS = 5,
};

bool ruct_ticks_can_use_counter(void)
{
    FILE *file = fopen("/sys/devices/system/clocksource/clocksource0/current_clocksource", "re");
    if (file == NULL) {
        return false;
    }
    char source[32];
    bool is_counter = fgets(source, sizeof source, file) != NULL &&
                      (strcmp(source, "tsc\n") == 0 || strcmp(source, "arch_sys_counter\n") == 0);
    fclose(file);
    return is_counter;
}

/* The process may lose its CPU between the readings, so the tightest of a few attempts counts. */
ruct_anchor ruct_anchor_take(bool uses_counter)
{
    ruct_anchor best = {0};
    int64_t tightest = INT64_MAX;
    for (int i = 0; i < ANCHOR_ATTEMPTS; i++) {
        int64_t before = ruct_ticks_now(uses_counter);
        int64_t time = ruct_clock_now();
        int64_t spread = ruct_ticks_now(uses_counter) - before;
        if (spread < tightest) {
            tightest = spread;
            best = (ruct_anchor){before + spread / 2, time};
        }
    }
    return best;
}

/* In integers, since the program may have floating-point traps on. */
int64_t ruct_ticks_to_duration(int64_t ticks, ruct_anchor first, ruct_anchor last)
{
    __extension__ __int128 product = (__int128)ticks * (last.time - first.time);
    return last.ticks > first.ticks ? (int64_t)(product / (last.ticks - first.ticks)) : 0;
}
