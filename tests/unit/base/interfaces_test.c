#include "base/interfaces.h"

#include "support/unit.h"

#include <arpa/inet.h>
#include <stdlib.h>

static bool is_listed(const char *address, const char *list)
{
    ruct_interface interface = {.name = "eth1"};
    assert_int_equal(inet_pton(AF_INET6, address, &interface.address), 1);
    return ruct_interface_is_listed(&interface, list);
}

static void a_list_has_names_and_subnets(UNUSED_STATE)
{
    assert_true(is_listed("::ffff:10.1.2.3", "ib0, eth1\r"));
    assert_false(is_listed("::ffff:10.1.2.3", "eth,eth10,"));
    assert_true(is_listed("::ffff:10.1.2.3", "ib0,10.1.2.0/30"));
    assert_false(is_listed("::ffff:10.1.2.3", "10.1.2.0/31,10.1.2.3/33,x/8"));
    assert_true(is_listed("fd00::5", "fd00::/64"));
    assert_false(is_listed("fd00::5", "0.0.0.0/0"));
}

static void a_caret_leaves_interfaces_out(UNUSED_STATE)
{
    ruct_interfaces found;
    setenv(RUCT_ENV_IFACE, "^docker0,lo", 1);
    assert_int_equal(ruct_interfaces_list(&found), RUCT_OK);
    assert_false(found.named);
    for (int i = 0; i < found.count; i++) {
        assert_string_not_equal(found.list[i].name, "lo");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_list_has_names_and_subnets),
        cmocka_unit_test(a_caret_leaves_interfaces_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
