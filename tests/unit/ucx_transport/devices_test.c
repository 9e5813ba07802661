#include "ucx_transport/devices.h"

#include "support/unit.h"

#include <stdio.h>
#include <stdlib.h>

static void in_folder(const char *folder, const char *script)
{
    char command[512];
    snprintf(command, sizeof command, "cd %s && %s", folder, script);
    assert_int_equal(system(command), 0);
}

static void active_rdma_ports_are_listed_after_the_interfaces(UNUSED_STATE)
{
    char folder[] = "/tmp/ructmpi-devices-XXXXXX";
    assert_non_null(mkdtemp(folder));
    char *without = ruct_ucx_list_devices("eth0,ib0", folder);
    in_folder(folder, "mkdir -p mlx5_0/ports/1 mlx5_0/ports/2 mlx5_1/ports/1 && "
                      "echo '4: ACTIVE' | tee mlx5_0/ports/2/state >mlx5_1/ports/1/state && "
                      "echo '1: DOWN' >mlx5_0/ports/1/state");
    char *with = ruct_ucx_list_devices("eth0", folder);
    in_folder(folder, "rm -r mlx5_0 mlx5_1");
    remove(folder);

    assert_string_equal(without, "eth0,ib0");
    assert_string_equal(with, "eth0,mlx5_0:2,mlx5_1:1");
    free(without);
    free(with);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(active_rdma_ports_are_listed_after_the_interfaces),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
