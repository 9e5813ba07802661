/* Bytes on the link between ructrun and an agent. They are also parsed as a launch spec. */
#include "launcher/remote/launch_spec.h"
#include "launcher/remote/link.h"

#include "support/fuzz.h"

#include <sys/socket.h>
#include <unistd.h>

static void read_launch_spec(const char *bytes, size_t length)
{
    ruct_launch_spec spec;
    if (ruct_launch_spec_read(bytes, length, &spec) == RUCT_OK) {
        ruct_options options;
        REQUIRE(spec.argv[spec.argc] == NULL);
        REQUIRE(ruct_options_decode(spec.argc, spec.argv, &options) != RUCT_PENDING);
        ruct_options_free(&options);
    }
    ruct_launch_spec_free(&spec);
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
        read_launch_spec(frame.payload, frame.length);
    }
    ruct_link_close(&link);
    read_launch_spec((const char *)data, size);
    return 0;
}
