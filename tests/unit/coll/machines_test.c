/* Counts what an Allreduce in shared memory moves between the cores of large machines.
 *
 * hwloc describes each machine, ructrun's own code places a rank on every core, and the library
 * picks the algorithm. One process then plays every rank, with an op that keeps the count.
 */
#include "coll/engine/algorithms.h"
#include "launcher/resources/placement.h"
#include "shm/team.h"

#include "support/unit.h"

#include <stdlib.h>

enum {
    RANKS_MAX = 256,
    LONG_VECTOR = 2 << 20,
};

/* Transfers of a cache line that must follow one another. Each field has its own worst chain. */
typedef struct {
    uint8_t transfers;
    uint8_t between_caches; /* Last-level ones. */
    uint8_t between_sockets;
} chain;

typedef struct {
    const char *description;
    chain longest;     /* Of a short Allreduce. */
    size_t peers_read; /* In one, by any rank, at most. */
} machine;

static const machine machines[] = {
    {"package:1 l3:1 l2:8(size=1MiB) core:1 pu:2", {1, 0, 0}, 7},
    {"package:2 l3:1 l2:28(size=2MiB) core:1 pu:2", {2, 2, 2}, 13},
    {"package:1 l3:8 l2:8(size=512KiB) core:1 pu:2", {2, 1, 0}, 14},
    {"package:2 l3:1 l2:32(size=1280KiB) core:1 pu:2", {2, 1, 1}, 14},
    {"package:2 l3:8 l2:6(size=512KiB) core:1 pu:2", {3, 3, 2}, 15},
    {"package:2 numa:4 l3:2 l2:8(size=512KiB) core:1 pu:2", {3, 2, 1}, 15},
    {"package:2 l3:16 l2:8(size=1MiB) core:1 pu:2", {3, 2, 1}, 17},
    {"package:4 l3:1 l2:64(size=2MiB) core:1 pu:1", {3, 1, 1}, 17},
};

static struct {
    unsigned cache;
    unsigned socket;
    ruct_team team;
    ruct_task task;
    chain input;
    chain output;
    size_t bytes_taken; /* From its peers, to reduce them. */
} ranks[RANKS_MAX];

static hwloc_obj_t holder(const ruct_placement *placement, int rank, hwloc_obj_type_t type)
{
    hwloc_obj_t core = hwloc_get_obj_covering_cpuset(placement->topology, placement->cpus[rank]);
    return hwloc_get_ancestor_obj_by_type(placement->topology, type, core);
}

/* Gives the number of ranks. */
static int start_job(const machine *m)
{
    static ruct_shm_team_address addresses[RANKS_MAX];
    ruct_placement placement;
    setenv("HWLOC_SYNTHETIC", m->description, 1);
    assert_int_equal(ruct_placement_make(&(ruct_policy){0}, 0, true, &placement), RUCT_OK);
    int size = placement.size;
    int fd = -1;
    assert_int_equal(ruct_arena_create(size, 0, &fd), RUCT_OK);
    assert_int_equal(ruct_arena_map(fd, 0, size), RUCT_OK);
    ruct_arena.header->caches = (ruct_caches){
        .own = holder(&placement, 0, HWLOC_OBJ_L2CACHE)->attr->cache.size, .share = SIZE_MAX};

    memset(ranks, 0, sizeof ranks);
    for (int rank = 0; rank < size; rank++) {
        addresses[rank] = (ruct_shm_team_address){rank, 0};
    }
    for (int rank = 0; rank < size; rank++) {
        ranks[rank].cache = holder(&placement, rank, HWLOC_OBJ_L3CACHE)->logical_index;
        ranks[rank].socket = holder(&placement, rank, HWLOC_OBJ_PACKAGE)->logical_index;
        ranks[rank].team = (ruct_team){.rank = rank, .size = size};
        assert_int_equal(ruct_shm_team_create(rank, size, addresses, &ranks[rank].team.shm),
                         RUCT_OK);
    }
    ruct_placement_free(&placement);
    return size;
}

static void end_job(int size)
{
    for (int rank = 0; rank < size; rank++) {
        ruct_shm_team_destroy(ranks[rank].team.shm);
    }
    ruct_arena_unmap();
}

static void begin(int rank, const ruct_reduction *op, void *input, void *output, size_t bytes)
{
    ruct_task *task = &ranks[rank].task;
    task->call = (ruct_call){.team = &ranks[rank].team,
                             .kind = RUCT_COLL_ALLREDUCE,
                             .bytes = bytes,
                             .send = ruct_data_of_bytes(input, bytes),
                             .receive = ruct_data_of_bytes(output, bytes),
                             .reduction = op};
    task->error = RUCT_PENDING;
    assert_int_equal(ruct_task_begin(task, ruct_allreduce_select_host(&task->call)), RUCT_OK);
}

static void complete_all(int size)
{
    for (int running = size, rank = 0; running > 0; rank = (rank + 1) % size) {
        ruct_task *task = &ranks[rank].task;
        ruct_arena.rank = rank;
        if (task->error == RUCT_PENDING && (task->error = ruct_task_step(task)) != RUCT_PENDING) {
            assert_int_equal(task->error, RUCT_OK);
            running--;
        }
    }
}

