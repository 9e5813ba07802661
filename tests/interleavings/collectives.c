/* Explores each scenario of the collectives, or the one named, with the library's own algorithms.
 */
#include "coll/engine/algorithms.h"
#include "explorer.h"
#include "shm/proposal.h"
#include "shm/team.h"
#include "world.h"

#include <stdio.h>
#include <string.h>

/* Counts of uint32_t, for a library whose KiB has 16 bytes. */
enum {
    INLINE = 2,
    STAGED = 40,
    TWO_BCAST_CHUNKS = 128,
    SLICE = 256,
    SIX_SLICES = 6 * SLICE,
    WIDE = 16 * SLICE, /* The longest. Once widened, it needs a buffer of the wide class. */
};

typedef struct {
    ruct_team team;
    unsigned context;
    uint32_t calls;
} group;

typedef struct {
    ruct_task task;
    ruct_error error;
    uint32_t salt;
    uint32_t in[WIDE];
    uint32_t out[WIDE];
} operation;

ruct_settings_values ruct_settings = {.check = true};

static int ranks;

static void form_at(group *g, int rank, const ruct_shm_team_address *addresses)
{
    *g = (group){.team = {.rank = rank, .size = ranks}, .context = addresses[rank].context};
    if (ruct_shm_team_create(rank, ranks, addresses, &g->team.shm) != RUCT_OK) {
        explorer_fail("no team");
    }
}

static void form(group *g, int rank, unsigned context)
{
    ruct_shm_team_prepare_context(context);
    form_at(g, rank, (ruct_shm_team_address[]){{0, context}, {1, context}, {2, context}});
}

/* A Bcast is from rank 0, and anything else is a sum. */
static void describe(operation *op, group *g, const ruct_algorithm *algorithm, size_t count)
{
    bool sums = algorithm != &ruct_bcast_shm;
    size_t bytes = count * sizeof(uint32_t);
    op->salt = ++g->calls;
    op->error = RUCT_PENDING;
    for (size_t i = 0; i < count; i++) {
        op->in[i] = op->out[i] = (op->salt * 1000 + (uint32_t)i) << 8 * g->team.rank;
    }
    op->task = (ruct_task){.call = {.team = &g->team,
                                    .bytes = bytes,
                                    .send = ruct_data_of_bytes(op->in, bytes),
                                    .receive = ruct_data_of_bytes(op->out, bytes),
                                    .reduction = sums ? &world_sum : NULL},
                           .algorithm = algorithm,
                           .signature = {.shape = op->salt}};
    if (algorithm->begin != NULL && algorithm->begin(&op->task) != RUCT_OK) {
        explorer_fail("a failed start");
    }
}

static void test(operation *op)
{
    if (op->error == RUCT_PENDING) {
        op->error = op->task.algorithm->step(&op->task);
    }
}

static void complete(operation *op)
{
    bool armed = false;
    for (test(op); op->error == RUCT_PENDING; test(op)) {
        world_wait(&armed);
    }
    if (op->error != RUCT_OK) {
        explorer_fail("a false mismatch");
    }
}

static void check(operation *op)
{
    complete(op);
    uint32_t weight = op->task.call.reduction == NULL ? 1 : ranks == 2 ? 0x101 : 0x10101;
    for (size_t i = 0; i < op->task.call.bytes / sizeof(uint32_t); i++) {
        if (op->out[i] != (op->salt * 1000 + (uint32_t)i) * weight) {
            explorer_fail("a wrong result");
        }
    }
}

static void call(group *g, const ruct_algorithm *algorithm, size_t count)
{
    operation op;
    describe(&op, g, algorithm, count);
    check(&op);
}

static void steps(int rank)
{
    group g;
    form(&g, rank, 0);
    call(&g, &ruct_allreduce_shm_direct, INLINE);
    call(&g, &ruct_bcast_shm, INLINE);
    call(&g, &ruct_bcast_shm, TWO_BCAST_CHUNKS);
    call(&g, &ruct_allreduce_shm_direct, STAGED);
}

static void replies(int rank)
{
    group g;
    form(&g, rank, 0);
    call(&g, &ruct_allreduce_shm_slices, SIX_SLICES);
    call(&g, &ruct_bcast_shm, TWO_BCAST_CHUNKS);
}

