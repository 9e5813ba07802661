/* Takes each edge of a distributed graph to its two ends, in an Alltoall of the counts and an
 * Alltoallv. A rank needs memory for the edges that it names or has, and none for the rest. */
#include "bootstrap/bootstrap.h"
#include "coll/engine/task.h"
#include "core/topology.h"

#include <stdlib.h>

/* What one end of an edge is told. */
typedef struct {
    int neighbor;
    int weight;
    int is_source; /* Whether the neighbour is. */
} edge_end;

/* Ends, sorted by the rank that they go to or come from. */
typedef struct {
    int64_t *counts; /* In bytes, like the offsets. */
    int64_t *offsets;
    edge_end *ends;
    size_t count;
} end_table;

/* The other ranks would wait for ever for one that gave up half way. */
static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(RUCT_MAX(count, 1), size);
    if (memory == NULL) {
        ruct_bootstrap_abort(EXIT_FAILURE, "out of memory for the edges of a distributed graph");
    }
    return memory;
}

static end_table begin_table(int ranks)
{
    int64_t *lists = allocate(2 * (size_t)ranks, sizeof *lists);
    return (end_table){.counts = lists, .offsets = lists + ranks};
}

/* Makes room for what the counts say. */
static void lay_out(end_table *table, int ranks)
{
    int64_t bytes = 0;
    for (int rank = 0; rank < ranks; rank++) {
        table->offsets[rank] = bytes;
        bytes += table->counts[rank];
    }
    table->count = (size_t)bytes / sizeof(edge_end);
    table->ends = allocate(table->count, sizeof(edge_end));
}

/* Only counts the end, if the table has not been laid out yet. */
static void add_end(end_table *table, int rank, edge_end end)
{
    if (table->ends != NULL) {
        table->ends[(size_t)(table->offsets[rank] + table->counts[rank]) / sizeof end] = end;
    }
    table->counts[rank] += (int64_t)sizeof end;
}

static void add_edges(end_table *table, ruct_edge_lists edges)
{
    size_t next = 0;
    for (int i = 0; i < edges.count; i++) {
        for (int j = 0; j < edges.degrees[i]; j++, next++) {
            int source = edges.sources[i];
            int destination = edges.destinations[next];
            int weight = edges.weights != NULL ? edges.weights[next] : 1;
            add_end(table, source, (edge_end){destination, weight, false});
            add_end(table, destination, (edge_end){source, weight, true});
        }
    }
}

static ruct_error exchange_counts(ruct_team *team, const end_table *out, end_table *in)
{
    size_t bytes = (size_t)team->size * sizeof *out->counts;
    ruct_blocks blocks = {.form = RUCT_BLOCKS_EQUAL, .longest = sizeof *out->counts};
    ruct_task task;
    task.call = (ruct_call){.team = team,
                            .kind = RUCT_COLL_ALLTOALL,
                            .bytes = blocks.longest,
                            .send = ruct_data_of_bytes(out->counts, bytes),
                            .receive = ruct_data_of_bytes(in->counts, bytes),
                            .send_blocks = blocks,
                            .receive_blocks = blocks};
    return ruct_coll_run(&task);
}

static ruct_blocks blocks_of(const end_table *table, int ranks)
{
    ruct_blocks blocks = {.form = RUCT_BLOCKS_LISTED,
                          .wide = true,
                          .count = ranks,
                          .buffer = table->ends,
                          .counts = table->counts,
                          .displacements = table->offsets,
                          .kind.type = &ruct_predefined_types[RUCT_TYPE_BYTE]};
    for (int rank = 0; rank < ranks; rank++) {
        blocks.longest = RUCT_MAX(blocks.longest, (size_t)table->counts[rank]);
    }
    return blocks;
}

static ruct_error exchange_ends(ruct_team *team, const end_table *out, end_table *in)
{
    lay_out(in, team->size);
    ruct_task task;
    task.call = (ruct_call){.team = team,
                            .kind = RUCT_COLL_ALLTOALLV,
                            .send_blocks = blocks_of(out, team->size),
                            .receive_blocks = blocks_of(in, team->size)};
    return ruct_coll_run(&task);
}

/* `room` holds two entries for each end in the table. */
static ruct_neighbors select_neighbors(const end_table *table, bool sources, int *room)
{
    int *weights = room + table->count;
    int count = 0;
    for (size_t i = 0; i < table->count; i++) {
        if (table->ends[i].is_source == sources) {
            room[count] = table->ends[i].neighbor;
            weights[count++] = table->ends[i].weight;
        }
    }
    return (ruct_neighbors){count, room, weights};
}

ruct_error ruct_topology_of_edges(ruct_team *team, ruct_edge_lists edges, ruct_topology **made)
{
    end_table out = begin_table(team->size);
    add_edges(&out, edges);
    lay_out(&out, team->size);
    memset(out.counts, 0, (size_t)team->size * sizeof *out.counts);
    add_edges(&out, edges);

    end_table in = begin_table(team->size);
    ruct_error error = exchange_counts(team, &out, &in);
    error = error == RUCT_OK ? exchange_ends(team, &out, &in) : error;
    if (error == RUCT_OK) {
        int *room = allocate(4 * in.count, sizeof *room);
        error = ruct_topology_of_neighbors(select_neighbors(&in, true, room),
                                           select_neighbors(&in, false, room + 2 * in.count),
                                           edges.weighted, made);
        free(room);
    }
    free(in.ends);
    free(in.counts);
    free(out.ends);
    free(out.counts);
    return error;
}
