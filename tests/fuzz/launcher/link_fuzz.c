/* What arrives on the link between ructrun and an agent. The input is also tried as a brief. */
#include "launcher/brief.h"
#include "launcher/link.h"

#include "support/fuzz.h"

#include <sys/socket.h>
#include <unistd.h>

static void read_brief(const char *bytes, size_t length)
{
    ruct_brief brief;
    if (ruct_brief_read(bytes, length, &brief) == RUCT_OK) {
        ruct_options options;
        REQUIRE(brief.argv[brief.argc] == NULL);
        REQUIRE(ruct_options_parse(brief.argc, brief.argv, &options) != RUCT_PENDING);
        ruct_options_free(&options);
    }
    ruct_brief_free(&brief);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int ends[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    send(ends[1], data, size, MSG_DONTWAIT);
    close(ends[1]);
    ruct_link link = {.fd = ends[0]};
    for (ruct_frame frame; ruct_link_receive(&link, &frame) == RUCT_OK;) {
        REQUIRE(frame.length <= size && frame.payload[frame.length] == '\0');
        read_brief(frame.payload, frame.length);
    }
    ruct_link_close(&link);
    read_brief((const char *)data, size);
    return 0;
}