/* Only one rank asks for wide chunks. */
static void widening(int rank)
{
    static const ruct_algorithm *const algorithms[] = {&ruct_allreduce_shm_slices, &ruct_bcast_shm};
    group g;
    form(&g, rank, 0);
    for (size_t i = 0; i < RUCT_LENGTH(algorithms); i++) {
        operation op;
        describe(&op, &g, algorithms[i], WIDE);
        op.task.call.nonblocking = true;
        op.task.steps.wants_widening = rank == 1;
        check(&op);
        if (op.task.steps.width < 2) {
            explorer_fail("a call that was not widened");
        }
        ruct_shm_team_sweep();
    }
}

static void swaps(int rank)
{
    group g;
    form(&g, rank, 0);
    for (int i = 0; i < 5; i++) {
        call(&g, &ruct_allreduce_shm_direct, STAGED);
        if (i == 2) {
            call(&g, &ruct_bcast_shm, STAGED);
        }
    }
}

static void tree(int rank)
{
    group g;
    form(&g, rank, 0);
    for (int i = 0; i < 3; i++) {
        call(&g, &ruct_allreduce_shm_tree, INLINE);
    }
}

static void buffer_taken_back(int rank)
{
    group first, second;
    form(&first, rank, 0);
    form(&second, rank, 1);
    call(&first, &ruct_bcast_shm, STAGED);
    second.calls = 10;
    call(&second, &ruct_bcast_shm, STAGED);
    call(&first, &ruct_bcast_shm, STAGED);
}

/* Rank 0 needs a staging buffer while the replies in its first one may still be unread. */
static void buffer_in_use(int rank)
{
    group first, second;
    operation sum;
    form(&first, rank, 0);
    form(&second, rank, 1);
    describe(&sum, &first, &ruct_allreduce_shm_slices, STAGED);
    if (rank == 0) {
        test(&sum);
    } else {
        check(&sum);
    }
    call(&second, &ruct_bcast_shm, STAGED);
    check(&sum);
}

static void opposite_orders(int rank)
{
    group groups[2];
    operation sums[2];
    for (unsigned i = 0; i < 2; i++) {
        form(&groups[i], rank, RUCT_SHM_PAIR_CONTEXTS + i); /* So that they need staging. */
        groups[i].calls = 10 * i;
        describe(&sums[i], &groups[i], &ruct_allreduce_shm_direct, STAGED);
    }
    test(&sums[rank % 2]);
    test(&sums[1 - rank % 2]);
    check(&sums[0]);
    check(&sums[1]);
}

/* Each rank takes its lowest free context, and tells the others in a sum. */
static void duplicate(group *parent, group *copy)
{
    int rank = parent->team.rank;
    unsigned context = 1;
    while (!ruct_shm_team_context_is_free(context)) {
        context++;
    }
    ruct_shm_team_prepare_context(context);
    operation op;
    describe(&op, parent, &ruct_allreduce_shm_direct, INLINE);
    op.in[0] = context << 8 * rank;
    complete(&op);
    ruct_shm_team_address addresses[EXPLORER_RANKS_MAX] = {0};
    for (int i = 0; i < ranks; i++) {
        addresses[i] = (ruct_shm_team_address){i, op.out[0] >> 8 * i & 0xff};
    }
    form_at(copy, rank, addresses);
    copy->calls = 10 * parent->calls;
}

static void use_copies(int rank, const ruct_algorithm *algorithm)
{
    group world, copy;
    form(&world, rank, 0);
    for (int i = 0; i < 3; i++) {
        duplicate(&world, &copy);
        call(&copy, algorithm, STAGED);
        ruct_shm_team_destroy(copy.team.shm);
    }
}

static void reuse(int rank)
{
    use_copies(rank, &ruct_bcast_shm);
}

static void pair_buffers_reused(int rank)
{
    use_copies(rank, &ruct_allreduce_shm_direct);
}

static void buffer_of_a_freed_team(int rank)
{
    group freed, next;
    form(&freed, rank, 0);
    form(&next, rank, 1);
    call(&freed, &ruct_bcast_shm, STAGED);
    ruct_shm_team_destroy(freed.team.shm);
    next.calls = 10;
    call(&next, &ruct_bcast_shm, STAGED);
}

/* Each payload outgrows the buffer of its parity, and another team takes the one that is left. */
static void growth(int rank)
{
    group growing, other;
    form(&growing, rank, RUCT_SHM_PAIR_CONTEXTS);
    form(&other, rank, 0);
    other.calls = 10;
    call(&growing, &ruct_allreduce_shm_direct, STAGED);
    call(&growing, &ruct_allreduce_shm_direct, STAGED);
    call(&growing, &ruct_allreduce_shm_direct, SLICE);
    call(&other, &ruct_bcast_shm, STAGED);
    call(&growing, &ruct_allreduce_shm_direct, SLICE);
}

