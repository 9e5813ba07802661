/* Explores each scenario of the channels, or the one named. A rank uses them as msg/link_shm.c
 * does, in a library whose rings have 6 lines, whose pools have 2 buffers, and that polls one ring.
 */
#include "explorer.h"
#include "shm/channel.h"
#include "world.h"

#include <stdio.h>
#include <string.h>

/* A record is a letter: 's' for one line, 'L' for two, 'B' for a lent buffer, and 'S' for
 * a shuttle if there is one. */
enum {
    SHORT = 8,
    LONG = RUCT_RING_FIRST_LINE + 16,
    IN_BUFFER = RUCT_SHUTTLE_MIN + 1,
};

/* By rank and peer. */
static unsigned sent[EXPLORER_RANKS_MAX][EXPLORER_RANKS_MAX];
static unsigned received[EXPLORER_RANKS_MAX][EXPLORER_RANKS_MAX];
static bool sleeping;

static void require(bool holds, const char *fault)
{
    if (!holds) {
        explorer_fail(fault);
    }
}

static void start(int rank)
{
    memset(sent[rank], 0, sizeof sent[rank]);
    memset(received[rank], 0, sizeof received[rank]);
    require(ruct_channels_start() == RUCT_OK, "no channels");
}

static ruct_channel *channel_to(int peer)
{
    ruct_channel *channel;
    require(ruct_channel_open(peer, &channel) == RUCT_OK, "no channel");
    return channel;
}

/* Any word of it would pass for a header in a ring's second lap. */
static char byte_of(int from, int to, unsigned number)
{
    return (char)((number * 4 + (unsigned)(from + to)) << 2 | ruct_ring_stamp(RUCT_RING_LAP));
}

static void read_channel(ruct_channel *channel)
{
    ruct_ring_header header;
    const char *bytes = ruct_ring_peek(&channel->in, &header);
    if (bytes == NULL) {
        return;
    }
    unsigned number = received[ruct_arena.rank][channel->rank]++;
    require(header.kind == number, "a record out of turn");
    if (header.buffer != RUCT_RING_NO_BUFFER) {
        require(header.buffer < RUCT_SHUTTLE_RETURNING + RUCT_POOL_SHUTTLES &&
                    ruct_channel_map_pool(channel) == RUCT_OK,
                "a wrong buffer");
        bytes = ruct_channel_buffer_in(channel, header.buffer);
    }
    explorer_read(bytes, header.length);
    for (size_t i = 0; i < header.length; i++) {
        require(bytes[i] == byte_of(channel->rank, ruct_arena.rank, number), "a wrong record");
    }
    ruct_channel_consume(channel, header);
    ruct_channel_made_room(channel);
}

static bool try_to_send(ruct_channel *channel, char letter)
{
    size_t length = letter == 's' ? SHORT : letter == 'L' ? LONG : IN_BUFFER;
    unsigned lines = letter == 'L' ? 2 : 1;
    unsigned buffer = RUCT_RING_NO_BUFFER;
    if (!ruct_ring_has_room(&channel->out, lines, RUCT_RING_LAP)) {
        return false;
    }
    char *bytes = ruct_ring_outbox(&channel->out, lines);
    if (length == IN_BUFFER) {
        buffer = letter == 'S' ? ruct_channel_take_buffer(channel, RUCT_POOL_BUFFERS)
                               : ruct_pool_take(&channel->loans, RUCT_POOL_BUFFERS);
        if (buffer == RUCT_RING_NO_BUFFER) {
            return false;
        }
        bytes = ruct_channel_buffer_out(channel, buffer);
    }
    unsigned *number = &sent[ruct_arena.rank][channel->rank];
    explorer_write(bytes, length);
    memset(bytes, byte_of(ruct_arena.rank, channel->rank, *number), length);
    ruct_channel_publish(channel, *number, buffer, length);
    ++*number;
    return true;
}

/* No time-out makes up for a lost wake-up, and no poll comes between arming and sleeping. */
static void send(int peer, const char *letters)
{
    ruct_channel *channel = channel_to(peer);
    while (*letters != '\0') {
        explorer_begin_poll();
        if (try_to_send(channel, *letters)) {
            letters++;
        } else if (!sleeping) {
            explorer_end_poll();
        } else if (ruct_doorbell_arm() && ruct_channel_arm_for_room(channel)) {
            world_sleep();
        }
    }
}

static void poll_channels(void)
{
    require(ruct_channels_poll(read_channel) == RUCT_OK, "a failed poll");
}

/* Until that many have come in all. The runs are too short for the sweep to find one. */
static void receive(int peer, unsigned count)
{
    const unsigned *so_far = &received[ruct_arena.rank][peer];
    while (*so_far < count) {
        unsigned before = *so_far;
        explorer_begin_poll();
        poll_channels();
        if (!sleeping) {
            explorer_end_poll();
        } else if (*so_far == before && ruct_channels_arm()) {
            world_sleep();
        }
    }
}

