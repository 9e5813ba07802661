/* With the real UCX, in a job of one rank. */
#include "base/settings.h"
#include "bootstrap/bootstrap.h"
#include "ucx_transport/transport.h"

#include "support/unit.h"

#include <stdlib.h>

static ruct_error outcome = RUCT_PENDING;

static void on_end(ruct_ucx_operation *operation, ruct_error error)
{
    (void)operation;
    outcome = error;
}

static void a_cancelled_receive_ends_in_failure(UNUSED_STATE)
{
    char bytes[8];
    ruct_ucx_operation receive = {.on_end = on_end};
    setenv("UCX_TLS", "self", 1);
    assert_int_equal(ruct_settings_load(), RUCT_OK);
    assert_int_equal(ruct_bootstrap_init(), RUCT_OK);
    assert_int_equal(ruct_ucx_start(), RUCT_OK);
    assert_int_equal(
        ruct_ucx_receive_bulk(1, (ruct_ucx_buffer){bytes, sizeof bytes, true}, &receive),
        RUCT_PENDING);
    ruct_ucx_cancel_receive(&receive);
    ruct_ucx_poll();
    assert_int_equal(outcome, RUCT_ERR_TRANSPORT);
    ruct_ucx_stop(true);
    assert_int_equal(ruct_bootstrap_finalize(), RUCT_OK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cancelled_receive_ends_in_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
