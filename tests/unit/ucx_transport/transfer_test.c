/* With the real UCX, in a job of one rank. */
#include "base/settings.h"
#include "bootstrap/bootstrap.h"
#include "ucx_transport/sizes.h"
#include "ucx_transport/transport.h"

#include "support/unit.h"

#include <stdlib.h>

static ruct_error outcome = RUCT_PENDING;

static void on_end(ruct_ucx_operation *operation, ruct_error error)
{
    (void)operation;
    outcome = error;
}

static int start(UNUSED_STATE)
{
    return setenv("UCX_TLS", "self", 1) != 0 || ruct_settings_load() != RUCT_OK ||
           ruct_bootstrap_init() != RUCT_OK || ruct_ucx_start() != RUCT_OK;
}

static int stop(UNUSED_STATE)
{
    ruct_ucx_stop(true);
    return ruct_bootstrap_finalize() != RUCT_OK;
}

/* Another thread of the program may be calling setenv. */
static void a_send_does_not_consult_the_environment(UNUSED_STATE)
{
    assert_int_equal(unsetenv("UCX_TLS"), 0);
    assert_int_equal(ruct_ucx_bulk_size(), 0);
}

static void a_cancelled_receive_ends_in_failure(UNUSED_STATE)
{
    char bytes[8];
    ruct_ucx_operation receive = {.on_end = on_end};
    assert_int_equal(
        ruct_ucx_receive_bulk(1, (ruct_ucx_buffer){bytes, sizeof bytes, true}, &receive),
        RUCT_PENDING);
    ruct_ucx_cancel_receive(&receive);
    ruct_ucx_poll();
    assert_int_equal(outcome, RUCT_ERR_TRANSPORT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cancelled_receive_ends_in_failure),
        cmocka_unit_test(a_send_does_not_consult_the_environment),
    };
    return cmocka_run_group_tests(tests, start, stop);
}
