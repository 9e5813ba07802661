#include "core/survival.h"

#include "bootstrap/deaths.h"
#include "coll/neighbor/exchange.h"
#include "core/p2p_request.h"
#include "progress/progress.h"

/* A wait that gets nowhere soon watches the launcher's descriptor. This is for one that other
 * traffic keeps awake, and spares the other polls a reading of the clock. */
#define POLLS_PER_LISTEN 64

static unsigned events_seen;
static bool is_polling;

static void review(void)
{
    static unsigned polls;
    if ((++polls % POLLS_PER_LISTEN == 0 || ruct_progress_is_testing) && ruct_deaths.survivable) {
        ruct_deaths_listen();
    }
    if (RUCT_UNLIKELY(events_seen != ruct_deaths.events)) {
        events_seen = ruct_deaths.events;
        ruct_p2p_review_requests();
        ruct_exchanges_review();
        ruct_progress_made();
    }
}

static bool is_up_to_date(void)
{
    return events_seen == ruct_deaths.events;
}

static const ruct_poller poller = {.poll = review, .arm = is_up_to_date, .fd = -1};

static void begin_polling(void)
{
    if (!is_polling) {
        is_polling = true;
        ruct_progress_add(&poller);
        ruct_coll_init();
    }
}

void ruct_survival_start(void)
{
    ruct_deaths.on_event = begin_polling;
    if (ruct_deaths.survivable) {
        begin_polling();
    }
}

void ruct_survival_stop(void)
{
    ruct_deaths.on_event = NULL;
    ruct_progress_remove(&poller);
}
