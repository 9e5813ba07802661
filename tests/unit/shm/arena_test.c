#include "shm/arena.h"

#include "base/kernel_file.h"
#include "shm/staging.h"
#include "support/unit.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum {
    RANKS = 512,
};

static int map_arena(UNUSED_STATE)
{
    int fd;
    return ruct_arena_create(RANKS, 0, &fd) != RUCT_OK || ruct_arena_map(fd, 0, RANKS) != RUCT_OK;
}

static int unmap_arena(UNUSED_STATE)
{
    ruct_arena_unmap();
    return 0;
}

static char *item(unsigned area, int rank, size_t index)
{
    char *address = ruct_arena_reach(ruct_arena_locate(area, rank, index));
    assert_non_null(address);
    return address;
}

static void the_ranks_control_blocks_lie_on_adjacent_pages(UNUSED_STATE)
{
    for (int rank = 0; rank < RANKS; rank++) {
        assert_ptr_equal(item(RUCT_SHM_CONTROL_AREA, rank, 0),
                         item(RUCT_SHM_CONTROL_AREA, 0, 0) + (size_t)rank * ruct_arena.page);
    }
}

/* Writes or checks a number of its own in each item of the first rows of the first areas. */
static void visit_items(bool writes)
{
    uint32_t number = 0;
    for (unsigned area = 0; area <= RUCT_SHM_STAGING_AREA + 5; area++) {
        for (size_t index = 0; index < 9 * ruct_arena_items_per_slab(area); index++) {
            for (int rank = 0; rank < RANKS; rank += RANKS - 1) {
                uint32_t *word = (uint32_t *)(void *)item(area, rank, index);
                number++;
                *word = writes ? number : *word;
                assert_int_equal(*word, number);
            }
        }
    }
}

static void no_two_items_share_memory(UNUSED_STATE)
{
    visit_items(true);
    visit_items(false);
}

static void discarding_a_slab_spares_its_neighbours(UNUSED_STATE)
{
    unsigned area = RUCT_SHM_STAGING_AREA;
    size_t first = 5 * ruct_arena_items_per_slab(area);
    char *own = item(area, 0, first);
    own[-1] = own[0] = own[ruct_arena.page - 1] = own[ruct_arena.page] = 1;
    ruct_arena_discard_slab(area, 5);
    assert_true(own[0] == 0 && own[ruct_arena.page - 1] == 0);
    assert_true(own[-1] == 1 && own[ruct_arena.page] == 1);
}

static void a_striped_slab_alternates_with_those_of_the_other_ranks(UNUSED_STATE)
{
    char *own = item(RUCT_SHM_STRIPED_AREA, 0, 4);
    char *next = item(RUCT_SHM_STRIPED_AREA, 1, 4);
    size_t stripes = RUCT_SHM_PAYLOAD_MAX / RUCT_SHM_STRIPE;
    size_t stride = RUCT_SHM_STRIPE + ruct_arena_stripe_gap();
    assert_ptr_equal(next, own + RUCT_SHM_STRIPE);
    assert_ptr_equal(item(RUCT_SHM_STRIPED_AREA, 0, 5), own + stripes * stride);
    for (size_t i = 0; i < stripes; i++) {
        own[i * stride] = next[i * stride] = 1;
    }
    ruct_arena_discard_slab(RUCT_SHM_STRIPED_AREA, 4);
    for (size_t i = 0; i < stripes; i++) {
        assert_true(own[i * stride] == 0 && next[i * stride] == 1);
    }
}

static void a_staging_buffer_is_under_twice_its_payload(UNUSED_STATE)
{
    for (size_t size = RUCT_SHM_STAGING_MIN; size <= RUCT_SHM_PAYLOAD_MAX; size *= 2) {
        ruct_staging_buffer least = ruct_staging_take(ruct_staging_class_for(size / 2 + 1));
        ruct_staging_buffer most = ruct_staging_take(ruct_staging_class_for(size));
        assert_true(least.size == size && most.size == size);
        ruct_staging_free(&least);
        ruct_staging_free(&most);
    }
}

static void the_whole_supply_can_be_taken_and_the_lowest_is_reused_first(UNUSED_STATE)
{
    static ruct_staging_buffer buffers[RUCT_SHM_STAGING_BUFFERS];
    for (size_t i = 0; i < RUCT_LENGTH(buffers); i++) {
        buffers[i] = ruct_staging_take(0);
        assert_int_equal(buffers[i].index, i);
    }
    assert_false(ruct_staging_has_spare(0));
    ruct_staging_free(&buffers[30000]);
    ruct_staging_free(&buffers[70]);
    assert_true(ruct_staging_has_spare(0));
    buffers[70] = ruct_staging_take(0);
    assert_int_equal(buffers[70].index, 70);
    assert_true(ruct_staging_trim());
    for (size_t i = 0; i < RUCT_LENGTH(buffers); i++) {
        ruct_staging_free(&buffers[i]);
    }
    assert_false(ruct_staging_trim());
}

static void a_failure_under_ulimit_v_names_it(UNUSED_STATE)
{
    skip_if_emulated();
    struct rlimit old;
    assert_int_equal(getrlimit(RLIMIT_AS, &old), 0);
    assert_int_equal(setrlimit(RLIMIT_AS, &(struct rlimit){RUCT_MIB, old.rlim_max}), 0);
    void *address = ruct_arena_map_range(0, RUCT_MIB);
    assert_int_equal(setrlimit(RLIMIT_AS, &old), 0);
    assert_null(address);
    assert_non_null(strstr(ruct_error_message(), "ulimit -v 1024"));
}

static void a_failure_for_want_of_mappings_names_max_map_count(UNUSED_STATE)
{
    skip_if_emulated();
    long most = ruct_kernel_file_number("/proc/sys/vm", "max_map_count");
    if (most < 0 || most > 1 << 20) {
        skip();
    }
    void **pages = calloc((size_t)most + 2, sizeof *pages);
    size_t count = 0;
    while ((pages[count] = ruct_arena_map_range(0, ruct_arena.page)) != NULL) {
        count++;
    }
    while (count > 0) {
        munmap(pages[--count], ruct_arena.page);
    }
    free(pages);
    assert_non_null(strstr(ruct_error_message(), "vm.max_map_count"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_ranks_control_blocks_lie_on_adjacent_pages),
        cmocka_unit_test(no_two_items_share_memory),
        cmocka_unit_test(discarding_a_slab_spares_its_neighbours),
        cmocka_unit_test(a_striped_slab_alternates_with_those_of_the_other_ranks),
        cmocka_unit_test(a_staging_buffer_is_under_twice_its_payload),
        cmocka_unit_test(the_whole_supply_can_be_taken_and_the_lowest_is_reused_first),
        cmocka_unit_test(a_failure_under_ulimit_v_names_it),
        cmocka_unit_test(a_failure_for_want_of_mappings_names_max_map_count),
    };
    return cmocka_run_group_tests(tests, map_arena, unmap_arena);
}
