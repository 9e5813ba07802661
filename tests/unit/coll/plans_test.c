/* Every network plan gives the serial model's result, at the cost that its file states. */
#include "coll/engine/algorithms.h"

#include "unit/coll/simulator.h"

#define RANKS_MAX 1024
#define UNBOUNDED SIZE_MAX

/* Several segments for every lane, and a ragged last one. */
#define LONG_VECTOR 170003
#define LONG_BLOCK 70003

static const layout dense = {.a = 0, .b = 1, .extent = 2};

static void combine_items(void *out, const void *left, const void *right, size_t count,
                          void *commutes)
{
    for (size_t i = 0; i < count; i++) {
        store(&dense, out, i,
              combine(*(bool *)commutes, load(&dense, left, i), load(&dense, right, i)));
    }
}

static ruct_data view_of(const buffer *b, int first, int items)
{
    return ruct_data_of_bytes((const item *)b->words + first, (size_t)items * sizeof(item));
}

/* As the bindings describe a buffer with a block for each rank. */
static void describe_blocks(const operation *op, const buffer *b, ruct_data *data,
                            ruct_blocks *blocks)
{
    int items = 0;
    int longest = 0;
    for (int i = 0; i < op->size; i++) {
        items += b->counts[i];
        longest = RUCT_MAX(longest, b->counts[i]);
    }
    *data = view_of(b, 0, items);
    *blocks =
        (ruct_blocks){.form = has_lists(op->kind) || op->kind == Reduce_scatter ? RUCT_BLOCKS_LISTED
                                                                                : RUCT_BLOCKS_EQUAL,
                      .longest = (size_t)longest * sizeof(item),
                      .buffer = b->words,
                      .counts = b->counts,
                      .displacements = b->places,
                      .kind.type = &ruct_predefined_types[RUCT_TYPE_UINT64_T]};
}

static void describe(const operation *op, ruct_call *call)
{
    call->root = op->root;
    call->in_place = op->in_place;
    if (sends(op) && sends_blocks(op->kind)) {
        describe_blocks(op, &op->send, &call->send, &call->send_blocks);
    } else if (sends(op)) {
        call->send = view_of(&op->send, 0, op->send.counts[0]);
    }
    if (receives(op) && receives_blocks(op->kind)) {
        describe_blocks(op, &op->receive, &call->receive, &call->receive_blocks);
    } else if (receives(op)) {
        call->receive =
            view_of(output_is_in_send(op) ? &op->send : &op->receive, 0, op->receive.counts[0]);
    }
    if (op->in_place && is_one_of(op->kind, Alltoall, Alltoallw)) {
        call->send = call->receive;
        call->send_blocks = call->receive_blocks;
    } else if (op->in_place && !output_is_in_send(op)) {
        int own = receives_blocks(op->kind) ? op->rank : 0;
        call->send = view_of(&op->receive, op->receive.places[own], op->receive.counts[own]);
    }
    call->bytes = op->kind == Allgatherv       ? call->receive.bytes
                  : op->kind == Reduce_scatter ? call->send.bytes
                  : has_lists(op->kind)        ? 0
                                               : (size_t)op->count * sizeof(item);
}

static ruct_coll_kind kind_of(kind k)
{
    ruct_coll_kind found = 0;
    while (strcmp(ruct_coll_kind_name(found) + strlen("MPI_"), kind_names[k]) != 0) {
        found++;
    }
    return found;
}

typedef enum {
    EITHER_WAY,
    IN_PLACE,
    NOT_IN_PLACE
} placing;

typedef struct {
    const char *title;
    const ruct_algorithm *algorithm;
    kind kind;
    /* For p ranks, and a vector or a block of at most n bytes. */
    plan_cost (*bound)(size_t p, size_t n);
    int long_count; /* 0 if it is for short messages only. */
    placing placing;
} subject;

static plan_cost run_once(const subject *s, operation model, bool nonblocking)
{
    static operation ops[RANKS_MAX];
    static ruct_team teams[RANKS_MAX];
    static ruct_call calls[RANKS_MAX];
    ruct_reduction reduction = {.kernel = combine_items,
                                .context = &model.commutes,
                                .element_size = sizeof(item),
                                .op = RUCT_OP_USER,
                                .commutative = model.commutes};
    for (int rank = 0; rank < model.size; rank++) {
        operation *op = &ops[rank];
        *op = model;
        op->rank = rank;
        op->in_place &= sends(op) && receives(op);
        prepare(op);
        teams[rank] = (ruct_team){.rank = rank, .size = model.size};
        calls[rank] = (ruct_call){.team = &teams[rank],
                                  .kind = kind_of(s->kind),
                                  .nonblocking = nonblocking,
                                  .reduction = s->kind >= Reduce ? &reduction : NULL};
        describe(op, &calls[rank]);
    }

    plan_cost cost = {0};
    if (model.size == 1) {
        ruct_task task = {.call = calls[0]};
        assert_int_equal(ruct_coll_select(&task.call)->step(&task), RUCT_OK);
    } else {
        cost = simulate(s->algorithm->plan, calls, model.seed);
    }
    for (operation *op = ops; op < ops + model.size; op++) {
        if (!is_right(op)) {
            fail_msg("rank %d of %d is wrong: count %d, root %d, in place %d", op->rank, op->size,
                     op->count, op->root, op->in_place);
        }
        discard(&op->send);
        discard(&op->receive);
    }
    return cost;
}

