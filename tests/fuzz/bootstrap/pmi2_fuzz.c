/* The input is a launcher's reply: a header, and a body whose length need not agree with it. */
#include "bootstrap/pmi2_wire.h"

#include "support/fuzz.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < RUCT_PMI2_HEADER) {
        return 0;
    }
    const char *message = (const char *)data;
    size_t length;
    REQUIRE(ruct_pmi2_parse_header(message, &length) != RUCT_OK ||
            (length >= 1 && length <= RUCT_PMI2_BODY_MAX));

    ruct_pmi2_reply reply;
    if (ruct_pmi2_parse_body(message + RUCT_PMI2_HEADER, size - RUCT_PMI2_HEADER, &reply) !=
        RUCT_OK) {
        return 0;
    }
    REQUIRE(reply.length <= size && *ruct_pmi2_field(&reply, "cmd") != '\0');

    const char *value = ruct_pmi2_field(&reply, "value");
    unsigned char bytes[RUCT_PMI2_PIECE];
    size_t count = RUCT_MIN(strlen(value) / 2, sizeof bytes);
    if (ruct_pmi2_decode(value, bytes, count)) {
        char again[2 * RUCT_PMI2_PIECE + 1];
        ruct_pmi2_encode(bytes, count, again);
        REQUIRE(strcmp(again, value) == 0);
    }
    return 0;
}
