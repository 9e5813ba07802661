/* Allreduce's fast path is open only while ruct_gpu_may_be_loaded is false. The tests share one
 * list of libraries, so the one that loads a driver comes last. */
#include "gpu/loaded.h"

#include "support/unit.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <unistd.h>

/* Beside the module, where files may surely be executed. */
static char folder[] = MODULE_PATH "-XXXXXX";
static char path[PATH_MAX];

static int make_folder(UNUSED_STATE)
{
    return mkdtemp(folder) == NULL;
}

static int remove_folder(UNUSED_STATE)
{
    return rmdir(folder);
}

/* Loads a copy of the module. */
static void *load_as(const char *name)
{
    snprintf(path, sizeof path, "%s/%s", folder, name);
    int from = open(MODULE_PATH, O_RDONLY);
    int to = open(path, O_WRONLY | O_CREAT | O_EXCL, 0700);
    assert_true(sendfile(to, from, NULL, INT_MAX) > 0);
    close(from);
    close(to);
    void *library = dlopen(path, RTLD_NOW);
    unlink(path);
    assert_non_null(library);
    return library;
}

static void assert_one_search_rules_out_the_driver(void)
{
    assert_null(ruct_gpu_find_loaded_driver());
    assert_false(ruct_gpu_may_be_loaded());
    assert_null(dlerror());
}

static bool check_needs_no_lock(void)
{
    return ruct_gpu_searched_up_to->l_next == NULL;
}

static void a_python_extension_leaves_the_check_at_three_loads(UNUSED_STATE)
{
    load_as("extension.cpython-311-x86_64-linux-gnu.so");
    assert_true(ruct_gpu_may_be_loaded());
    assert_one_search_rules_out_the_driver();
    assert_true(check_needs_no_lock());
}

static void a_plug_in_is_not_taken_for_the_driver_and_can_be_unloaded(UNUSED_STATE)
{
    for (int round = 0; round < 2; round++) {
        void *plug_in = load_as("plug-in.so");
        assert_true(ruct_gpu_may_be_loaded());
        assert_one_search_rules_out_the_driver();
        dlclose(plug_in);
        assert_null(dlopen(path, RTLD_NOW | RTLD_NOLOAD));
        dlerror();
        assert_one_search_rules_out_the_driver();
    }
}

static void closing_a_plug_in_brings_the_check_back_to_three_loads(UNUSED_STATE)
{
    load_as("libversioned.so.1");
    void *plug_in = load_as("plug-in.so");
    assert_one_search_rules_out_the_driver();
    dlclose(plug_in);
    assert_one_search_rules_out_the_driver();
    assert_true(check_needs_no_lock());
}

/* The driver's entry is likely to get the memory of the plug-in's. */
static void a_driver_that_takes_the_place_of_a_plug_in_is_seen(UNUSED_STATE)
{
    load_as("stays.so");
    void *plug_in = load_as("plug-in-2.so");
    assert_one_search_rules_out_the_driver();
    dlclose(plug_in);
    void *driver = load_as("libcuda.so.1");
    assert_true(ruct_gpu_may_be_loaded());
    assert_ptr_equal(ruct_gpu_find_loaded_driver(), driver);
    assert_true(ruct_gpu_may_be_loaded());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_python_extension_leaves_the_check_at_three_loads),
        cmocka_unit_test(a_plug_in_is_not_taken_for_the_driver_and_can_be_unloaded),
        cmocka_unit_test(closing_a_plug_in_brings_the_check_back_to_three_loads),
        cmocka_unit_test(a_driver_that_takes_the_place_of_a_plug_in_is_seen),
    };
    return cmocka_run_group_tests(tests, make_folder, remove_folder);
}
