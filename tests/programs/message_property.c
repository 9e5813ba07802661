/* Runs seeded rounds of point-to-point traffic: message_property SEED ROUNDS.
 *
 * Every rank draws the same messages. Each then sends its own, and among those calls receives,
 * probes and cancels at random. Which sender a wildcard finds is up to timing. But given the
 * sender, the standard allows only one message: its oldest match that no earlier receive has taken.
 * So each rank logs its receives in the order of posting, and checks them once the round is over.
 */
#include "support/random.h"
#include "support/scenario.h"

#include <sched.h>
#include <stdbool.h>

enum {
    MESSAGES_MAX = 400,
    RECEIVES_MAX = 4 * MESSAGES_MAX,
    PENDING_MAX = 24,
    COMMS = 2,
    TAGS = 3,
    MARGIN = 128, /* After a buffer's data. It must stay as it is. */
    ROUND_BYTES = 6 << 20,
};

typedef enum {
    STANDARD,
    SYNCHRONOUS,
    BUFFERED,
    READY,
    MODES
} send_mode;

typedef enum {
    NONBLOCKING,
    PERSISTENT,
    BLOCKING,
} call_form;

/* Blocks of `block` bytes, `stride` apart, of which the last may be short. Data is never 0, and all
 * else is. */
typedef struct {
    unsigned char *bytes;
    int size;
    int block;
    int stride;
} buffer;

typedef struct {
    int comm;
    int source; /* In `comm`. */
    int tag;
} envelope;

typedef struct {
    envelope envelope;
    int dest;
    int size;
    uint32_t salt;
    send_mode mode;
    call_form form;
    bool to_cancel;
    bool taken;
    buffer buffer;
    MPI_Request request;
} message;

typedef struct {
    envelope pattern;
    bool only_probes;
    bool pending;
    bool must_stay; /* A ready send counts on it. */
    int error;
    buffer buffer;
    MPI_Request request;
    MPI_Status status;
} receive;

static MPI_Comm comms[COMMS];
static random_source common; /* The same on all ranks. */
static random_source own;

static message messages[MESSAGES_MAX];
static int message_count;
static int longest;
static unsigned char cancelled[MESSAGES_MAX]; /* Known for all messages once the sends are over. */

static receive receives[RECEIVES_MAX];
static int receive_count;

static struct {
    int received, truncated, probed, sends_cancelled, receives_cancelled;
} tally;

static int draw(random_source *source, int bound)
{
    return (int)random_below(source, (uint64_t)bound);
}

/* The second communicator has the ranks in reverse. The map is its own inverse. */
static int rank_in(int comm, int world_rank)
{
    return comm == 0 ? world_rank : ranks - 1 - world_rank;
}

static bool is_from_me(const message *m)
{
    return m->envelope.source == rank_in(m->envelope.comm, rank);
}

static bool is_for_me(const message *m)
{
    return m->dest == rank_in(m->envelope.comm, rank);
}

/* Buffers */

static unsigned char byte_of(const message *m, int index)
{
    return (unsigned char)((m->salt + (uint32_t)index) * 2654435761U >> 24 | 1);
}

static size_t offset_of(const buffer *b, int index)
{
    return (size_t)(index / b->block) * (size_t)b->stride + (size_t)(index % b->block);
}

static buffer make_buffer(int size)
{
    static const int blocks[] = {1, 8, 24, 1000, 40000};
    buffer b = {.size = size, .block = size + 1, .stride = size + 1};
    if (draw(&own, 3) == 0) {
        b.block = blocks[draw(&own, LENGTH(blocks))];
        b.stride = b.block + 1 + draw(&own, b.block);
    }
    b.bytes = calloc(offset_of(&b, size) + MARGIN, 1);
    EXPECT(b.bytes != NULL);
    return b;
}

typedef struct {
    int count;
    MPI_Datatype type;
} description;

