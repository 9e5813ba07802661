#include "bootstrap/bootstrap.h"

#include "base/log.h"
#include "bootstrap/backend.h"
#include "tracker/protocol.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

ruct_job_info ruct_job;

/* In order of precedence. A process that none of them started is a singleton. */
static const ruct_bootstrap_backend *const launchers[] = {&ruct_bootstrap_tracker};

/* NULL until init has succeeded. Storing it publishes ruct_job to a thread that aborts. */
static const ruct_bootstrap_backend *_Atomic chosen;

static struct {
    ruct_status status;
    char message[RUCT_MESSAGE_MAX];
} failure;

static const ruct_bootstrap_backend *backend(void)
{
    const ruct_bootstrap_backend *found = chosen;
    for (size_t i = 0; found == NULL && i < RUCT_LENGTH(launchers); i++) {
        found = launchers[i]->detect() >= 0 ? launchers[i] : NULL;
    }
    return found != NULL ? found : &ruct_bootstrap_singleton;
}

static ruct_status earlier_failure(void)
{
    return failure.status == RUCT_OK ? RUCT_OK : ruct_fail(failure.status, "%s", failure.message);
}

static ruct_status remember(ruct_status status)
{
    if (status != RUCT_OK && status != RUCT_ERR_NO_SUCH_KEY) {
        failure.status = status;
        snprintf(failure.message, sizeof failure.message, "%s", ruct_status_message());
    }
    return status;
}

ruct_status ruct_bootstrap_init(void)
{
    const ruct_bootstrap_backend *candidate = backend();
    if (candidate == &ruct_bootstrap_singleton) {
        RUCT_TRY(ruct_bootstrap_refuse_foreign_launcher());
    }
    bool joined;
    RUCT_TRY(candidate->init(&joined));
    if (!joined) {
        candidate = &ruct_bootstrap_singleton;
        RUCT_TRY(candidate->init(&joined));
    }
    chosen = candidate;
    return RUCT_OK;
}

int ruct_bootstrap_rank(void)
{
    return chosen != NULL ? ruct_job.rank : backend()->detect();
}

static ruct_status check_key(const char *key)
{
    if (strlen(key) >= RUCT_BOOTSTRAP_KEY_MAX) {
        return ruct_fail(RUCT_ERR_INTERN, "the bootstrap key \"%s\" is too long", key);
    }
    return RUCT_OK;
}

ruct_status ruct_bootstrap_put(const char *key, const void *value, size_t size)
{
    RUCT_TRY(earlier_failure());
    RUCT_TRY(check_key(key));
    if (size > RUCT_BOOTSTRAP_VALUE_MAX) {
        return ruct_fail(RUCT_ERR_INTERN, "\"%s\" has %zu bytes, and at most %d can be published",
                         key, size, RUCT_BOOTSTRAP_VALUE_MAX);
    }
    return remember(backend()->put(key, value, size));
}

ruct_status ruct_bootstrap_get(int rank, const char *key, void *value, size_t capacity,
                               size_t *size)
{
    const void *found;
    RUCT_TRY(earlier_failure());
    RUCT_TRY(check_key(key));
    RUCT_TRY(remember(backend()->get(rank, key, &found, size)));
    if (*size > capacity) {
        return ruct_fail(RUCT_ERR_INTERN, "rank %d's \"%s\" has %zu bytes, and only %zu fit", rank,
                         key, *size, capacity);
    }
    if (*size > 0) {
        memcpy(value, found, *size);
    }
    return RUCT_OK;
}

ruct_status ruct_bootstrap_fence_start(void)
{
    RUCT_TRY(earlier_failure());
    return remember(backend()->fence_start());
}

bool ruct_bootstrap_fence_ended(void)
{
    return backend()->fence_ended();
}

ruct_status ruct_bootstrap_poll(void)
{
    RUCT_TRY(earlier_failure());
    return remember(backend()->poll());
}

int ruct_bootstrap_descriptor(void)
{
    return backend()->descriptor();
}

ruct_status ruct_bootstrap_finalize(void)
{
    ruct_status status = backend()->finalize();
    ruct_job.host_of = NULL;
    return status;
}

_Noreturn void ruct_bootstrap_abort(int code, const char *reason)
{
    /* A copy, since `reason` may be the status message, which a failure below would replace. */
    char *copy = strdup(reason);
    reason = copy != NULL ? copy : reason;
    fflush(stdout);
    fflush(stderr);
    if (!backend()->abort(code, reason)) {
        ruct_log_set_sink(NULL);
        ruct_log("rank %d on %s: %s", ruct_bootstrap_rank(), ruct_host_name(), reason);
    }
    /* Last, because it waits for any thread that is blocked reading a stream. */
    fflush(NULL);
    _exit(ruct_abort_exit_status(code));
}