/* The first sweep finds that a team has taken a step, and the second that it has been idle. */
static void sweep_twice(void)
{
    ruct_shm_team_sweep();
    ruct_shm_team_sweep();
}

static void sweeps(int rank)
{
    group g;
    operation sum;
    form(&g, rank, 0);
    call(&g, &ruct_bcast_shm, STAGED);
    sweep_twice();
    describe(&sum, &g, &ruct_allreduce_shm_slices, STAGED);
    test(&sum);
    sweep_twice();
    check(&sum);
    call(&g, &ruct_bcast_shm, STAGED);
    ruct_shm_team_destroy(g.team.shm);
    sweep_twice();
}

/* Rank 1 stops for good after it has published, as if killed. Rank 2 must still get its result,
 * whatever rank 0 does with its staging memory. */
static void dead_reader(int rank)
{
    group g;
    operation bcast;
    form(&g, rank, 0);
    if (rank == 1) {
        describe(&bcast, &g, &ruct_bcast_shm, STAGED);
        test(&bcast);
        return;
    }
    call(&g, &ruct_bcast_shm, STAGED);
    sweep_twice();
    ruct_shm_team_destroy(g.team.shm);
    sweep_twice();
}

/* A Bcast follows a refusal, since its root runs furthest ahead. */
static void propose_and_call(group *g, bool proposes, bool all_propose)
{
    ruct_shm_team *shm = g->team.shm;
    bool armed = false;
    bool accepted = false;
    if (proposes) {
        while (ruct_shm_team_test_all(shm) != RUCT_OK) {
            world_wait(&armed);
        }
        ruct_shm_propose(shm);
        explorer_begin_poll();
        if (ruct_shm_proposal_test(shm, &accepted) != RUCT_OK) {
            explorer_end_poll();
        }
    }
    if (accepted != all_propose) {
        explorer_fail("a wrong answer");
    }
    if (proposes && !accepted) {
        ruct_shm_proposal_withdraw(shm);
    }
    call(g, accepted ? &ruct_allreduce_shm_direct : &ruct_bcast_shm, INLINE);
    if (accepted) {
        ruct_shm_proposal_withdraw(shm);
    }
}

static void proposals(int rank)
{
    group g;
    form(&g, rank, 0);
    propose_and_call(&g, rank != 1, false);
    propose_and_call(&g, true, true);
    propose_and_call(&g, rank != 0, false);
}

/* Rank 0 may withdraw its proposal before rank 1 has seen it. */
static void refusal(int rank)
{
    group g;
    form(&g, rank, 0);
    propose_and_call(&g, rank != 2, false);
}

static void doorbell(int rank)
{
    group g;
    form(&g, rank, 0);
    call(&g, &ruct_allreduce_shm_direct, INLINE);
    call(&g, &ruct_bcast_shm, INLINE);
}

int main(int argc, char **argv)
{
    static const explorer_scenario scenarios[] = {
        {"steps", 3, steps, NULL},
        {"replies", 2, replies, NULL},
        {"stripes", 3, replies, NULL},
        {"widening", 2, widening, NULL},
        {"swaps", 2, swaps, NULL},
        {"pair-buffers-reused", 2, pair_buffers_reused, NULL},
        {"tree", 3, tree, NULL},
        {"buffer-taken-back", 3, buffer_taken_back, NULL},
        {"buffer-in-use", 2, buffer_in_use, NULL},
        {"opposite-orders", 2, opposite_orders, NULL},
        {"reuse", 2, reuse, NULL},
        {"buffer-of-a-freed-team", 2, buffer_of_a_freed_team, NULL},
        {"growth", 2, growth, NULL},
        {"sweeps", 2, sweeps, NULL},
        {"dead-reader", 3, dead_reader, NULL},
        {"proposals", 2, proposals, NULL},
        {"refusal", 3, refusal, NULL},
        {"doorbell", 2, doorbell, NULL},
    };
    for (size_t i = 0; i < RUCT_LENGTH(scenarios); i++) {
        if (argc == 1 || strcmp(argv[1], scenarios[i].name) == 0) {
            ranks = scenarios[i].ranks;
            world_set_sleeping(scenarios[i].run == doorbell);
            printf("%s, %d ranks: %zu states\n", scenarios[i].name, ranks,
                   explorer_explore(&scenarios[i]));
        }
    }
    return 0;
}