static description describe(const buffer *b)
{
    if (b->block == b->stride) {
        return (description){b->size, MPI_BYTE};
    }
    int whole = b->size / b->block;
    MPI_Datatype parts[2] = {MPI_DATATYPE_NULL, MPI_BYTE};
    description made = {.count = 1};
    MPI_Type_vector(whole, b->block, b->stride, MPI_BYTE, &parts[0]);
    MPI_Type_create_struct(2, (int[]){1, b->size % b->block},
                           (MPI_Aint[]){0, (MPI_Aint)whole * b->stride}, parts, &made.type);
    MPI_Type_free(&parts[0]);
    MPI_Type_commit(&made.type);
    return made;
}

/* A type may be freed while a transfer uses it. */
static void forget(description d)
{
    if (d.type != MPI_BYTE) {
        MPI_Type_free(&d.type);
    }
}

static void fill(const buffer *b, const message *m)
{
    for (int i = 0; i < b->size;) {
        unsigned char *at = b->bytes + offset_of(b, i);
        for (int end = i + b->block; i < end && i < b->size; i++) {
            *at++ = byte_of(m, i);
        }
    }
}

/* The buffer holds the first `size` bytes of the message, and nothing in their gaps or margin. */
static void check_and_free(const buffer *b, const message *m, int size)
{
    size_t end = offset_of(b, size) + MARGIN;
    int index = 0;
    int in_stride = 0;
    for (size_t at = 0; at < end; at++) {
        bool is_data = in_stride < b->block && index < size;
        EXPECT(b->bytes[at] == (is_data ? byte_of(m, index) : 0));
        index += is_data;
        in_stride = in_stride + 1 < b->stride ? in_stride + 1 : 0;
    }
    free(b->bytes);
}

/* The plan */

/* Each limit between two protocols is a power of two, or within a header of one. */
static int draw_size(int least_bits, int most_bits)
{
    int reach = draw(&common, 2) ? 1 : 64;
    int size = (1 << (least_bits + draw(&common, most_bits - least_bits + 1))) - reach +
               draw(&common, 2 * reach + 1);
    return size > 0 ? size : 0;
}

/* In a flood, one rank sends most, and much the same, to another. That fills the ring or the pool
 * between them, and uses up the sender's credit. */
static void draw_round(void)
{
    bool flood = draw(&common, 3) == 0;
    int most_bits = 5 + draw(&common, 16);
    int wanted = flood ? MESSAGES_MAX : 1 + draw(&common, 16 * ranks);
    int flooder = draw(&common, ranks);
    int flooded = draw(&common, ranks);
    message_count = longest = 0;
    for (int bytes = 0; message_count < wanted && bytes < ROUND_BYTES; message_count++) {
        message *m = &messages[message_count];
        bool floods = flood && draw(&common, 8) != 0;
        int from = floods ? flooder : draw(&common, ranks);
        int to = floods ? flooded : draw(&common, ranks);
        int comm = draw(&common, COMMS);
        *m = (message){.dest = rank_in(comm, to), .request = MPI_REQUEST_NULL};
        m->size = draw_size(floods ? most_bits - 2 : 0, most_bits);
        m->salt = (uint32_t)random_next(&common);
        m->mode = floods || draw(&common, 2) ? STANDARD : (send_mode)draw(&common, MODES);
        /* Only upward may a send block, so no ranks wait for each other in a circle. */
        m->form = (call_form)draw(&common, from < to && !flood ? BLOCKING + 1 : BLOCKING);
        m->to_cancel = m->mode != READY && m->form != BLOCKING && draw(&common, 6) == 0;
        int tag = m->mode == READY ? TAGS + message_count : draw(&common, TAGS);
        m->envelope = (envelope){comm, rank_in(comm, from), tag};
        bytes += m->size;
        longest = m->size > longest ? m->size : longest;
    }
    memset(cancelled, 0, sizeof cancelled);
}

/* Sending */

