#include "ucx_transport/devices.h"

#include "support/unit.h"

#include <stdio.h>
#include <stdlib.h>

static char folder[] = "/tmp/ructmpi-devices-XXXXXX";

static int in_folder(const char *script)
{
    char command[512];
    snprintf(command, sizeof command, "cd %s && %s", folder, script);
    return system(command);
}

static int make_devices(UNUSED_STATE)
{
    return mkdtemp(folder) == NULL ||
           in_folder("mkdir -p mlx5_0/ports/1 mlx5_0/ports/2 mlx5_1/ports/1 mlx5_1/device && "
                     "echo '4: ACTIVE' | tee mlx5_0/ports/2/state >mlx5_1/ports/1/state && "
                     "echo '1: DOWN' >mlx5_0/ports/1/state && "
                     "echo DRIVER=mlx5_core >mlx5_1/device/uevent");
}

static int remove_devices(UNUSED_STATE)
{
    return in_folder("rm -r mlx5_0 mlx5_1") || remove(folder);
}

/* `wanted` is NULL if the configured list must stand. */
static void expect_list(ruct_ucx_devices devices, const char *wanted)
{
    assert_int_equal(ruct_ucx_keeps_configured_devices(&devices), wanted == NULL);
    if (wanted != NULL) {
        char *list = ruct_ucx_list_devices(&devices);
        assert_string_equal(list, wanted);
        free(list);
    }
}

static void active_rdma_ports_are_listed_after_the_interfaces(UNUSED_STATE)
{
    expect_list((ruct_ucx_devices){"eth0,ib0", false, "all", NULL}, "eth0,ib0");
    expect_list((ruct_ucx_devices){"eth0", false, "all", folder}, "eth0,mlx5_0:2,mlx5_1:1");
}

static void a_sites_list_stands_unless_its_ports_are_for_other_hosts(UNUSED_STATE)
{
    expect_list((ruct_ucx_devices){"eth0", false, "mlx5_1:1", folder}, NULL);
    expect_list((ruct_ucx_devices){"eth0", false, "eth1", NULL}, NULL);
    expect_list((ruct_ucx_devices){"eth0", false, "mlx5_1:1", NULL}, "eth0");
}

static void a_named_interface_brings_back_no_port_that_the_site_excludes(UNUSED_STATE)
{
    expect_list((ruct_ucx_devices){"eth1", true, "eth0,mlx5_1:1", folder}, "eth1,mlx5_1:1");
    expect_list((ruct_ucx_devices){"eth1", true, "^mlx5_1:1", folder}, "eth1,mlx5_0:2");
    expect_list((ruct_ucx_devices){"eth1", true, "mlx5_1:10", folder}, "eth1");
}

static void a_sites_exclusions_are_taken_from_our_list(UNUSED_STATE)
{
    expect_list((ruct_ucx_devices){"eth0", false, "^mlx5_1:1", folder}, "eth0,mlx5_0:2");
    expect_list((ruct_ucx_devices){"eth0,ib0", false, "^eth0,mlx5_1:1", NULL}, "ib0");
    expect_list((ruct_ucx_devices){"eth0", true, "^eth0", NULL}, "eth0");
    expect_list((ruct_ucx_devices){"eth0", false, "^eth0", folder}, NULL);
}

static void only_a_list_of_other_transports_rules_rdma_out(UNUSED_STATE)
{
    assert_false(ruct_ucx_allows_rdma("tcp") || ruct_ucx_allows_rdma("self,sm,tcp"));
    assert_true(ruct_ucx_allows_rdma(NULL) && ruct_ucx_allows_rdma("all"));
    assert_true(ruct_ucx_allows_rdma("^tcp") && ruct_ucx_allows_rdma("tcp,rc"));
}

static void efa_is_known_by_its_driver(UNUSED_STATE)
{
    assert_false(ruct_ucx_finds_efa(folder));
    assert_int_equal(in_folder("mkdir mlx5_0/device && echo DRIVER=efa >mlx5_0/device/uevent"), 0);
    assert_true(ruct_ucx_finds_efa(folder));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(active_rdma_ports_are_listed_after_the_interfaces),
        cmocka_unit_test(a_sites_list_stands_unless_its_ports_are_for_other_hosts),
        cmocka_unit_test(a_named_interface_brings_back_no_port_that_the_site_excludes),
        cmocka_unit_test(a_sites_exclusions_are_taken_from_our_list),
        cmocka_unit_test(only_a_list_of_other_transports_rules_rdma_out),
        cmocka_unit_test(efa_is_known_by_its_driver),
    };
    return cmocka_run_group_tests(tests, make_devices, remove_devices);
}
