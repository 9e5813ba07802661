#include "core/hardware.h"

#include "base/compiler.h"
#include "support/unit.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

/* A host of 16 CPUs: 2 packages, each with one L3, 2 NUMA nodes, and 4 cores of 2 threads. */
static char root[] = "/tmp/ruct-hardware-XXXXXX";

static void write_number(int cpu, const char *name, int number)
{
    char path[256];
    snprintf(path, sizeof path, "%s/cpu%d/%s", root, cpu, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')) != NULL;) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fprintf(file, "%d\n", number);
    fclose(file);
}

static int make_host(UNUSED_STATE)
{
    assert_non_null(mkdtemp(root));
    for (int cpu = 0; cpu < 16; cpu++) {
        char name[64];
        write_number(cpu, "topology/core_siblings_list", cpu / 8 * 8);
        write_number(cpu, "topology/thread_siblings_list", cpu / 2 * 2);
        snprintf(name, sizeof name, "node%d/distance", cpu / 4);
        write_number(cpu, name, 10);
        for (int index = 0; index < 4; index++) {
            snprintf(name, sizeof name, "cache/index%d/level", index);
            write_number(cpu, name, RUCT_MAX(index, 1));
            snprintf(name, sizeof name, "cache/index%d/shared_cpu_list", index);
            write_number(cpu, name, index == 3 ? cpu / 8 * 8 : cpu / 2 * 2);
        }
    }
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *at)
{
    (void)status, (void)kind, (void)at;
    return remove(path);
}

static int remove_host(UNUSED_STATE)
{
    return nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void assert_instances(unsigned long mask, const int *expected)
{
    for (ruct_hw_type type = 0; type < RUCT_HW_TYPES; type++) {
        assert_int_equal(ruct_hw_instance(type, &(ruct_cpus){{mask}}, root), expected[type]);
    }
}

static void a_rank_is_in_a_resource_only_if_all_its_cpus_are(UNUSED_STATE)
{
    assert_instances(0x2000, (int[]){0, 8, 3, 8, 12, 12, 12, 13});
    assert_instances(0x3000, (int[]){0, 8, 3, 8, 12, 12, 12, -1});
    assert_instances(0x0050, (int[]){0, 0, 1, 0, -1, -1, -1, -1});
    assert_instances(0x0011, (int[]){0, 0, -1, 0, -1, -1, -1, -1});
    assert_instances(0xffff, (int[]){0, -1, -1, -1, -1, -1, -1, -1});
}

static void a_cpu_that_the_kernel_does_not_describe_is_still_on_the_host(UNUSED_STATE)
{
    assert_instances(1 << 20, (int[]){0, -1, -1, -1, -1, -1, -1, 20});
}

static void resources_are_known_by_their_usual_names(UNUSED_STATE)
{
    for (ruct_hw_type type = 0; type < RUCT_HW_TYPES; type++) {
        assert_int_equal(ruct_hw_type_parse(ruct_hw_type_name(type)), type);
    }
    assert_int_equal(ruct_hw_type_parse("mpi_shared_memory"), RUCT_HW_HOST);
    assert_int_equal(ruct_hw_type_parse("numanode"), RUCT_HW_NUMA_NODE);
    assert_int_equal(ruct_hw_type_parse("Socket"), RUCT_HW_PACKAGE);
    assert_int_equal(ruct_hw_type_parse("hwloc://"), RUCT_HW_TYPES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rank_is_in_a_resource_only_if_all_its_cpus_are),
        cmocka_unit_test(a_cpu_that_the_kernel_does_not_describe_is_still_on_the_host),
        cmocka_unit_test(resources_are_known_by_their_usual_names),
    };
    return cmocka_run_group_tests(tests, make_host, remove_host);
}