static void start_send(message *m)
{
    typedef int blocking(const void *, int, MPI_Datatype, int, int, MPI_Comm);
    typedef int starting(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);
    static blocking *const block[MODES] = {MPI_Send, MPI_Ssend, MPI_Bsend, MPI_Rsend};
    static starting *const start[][MODES] = {
        [NONBLOCKING] = {MPI_Isend, MPI_Issend, MPI_Ibsend, MPI_Irsend},
        [PERSISTENT] = {MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init, MPI_Rsend_init},
    };
    buffer b = m->buffer = make_buffer(m->size);
    fill(&b, m);
    description d = describe(&b);
    MPI_Comm comm = comms[m->envelope.comm];
    int tag = m->envelope.tag;
    EXPECT((m->form == BLOCKING ? block[m->mode](b.bytes, d.count, d.type, m->dest, tag, comm)
                                : start[m->form][m->mode](b.bytes, d.count, d.type, m->dest, tag,
                                                          comm, &m->request)) == MPI_SUCCESS);
    forget(d);
    if (m->form == PERSISTENT) {
        EXPECT(MPI_Start(&m->request) == MPI_SUCCESS);
    }
}

/* True once the send has ended. Its buffer is then spoilt, in case the library still reads it. */
static bool tend_send(message *m)
{
    if (m->buffer.bytes == NULL) {
        return true;
    }
    if (m->to_cancel) {
        m->to_cancel = false;
        EXPECT(MPI_Cancel(&m->request) == MPI_SUCCESS);
    }
    int ended, was_cancelled;
    MPI_Status status;
    EXPECT(MPI_Test(&m->request, &ended, &status) == MPI_SUCCESS);
    if (ended) {
        MPI_Test_cancelled(&status, &was_cancelled);
        cancelled[m - messages] = (unsigned char)was_cancelled;
        tally.sends_cancelled += was_cancelled;
        if (m->request != MPI_REQUEST_NULL) {
            MPI_Request_free(&m->request);
        }
        explicit_bzero(m->buffer.bytes, offset_of(&m->buffer, m->size));
        free(m->buffer.bytes);
        m->buffer.bytes = NULL;
    }
    return ended;
}

/* Receiving */

static receive *log_receive(envelope pattern)
{
    EXPECT(receive_count < RECEIVES_MAX);
    receives[receive_count] = (receive){.pattern = pattern, .request = MPI_REQUEST_NULL};
    return &receives[receive_count++];
}

static envelope blur(envelope exact)
{
    exact.source = draw(&own, 2) ? MPI_ANY_SOURCE : exact.source;
    exact.tag = draw(&own, 2) ? MPI_ANY_TAG : exact.tag;
    return exact;
}

static envelope draw_pattern(void)
{
    return blur((envelope){draw(&own, COMMS), draw(&own, ranks), draw(&own, TAGS)});
}

static int draw_capacity(int enough)
{
    return draw(&own, 8) == 0 ? draw(&own, enough + 1) >> draw(&own, 8) : enough;
}

/* `matched` is the message of a matched probe, or NULL. */
static receive *start_receive(envelope p, int capacity, call_form form, MPI_Message *matched)
{
    receive *r = log_receive(p);
    r->buffer = make_buffer(capacity);
    r->pending = form != BLOCKING;
    description d = describe(&r->buffer);
    void *to = r->buffer.bytes;
    MPI_Comm comm = comms[p.comm];
    if (matched != NULL) {
        r->error = form == BLOCKING ? MPI_Mrecv(to, d.count, d.type, matched, &r->status)
                                    : MPI_Imrecv(to, d.count, d.type, matched, &r->request);
    } else if (form == BLOCKING) {
        r->error = MPI_Recv(to, d.count, d.type, p.source, p.tag, comm, &r->status);
    } else if (form == NONBLOCKING) {
        r->error = MPI_Irecv(to, d.count, d.type, p.source, p.tag, comm, &r->request);
    } else {
        MPI_Recv_init(to, d.count, d.type, p.source, p.tag, comm, &r->request);
        r->error = MPI_Start(&r->request);
    }
    EXPECT(!r->pending || r->error == MPI_SUCCESS);
    forget(d);
    return r;
}