static void run(const subject *s, int ranks, int count, random_source *source)
{
    bool rooted = is_one_of(s->kind, Bcast, Scatterv) || s->kind == Reduce;
    bool in_place = s->placing == EITHER_WAY ? random_below(source, 2) : s->placing == IN_PLACE;
    operation model = {.seed = random_next(source),
                       .kind = s->kind,
                       .size = ranks,
                       .root = rooted ? (int)random_below(source, (uint64_t)ranks) : 0,
                       .count = count,
                       .in_place = in_place,
                       .commutes = s->algorithm == &ruct_allreduce_ring,
                       .send.layout = &dense,
                       .receive.layout = &dense};
    if (count == 0 && s->algorithm == &ruct_allreduce_ring) {
        return;
    }
    /* Only long calls differ between the two forms. */
    if (count > 0 && count == s->long_count && ranks == 3) {
        assert_in_range(run_once(s, model, true).scratch, 0, 6 * RUCT_MIB);
    }
    plan_cost cost = run_once(s, model, false);

    /* The model's listed blocks are up to twice the count. */
    size_t scale = has_lists(s->kind) || s->kind == Reduce_scatter ? 2 : 1;
    plan_cost bound = s->bound((size_t)ranks, scale * (size_t)count * sizeof(item));
    assert_in_range(cost.sent, 0, bound.sent);
    assert_in_range(cost.received, 0, bound.received);
    assert_in_range(cost.scratch, 0, bound.scratch);
    /* A lane takes a long vector's segments one after another. */
    assert_in_range(cost.depth, 0, count > 0 && count == s->long_count ? UNBOUNDED : bound.depth);
    if (s->kind == Barrier) {
        assert_int_equal(cost.depth, bound.depth);
    }
}

static void check_subject(void **state)
{
    const subject *s = *state;
    random_source source = {s->kind};
    for (int ranks = 1; ranks <= 34; ranks++) {
        for (int count = 0; count < 8; count += 1 + count) {
            run(s, ranks, count, &source);
        }
    }
    /* The model's work grows with the square of the ranks, and so does that of some plans. */
    const int many[] = {63, 64, 65, 127, 200, 257, RANKS_MAX};
    for (size_t i = 0; i < RUCT_LENGTH(many); i++) {
        run(s, many[i], 1, &source);
    }
    for (int ranks = 2; s->long_count > 0 && ranks <= 5; ranks++) {
        run(s, ranks, s->long_count, &source);
    }
}

/* Bounds: depth, bytes sent, bytes received and scratch. */

static size_t lg(size_t p)
{
    return ruct_log2_up((int)p);
}

static plan_cost dissemination(size_t p, size_t n)
{
    (void)n;
    return (plan_cost){lg(p), 0, 0, 0};
}

static plan_cost logarithmic(size_t p, size_t n)
{
    return (plan_cost){lg(p), lg(p) * n, lg(p) * n, RUCT_MIB};
}

static plan_cost logarithmic_plus_one(size_t p, size_t n)
{
    return logarithmic(2 * p, n);
}

static plan_cost pipeline(size_t p, size_t n)
{
    return (plan_cost){2 * lg(p), 2 * n, 2 * n, RUCT_MIB};
}

static plan_cost chain(size_t p, size_t n)
{
    return (plan_cost){p, n, 2 * n, RUCT_MIB};
}

static plan_cost reducing_ring(size_t p, size_t n)
{
    size_t bytes = 2 * n + 2 * p * sizeof(item);
    return (plan_cost){2 * (p - 1), bytes, bytes, RUCT_MIB};
}

static plan_cost forwarded_blocks(size_t p, size_t n)
{
    return (plan_cost){lg(p), (p - 1) * n, (p - 1) * n, p * n};
}

static plan_cost wrapped_blocks(size_t p, size_t n)
{
    return (plan_cost){2 * lg(p), (p - 1) * n, (p - 1) * n, 0};
}

static plan_cost direct_blocks(size_t p, size_t n)
{
    return (plan_cost){ruct_divide_up(p, RUCT_PEER_LANES), (p - 1) * n, (p - 1) * n, 0};
}

static plan_cost swapped_blocks(size_t p, size_t n)
{
    return (plan_cost){ruct_divide_up(p, RUCT_PEER_LANES), (p - 1) * n, (p - 1) * n, 2 * RUCT_MIB};
}

