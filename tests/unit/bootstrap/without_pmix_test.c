/* The PMIx back end as it is built where PMIx's headers are missing. It replaces the library's. */
#include "bootstrap/pmix.c" /* NOLINT(bugprone-suspicious-include) */

#include "support/unit.h"

#include <string.h>

static void a_pmix_launcher_is_refused_with_the_cure(UNUSED_STATE)
{
    clearenv();
    setenv("PMIX_NAMESPACE", "job", 1);
    setenv("PMIX_RANK", "1", 1);
    assert_int_equal(ruct_bootstrap_init(), RUCT_ERR_OTHER);
    assert_non_null(strstr(ruct_error_message(), "built without PMIx; install libpmix-dev"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pmix_launcher_is_refused_with_the_cure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