/* Receives what a probe finds. Only one that is sure to find something may block. */
static void probe(envelope p, bool blocks)
{
    bool claims = draw(&own, 2);
    MPI_Comm comm = comms[p.comm];
    MPI_Message matched;
    MPI_Status status;
    int found = 1;
    EXPECT((claims && blocks ? MPI_Mprobe(p.source, p.tag, comm, &matched, &status)
            : claims         ? MPI_Improbe(p.source, p.tag, comm, &found, &matched, &status)
            : blocks         ? MPI_Probe(p.source, p.tag, comm, &status)
                             : MPI_Iprobe(p.source, p.tag, comm, &found, &status)) == MPI_SUCCESS);
    if (found) {
        receive *r = log_receive(p);
        r->only_probes = true;
        r->status = status;
        int size;
        MPI_Get_count(&status, MPI_BYTE, &size);
        start_receive((envelope){p.comm, status.MPI_SOURCE, status.MPI_TAG}, draw_capacity(size),
                      blocks ? BLOCKING : NONBLOCKING, claims ? &matched : NULL);
    }
}

/* A receive that has been cancelled leaves the log. Gives the number that are still pending. */
static int tend_receives(bool ending)
{
    int kept = 0;
    int pending = 0;
    for (int i = 0; i < receive_count; i++) {
        receive r = receives[i];
        int ended = 0;
        int was_cancelled = 0;
        if (r.pending) {
            if (!r.must_stay && (ending || draw(&own, 4) == 0)) {
                EXPECT(MPI_Cancel(&r.request) == MPI_SUCCESS);
                r.must_stay = true;
            }
            ended = ending;
            r.error =
                ending ? MPI_Wait(&r.request, &r.status) : MPI_Test(&r.request, &ended, &r.status);
        }
        if (ended) {
            r.pending = false;
            MPI_Test_cancelled(&r.status, &was_cancelled);
            if (r.request != MPI_REQUEST_NULL) {
                MPI_Request_free(&r.request);
            }
        }
        if (was_cancelled) {
            EXPECT(r.error == MPI_SUCCESS);
            check_and_free(&r.buffer, messages, 0);
            tally.receives_cancelled++;
        } else {
            receives[kept++] = r;
            pending += r.pending;
        }
    }
    receive_count = kept;
    return pending;
}

static void receive_at_random(void)
{
    static int pending; /* An upper bound, apart from those that a probe has begun. */
    int choice = draw(&own, 8);
    if (choice == 0 || pending >= PENDING_MAX) {
        pending = tend_receives(false);
    } else if (choice < 4) {
        probe(draw_pattern(), false);
    } else {
        start_receive(draw_pattern(), draw_capacity(longest), (call_form)draw(&own, BLOCKING),
                      NULL);
        pending++;
    }
}

/* Checking */

static bool matches(envelope pattern, const message *m)
{
    return is_for_me(m) && !m->taken && pattern.comm == m->envelope.comm &&
           (pattern.source == MPI_ANY_SOURCE || pattern.source == m->envelope.source) &&
           (pattern.tag == MPI_ANY_TAG || pattern.tag == m->envelope.tag);
}

static void check_receive(const receive *r)
{
    int size, class;
    MPI_Get_count(&r->status, MPI_BYTE, &size);
    MPI_Error_class(r->error, &class);
    for (int i = 0; i < message_count; i++) {
        message *m = &messages[i];
        if (!matches(r->pattern, m) || m->envelope.source != r->status.MPI_SOURCE) {
            continue;
        }
        /* A probe may see a message that is cancelled later. */
        if (r->only_probes && m->envelope.tag == r->status.MPI_TAG && m->size == size) {
            tally.probed++;
            return;
        }
        if (cancelled[i]) {
            continue;
        }
        bool truncated = m->size > r->buffer.size;
        EXPECT(!r->only_probes && r->status.MPI_TAG == m->envelope.tag);
        EXPECT(class == (truncated ? MPI_ERR_TRUNCATE : MPI_SUCCESS));
        EXPECT(size == (truncated ? r->buffer.size : m->size));
        check_and_free(&r->buffer, m, size);
        m->taken = true;
        tally.received++;
        tally.truncated += truncated;
        return;
    }
    scenario_fail(__LINE__, "some message accounts for each receive");
}