static plan_cost ring_of_blocks(size_t p, size_t n)
{
    return (plan_cost){2 * p, (p - 1) * n, (p - 1) * n, 0};
}

static plan_cost bruck_alltoall(size_t p, size_t n)
{
    return (plan_cost){lg(p), lg(p) * p * n / 2, lg(p) * p * n / 2, 2 * p * n};
}

static plan_cost halving(size_t p, size_t n)
{
    return (plan_cost){lg(p) + 2, 3 * p * n, 3 * p * n, 2 * p * n};
}

static plan_cost reducing_pairs(size_t p, size_t n)
{
    return (plan_cost){p - 1, (p - 1) * n, (p - 1) * n, 3 * RUCT_MIB};
}

#define SUBJECT(kind, algorithm, ...)                                                         \
    {                                                                                         \
#kind " by " #algorithm " is right, and scales", &ruct_##algorithm, kind, __VA_ARGS__ \
    }

static subject subjects[] = {
    SUBJECT(Barrier, barrier_dissemination, dissemination, 0, NOT_IN_PLACE),
    SUBJECT(Bcast, bcast_binomial, logarithmic, 0, NOT_IN_PLACE),
    SUBJECT(Bcast, bcast_pipeline, pipeline, LONG_VECTOR, NOT_IN_PLACE),
    SUBJECT(Reduce, reduce_binomial, logarithmic, LONG_VECTOR, EITHER_WAY),
    SUBJECT(Reduce, reduce_pipeline, pipeline, LONG_VECTOR, EITHER_WAY),
    SUBJECT(Allreduce, allreduce_doubling, logarithmic_plus_one, LONG_VECTOR, EITHER_WAY),
    SUBJECT(Allreduce, allreduce_ring, reducing_ring, 2 * LONG_VECTOR, EITHER_WAY),
    SUBJECT(Scan, scan_doubling, logarithmic, LONG_VECTOR, EITHER_WAY),
    SUBJECT(Exscan, scan_doubling, logarithmic_plus_one, LONG_VECTOR, EITHER_WAY),
    SUBJECT(Reduce, reduce_chain, chain, LONG_VECTOR, EITHER_WAY),
    SUBJECT(Scan, reduce_chain, chain, LONG_VECTOR, EITHER_WAY),
    SUBJECT(Exscan, reduce_chain, chain, LONG_VECTOR, EITHER_WAY),
    SUBJECT(Gather, gather_scatter_binomial, forwarded_blocks, 0, EITHER_WAY),
    SUBJECT(Gather, gather_scatter_direct, direct_blocks, 0, EITHER_WAY),
    SUBJECT(Gatherv, gather_scatter_direct, direct_blocks, 0, EITHER_WAY),
    SUBJECT(Scatter, gather_scatter_binomial, forwarded_blocks, 0, EITHER_WAY),
    SUBJECT(Scatter, gather_scatter_direct, direct_blocks, 0, EITHER_WAY),
    SUBJECT(Scatterv, gather_scatter_direct, direct_blocks, 0, EITHER_WAY),
    SUBJECT(Allgather, allgather_bruck, wrapped_blocks, 0, EITHER_WAY),
    SUBJECT(Allgather, allgather_ring, ring_of_blocks, 0, EITHER_WAY),
    SUBJECT(Allgatherv, allgatherv_bruck, forwarded_blocks, 0, EITHER_WAY),
    SUBJECT(Allgatherv, allgather_ring, ring_of_blocks, 0, EITHER_WAY),
    SUBJECT(Alltoall, alltoall_bruck, bruck_alltoall, 0, EITHER_WAY),
    SUBJECT(Alltoall, alltoall_pairwise, direct_blocks, 0, NOT_IN_PLACE),
    SUBJECT(Alltoallv, alltoall_pairwise, direct_blocks, 0, NOT_IN_PLACE),
    SUBJECT(Alltoall, alltoall_swap, swapped_blocks, LONG_BLOCK, IN_PLACE),
    SUBJECT(Alltoallv, alltoall_swap, swapped_blocks, LONG_BLOCK, IN_PLACE),
    SUBJECT(Reduce_scatter, reduce_scatter_halving, halving, 0, EITHER_WAY),
    SUBJECT(Reduce_scatter_block, reduce_scatter_halving, halving, 0, EITHER_WAY),
    SUBJECT(Reduce_scatter, reduce_scatter_pairwise, reducing_pairs, LONG_BLOCK, EITHER_WAY),
    SUBJECT(Reduce_scatter_block, reduce_scatter_pairwise, reducing_pairs, LONG_BLOCK, EITHER_WAY),
};

int main(void)
{
    struct CMUnitTest tests[RUCT_LENGTH(subjects)];
    for (size_t i = 0; i < RUCT_LENGTH(subjects); i++) {
        tests[i] = (struct CMUnitTest){
            .name = subjects[i].title, .test_func = check_subject, .initial_state = &subjects[i]};
    }
    return cmocka_run_group_tests(tests, NULL, NULL);
}
