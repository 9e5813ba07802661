/* What two ranks on other hosts send to a rank that is sending, receiving and cancelling, while UCX
 * ends its operations in any order, and fails some.
 *
 * The input is a series of steps, each a byte and its arguments. A buffer is freed as soon as its
 * transfer ends. Once the links are cut, every transfer must end, and nothing may be left.
 */
#include "bootstrap/deaths.h"

#include "support/fuzz.h"
#include "support/mock_ucx.h"

enum {
    TRANSFERS = 8,
    STEPS_MAX = 256,
    TICKS_MAX = 8, /* Each may double the budget for unexpected messages. */
    EAGER_SIZE = 40,
    FRAGMENT_SIZE = 16,
    BULK_SIZE = 128,
};

typedef struct {
    ruct_transfer transfer;
    char *buffer;
    bool used;
    bool sends;
} call;

static struct {
    const uint8_t *next;
    size_t left;
} input;

static call calls[TRANSFERS];
static ruct_unexpected *claimed;
static int ticks;

/* A size that no memory could hold must be an error, as it is without the sanitizer. */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "allocator_may_return_null=1";
}

static uint8_t take(void)
{
    if (input.left == 0) {
        return 0;
    }
    input.left--;
    return *input.next++;
}

static uint64_t take_word(void)
{
    uint64_t word = 0;
    for (int shift = 0; shift < 64; shift += 8) {
        word |= (uint64_t)take() << shift;
    }
    return word;
}

/* Small, or too large for any memory. Those in between would only be slow. */
static uint64_t tame(uint64_t size)
{
    return size >> 48 != 0 ? size : size % (8 * RUCT_MIB);
}

static uint64_t take_size(void)
{
    uint8_t size = take();
    return size < UINT8_MAX ? size : tame(take_word());
}

static ruct_tag take_tag(void)
{
    uint8_t bits = take();
    return ruct_tag_make(bits >> 3 & 1, bits >> 2 & 1, bits & 3) |
           (bits & 16 ? RUCT_TAG_COLLECTIVE : 0);
}

/* Mostly that of one of our sends, which no mutation would guess. */
static ruct_send_handle take_handle(void)
{
    uint8_t choice = take();
    const call *named = &calls[choice % TRANSFERS];
    bool waits = named->used && named->sends && named->transfer.error == RUCT_PENDING;
    return choice == UINT8_MAX ? take_word()
           : choice >= 128     ? (waits ? named->transfer.send.handle : 0)
                               : choice;
}

/* Each part has a block of its own, so that a read beyond it is seen. */
static void receive_bytes(const void *header, size_t header_size, size_t size)
{
    char *header_copy = fuzz_text(header, header_size);
    char *payload = size > 0 ? calloc(size, 1) : NULL;
    ruct_error error = ruct_link_ucx_receive(header_copy, header_size, payload, size);
    REQUIRE(error == RUCT_OK || error == RUCT_ERR_TRANSPORT || error == RUCT_ERR_NO_MEM);
    free(header_copy);
    free(payload);
}

static void packet_comes(void)
{
    uint8_t route = take();
    ruct_wire_header header = {.source = 1 + route % 2, .kind = take() % (RUCT_PACKET_KINDS + 1)};
    uint32_t *sequence = &mock_ucx.sequence[header.source];
    unsigned ahead = route >= 192 ? route / 2 % 4 : 0;
    header.sequence = ahead > 0 ? *sequence + ahead : (*sequence)++;
    header.packet.tag = take_tag();
    header.packet.epoch = route / 8 % 8 == 7;
    header.packet.serial = take();
    header.packet.size = take_size();
    header.packet.handle = take_handle();
    receive_bytes(&header, sizeof header, take());
}

static void noise_comes(void)
{
    union {
        uint64_t words[sizeof(ruct_wire_header) / 8 + 1];
        ruct_wire_header header;
    } noise;
    for (size_t i = 0; i < RUCT_LENGTH(noise.words); i++) {
        noise.words[i] = take_word();
    }
    noise.header.packet.size = tame(noise.header.packet.size);
    uint8_t length = take();
    receive_bytes(&noise, length < sizeof noise ? length : sizeof noise.header, take());
}

static void free_buffer(ruct_transfer *transfer)
{
    call *ended = RUCT_CONTAINER(transfer, call, transfer);
    REQUIRE(transfer->error != RUCT_PENDING);
    free(ended->buffer);
    ended->buffer = NULL;
}