static void check_log(void)
{
    for (int i = 0; i < receive_count; i++) {
        check_receive(&receives[i]);
    }
    receive_count = 0;
}

/* A round */

static void send_all(void)
{
    int receives_in_8 = draw(&own, 3) * 3;
    for (int i = 0; i < message_count; i++) {
        while (draw(&own, 8) < receives_in_8) {
            receive_at_random();
        }
        if (is_from_me(&messages[i])) {
            start_send(&messages[i]);
            if (draw(&own, 4) == 0) {
                tend_send(&messages[draw(&own, 2) ? i : draw(&own, i + 1)]);
            }
        }
    }
}

/* Receives until every rank's sends have ended, and learns which of them were cancelled. */
static void serve(void)
{
    for (int i = 0; i < message_count;) {
        if (tend_send(&messages[i])) {
            i++;
        } else {
            receive_at_random();
            sched_yield();
        }
    }
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, cancelled, message_count, MPI_UNSIGNED_CHAR, MPI_MAX, WORLD,
                   &request);
    for (int ended = 0; !ended; MPI_Test(&request, &ended, MPI_STATUS_IGNORE)) {
        receive_at_random();
        sched_yield();
    }
}

static void receive_the_rest(void)
{
    for (int i = message_count; i-- > 0;) {
        while (is_for_me(&messages[i]) && !cancelled[i] && !messages[i].taken) {
            envelope pattern = blur(messages[i].envelope);
            if (draw(&own, 2)) {
                probe(pattern, true);
            } else {
                start_receive(pattern, draw_capacity(longest), BLOCKING, NULL);
            }
            check_log();
        }
    }
}

static void expect_no_message(void)
{
    for (int comm = 0, found; comm < COMMS; comm++) {
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comms[comm], &found, MPI_STATUS_IGNORE);
        EXPECT(!found);
    }
}

static void run_round(void)
{
    draw_round();
    for (int i = 0; i < message_count; i++) {
        const message *m = &messages[i];
        if (m->mode == READY && is_for_me(m)) {
            start_receive(m->envelope, m->size, NONBLOCKING, NULL)->must_stay = true;
        }
    }
    MPI_Barrier(WORLD);
    if (draw(&own, 2 * ranks) == 0) {
        nap(2);
    }
    send_all();
    serve();
    tend_receives(true);
    check_log();
    receive_the_rest();
    expect_no_message();
}

int main(int argc, char **argv)
{
    static char attached[4 * ROUND_BYTES];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    EXPECT(argc == 3);
    common.state = strtoull(argv[1], NULL, 10);
    own.state = random_next(&common) ^ (uint64_t)rank << 40;
    for (int comm = 0; comm < COMMS; comm++) {
        MPI_Comm_split(WORLD, 0, rank_in(comm, rank), &comms[comm]);
        MPI_Comm_set_errhandler(comms[comm], MPI_ERRORS_RETURN);
    }
    MPI_Buffer_attach(attached, sizeof attached);
    for (long round = strtol(argv[2], NULL, 10); round > 0; round--) {
        run_round();
    }
    MPI_Allreduce(MPI_IN_PLACE, &tally, sizeof tally / sizeof(int), MPI_INT, MPI_SUM, WORLD);
    if (rank == 0) {
        printf("%d received, %d truncated, %d probed, %d sends cancelled, %d receives cancelled\n",
               tally.received, tally.truncated, tally.probed, tally.sends_cancelled,
               tally.receives_cancelled);
    }
    for (int comm = 0; comm < COMMS; comm++) {
        MPI_Comm_free(&comms[comm]);
    }
    return MPI_Finalize();
}