/* The rank whose payload holds an operand, or else the one that runs. */
static int writer_of(const void *operand)
{
    const ruct_shm_team *shm = ranks[ruct_arena.rank].team.shm;
    int nearest = shm->rank;
    uintptr_t least = RUCT_SHM_TREE_MAX;
    for (int member = 0; member < shm->size; member++) {
        uintptr_t offset = (uintptr_t)operand - (uintptr_t)ruct_shm_team_payload(shm, member);
        if (offset < least) {
            nearest = member;
            least = offset;
        }
    }
    return nearest;
}

static chain fetch(const void *operand)
{
    chain c = *(const chain *)operand;
    int from = writer_of(operand);
    int to = ruct_arena.rank;
    ranks[to].bytes_taken += from != to ? sizeof c : 0;
    c.transfers += from != to;
    c.between_caches += ranks[from].cache != ranks[to].cache;
    c.between_sockets += ranks[from].socket != ranks[to].socket;
    return c;
}

static chain longer(chain a, chain b)
{
    return (chain){RUCT_MAX(a.transfers, b.transfers), RUCT_MAX(a.between_caches, b.between_caches),
                   RUCT_MAX(a.between_sockets, b.between_sockets)};
}

static void trace(void *out, const void *left, const void *right, size_t count, void *context)
{
    (void)count, (void)context;
    *(chain *)out = longer(fetch(left), fetch(right));
}

static void the_longest_path_of_a_short_call_grows_with_the_logarithm_of_the_ranks(UNUSED_STATE)
{
    const ruct_reduction op = {.kernel = trace, .element_size = sizeof(chain), .op = RUCT_OP_USER};
    for (const machine *m = machines; m < machines + RUCT_LENGTH(machines); m++) {
        int size = start_job(m);
        for (int rank = 0; rank < size; rank++) {
            begin(rank, &op, &ranks[rank].input, &ranks[rank].output, sizeof(chain));
        }
        complete_all(size);
        chain longest = {0};
        size_t peers_read = 0;
        for (int rank = 0; rank < size; rank++) {
            longest = longer(longest, ranks[rank].output);
            peers_read = RUCT_MAX(peers_read, ranks[rank].bytes_taken / sizeof(chain));
        }
        assert_memory_equal(&longest, &m->longest, sizeof longest);
        assert_int_equal(peers_read, m->peers_read);

        /* A Barrier is the same tree, or like shm-direct a single step. */
        bool is_tree = ranks[0].task.algorithm == &ruct_allreduce_shm_tree;
        assert_ptr_equal(ruct_barrier_select(&(ruct_call){.team = &ranks[0].team}),
                         is_tree ? &ruct_allreduce_shm_tree : &ruct_barrier_shm);
        end_job(size);
    }
}

/* Each call takes in one peer's bytes. */
static void count_bytes(void *out, const void *left, const void *right, size_t bytes, void *context)
{
    (void)out, (void)left, (void)right, (void)context;
    ranks[ruct_arena.rank].bytes_taken += bytes;
}

static void in_a_long_call_no_rank_takes_much_more_than_twice_the_vector(UNUSED_STATE)
{
    skip_if_emulated(); /* 256 ranks in one process pass vm.max_map_count there. */
    /* Only the addresses matter here, so all ranks share the two buffers. */
    static char input[LONG_VECTOR];
    static char output[LONG_VECTOR];
    const ruct_reduction op = {.kernel = count_bytes, .element_size = 1, .op = RUCT_OP_USER};
    const size_t twice = 2 * (size_t)LONG_VECTOR;
    for (const machine *m = machines; m < machines + RUCT_LENGTH(machines); m++) {
        int size = start_job(m);
        for (int rank = 0; rank < size; rank++) {
            begin(rank, &op, input, output, LONG_VECTOR);
        }
        complete_all(size);
        /* Its slice of each peer's payload, as many replies, and each peer's flag at each step. */
        size_t most = 0;
        for (int rank = 0; rank < size; rank++) {
            size_t flags = ranks[rank].team.shm->step * (size_t)(size - 1);
            most = RUCT_MAX(most, 2 * ranks[rank].bytes_taken + flags * RUCT_CACHE_LINE);
        }
        assert_in_range(most, twice * 7 / 8, twice + twice / 50);
        end_job(size);
    }
}

static void a_long_calls_slices_follow_the_size_of_the_cores_own_cache(UNUSED_STATE)
{
    const ruct_reduction op = {.element_size = 4, .op = RUCT_OP_SUM};
    static const struct {
        machine pair;
        size_t slice;
    } cases[] = {
        {{.description = "package:1 l3:1 l2:2(size=32KiB) core:1 pu:1"}, 16 * RUCT_KIB},
        {{.description = "package:1 l3:1 l2:2(size=512KiB) core:1 pu:1"}, 32 * RUCT_KIB},
        {{.description = "package:1 l3:1 l2:2(size=2MiB) core:1 pu:1"}, 128 * RUCT_KIB},
    };
    for (size_t i = 0; i < RUCT_LENGTH(cases); i++) {
        int size = start_job(&cases[i].pair);
        begin(0, &op, NULL, NULL, LONG_VECTOR);
        assert_int_equal(ranks[0].task.state.slices.slice, cases[i].slice);
        end_job(size);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_longest_path_of_a_short_call_grows_with_the_logarithm_of_the_ranks),
        cmocka_unit_test(in_a_long_call_no_rank_takes_much_more_than_twice_the_vector),
        cmocka_unit_test(a_long_calls_slices_follow_the_size_of_the_cores_own_cache),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