static void watch(call *started)
{
    if (started->transfer.error == RUCT_PENDING) {
        started->transfer.on_end = free_buffer;
    } else {
        free_buffer(&started->transfer);
    }
}

static bool is_pending(const call *c)
{
    return c->used && c->transfer.error == RUCT_PENDING;
}

static void start_transfer(void)
{
    uint8_t how = take();
    call *c = &calls[how % TRANSFERS];
    ruct_tag tag = take_tag();
    size_t size = take();
    if (is_pending(c)) {
        return;
    }
    how /= TRANSFERS;
    *c = (call){.buffer = size > 0 ? calloc(size, 1) : NULL, .used = true, .sends = how & 1};
    ruct_data data = ruct_data_of_bytes(c->buffer, size);
    if (c->sends) {
        ruct_msg_send((ruct_destination){1 + how / 2 % 2, 0, tag}, &data, how & 4, &c->transfer);
    } else if (claimed != NULL) {
        ruct_msg_receive_claimed(claimed, &data, &c->transfer);
        claimed = NULL;
    } else {
        ruct_msg_receive(tag, how / 2 % 4, &data, &c->transfer);
    }
    watch(c);
}

static void cancel(call *c)
{
    if (c->used && c->sends) {
        ruct_msg_cancel_send(&c->transfer);
    } else if (c->used) {
        ruct_msg_cancel_receive(&c->transfer);
    }
}

static void drop_claimed(void)
{
    if (claimed != NULL) {
        ruct_msg_drop(claimed);
        claimed = NULL;
    }
}

static void probe(void)
{
    uint8_t how = take();
    ruct_tag tag = take_tag();
    ruct_envelope envelope;
    drop_claimed();
    ruct_unexpected *found = ruct_msg_probe(tag, how % 4, how & 4, &envelope);
    REQUIRE(found == NULL || ((envelope.tag ^ tag) & RUCT_TAG_MASK(how % 4)) == 0);
    claimed = how & 4 ? found : NULL;
}

static void ucx_moves(void)
{
    uint8_t how = take();
    ruct_error ending = how >= 240 ? RUCT_ERR_TRANSPORT : RUCT_OK;
    if (how % 2 == 0) {
        mock_ucx.result = how & 2 ? RUCT_PENDING : ending;
    } else if (mock_ucx.held_count > 0) {
        mock_ucx_end(how / 2 % mock_ucx.held_count, ending);
    }
}

static void something_rare_happens(void)
{
    uint8_t what = take();
    call *c = &calls[what / 4 % TRANSFERS];
    if (what % 4 == 0) {
        ruct_msg_open_context(1, what / 4 % 2);
    } else if (what % 4 == 1) {
        ruct_msg_drop_unexpected();
    } else if (what % 4 == 2 && ticks++ < TICKS_MAX) {
        ruct_progress_idle_ticks++;
    } else if (what % 4 == 3 && ruct_deaths.survivable && c->used) {
        ruct_msg_abandon(&c->transfer, MOCK_RANKS);
    }
}

static void step(void)
{
    switch (take() % 10) {
    case 0:
        noise_comes();
        break;
    case 1:
    case 2:
        packet_comes();
        break;
    case 3:
    case 4:
        start_transfer();
        break;
    case 5:
        cancel(&calls[take() % TRANSFERS]);
        break;
    case 6:
        probe();
        break;
    case 7:
        ucx_moves();
        break;
    case 8:
        something_rare_happens();
        break;
    default:
        mock_ucx_poll();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    input.next = data;
    input.left = size;
    memset(calls, 0, sizeof calls);
    ticks = 0;
    mock_ucx_start(EAGER_SIZE, FRAGMENT_SIZE, BULK_SIZE);
    ruct_msg_open_context(1, 0);
    ruct_deaths.survivable = take() % 2;
    for (int i = 0; i < STEPS_MAX && input.left > 0; i++) {
        step();
    }
    drop_claimed();
    ruct_deaths.survivable = false; /* Or the failures would be held back. */
    mock_ucx_cut();
    for (call *c = calls; c < calls + TRANSFERS; c++) {
        if (c->used && !c->sends) {
            cancel(c);
        }
        REQUIRE(!is_pending(c) && c->buffer == NULL);
    }
    REQUIRE(!ruct_msg_needs_polling());
    ruct_msg_stop();
    return 0;
}