static void one_way(int rank, const char *letters)
{
    start(rank);
    if (rank == 0) {
        send(1, letters);
    } else {
        receive(0, (unsigned)strlen(letters));
    }
}

/* The first lap ends in padding, and the second has headers where the first had payload. */
static void laps(int rank)
{
    one_way(rank, "sLLLssss");
}

/* Nothing is cleared, so only the stamps tell the laps apart. */
static void short_laps(int rank)
{
    one_way(rank, "sssssss");
}

static void buffers(int rank)
{
    one_way(rank, "BBBsB");
}

/* Buffers come back through the acknowledgements in the other ring's headers. */
static void crossing(int rank)
{
    start(rank);
    send(1 - rank, "BB");
    receive(1 - rank, 2);
    send(1 - rank, "B");
    receive(1 - rank, 3);
}

/* Rank 1 issues a shuttle, which goes back and forth among lent buffers. */
static void shuttles(int rank)
{
    start(rank);
    if (rank == 0) {
        send(1, "S");
        receive(1, 1);
        send(1, "SS");
        receive(1, 2);
    } else {
        receive(0, 1);
        send(0, "S");
        receive(0, 2);
        send(0, "S");
        receive(0, 3);
    }
}

/* Rank 0's buffers go to both of the others in turn. */
static void two_readers(int rank)
{
    start(rank);
    if (rank == 0) {
        send(1, "B");
        send(2, "BB");
    } else {
        receive(0, (unsigned)rank);
    }
}

/* They share a word of the mailbox, and take the one polled place from each other. */
static void two_writers(int rank)
{
    start(rank);
    if (rank == 2) {
        receive(0, 2);
        receive(1, 1);
    } else {
        send(2, rank == 0 ? "ss" : "s");
    }
}

/* Rank 0 writes again just as rank 1's records have its idle ring's polling stopped. */
static void polling_stops(int rank)
{
    start(rank);
    if (rank == 2) {
        receive(0, 1);
        send(1, "s");
        receive(1, 2);
        receive(0, 2);
    } else if (rank == 1) {
        receive(2, 1);
        send(2, "ss");
    } else {
        send(2, "ss");
    }
}

static void sleeping_reader(int rank)
{
    one_way(rank, "ss");
}

/* The reader does not sleep, so that the writer's wake-ups are all there is to explore. */
static void sleeping_writer(int rank)
{
    start(rank);
    if (rank == 0) {
        send(1, "BBB");
    } else {
        while (received[1][0] < 3) {
            explorer_begin_poll();
            poll_channels();
            explorer_end_poll();
        }
    }
}

static void tell_of_death(void)
{
    world_tell_of_death((int)sent[0][1]);
}

/* Rank 1 gets whole records only, among them each one whose send had returned. */
static void outlive_rank_0(unsigned count)
{
    for (bool alive = true; received[1][0] < count;) {
        explorer_begin_poll();
        poll_channels();
        int sent_before_death = alive ? world_hear_of_death() : -1;
        if (sent_before_death >= 0) {
            alive = false;
            count = (unsigned)sent_before_death;
        } else {
            explorer_end_poll();
        }
    }
}

/* Before it would sleep, it also gets a record that the writer did not live to announce. */
static void expect_empty_ring(void)
{
    const ruct_channel *channel = channel_to(0);
    while (!ruct_channels_arm()) {
        poll_channels();
    }
    require(!ruct_ring_has_record(&channel->in), "a record left unread");
}

static void dying_writer(int rank)
{
    start(rank);
    if (rank == 0) {
        send(1, "BLLLs");
    } else {
        outlive_rank_0(5);
        expect_empty_ring();
    }
}

static void dying_neighbour(int rank)
{
    start(rank);
    if (rank == 1) {
        outlive_rank_0(1);
        receive(2, 1);
    } else {
        send(1, "s");
    }
}

int main(int argc, char **argv)
{
    static const explorer_scenario scenarios[] = {
        {"laps", 2, laps, NULL},
        {"short-laps", 2, short_laps, NULL},
        {"buffers", 2, buffers, NULL},
        {"crossing", 2, crossing, NULL},
        {"shuttles", 2, shuttles, NULL},
        {"two-readers", 3, two_readers, NULL},
        {"two-writers", 3, two_writers, NULL},
        {"polling-stops", 3, polling_stops, NULL},
        {"sleeping-reader", 2, sleeping_reader, NULL},
        {"sleeping-writer", 2, sleeping_writer, NULL},
        {"dying-writer", 2, dying_writer, tell_of_death},
        {"dying-neighbour", 3, dying_neighbour, tell_of_death},
    };
    for (size_t i = 0; i < RUCT_LENGTH(scenarios); i++) {
        if (argc == 1 || strcmp(argv[1], scenarios[i].name) == 0) {
            sleeping = scenarios[i].run == sleeping_reader || scenarios[i].run == sleeping_writer;
            world_set_sleeping(sleeping);
            printf("%s, %d ranks: %zu states\n", scenarios[i].name, scenarios[i].ranks,
                   explorer_explore(&scenarios[i]));
        }
    }
    return 0;
}
