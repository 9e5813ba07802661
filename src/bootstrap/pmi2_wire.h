/* The text of PMI-2, apart from any socket.
 *
 * A message is its length in six characters, and then "cmd=NAME;KEY=VALUE;...", in which a value's
 * own semicolons are doubled. Launchers cut values at 1,023 characters and know no binary, so ours
 * travel as pieces of hexadecimal.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>

enum {
    RUCT_PMI2_HEADER = 6,
    RUCT_PMI2_BODY_MAX = 4096,
    RUCT_PMI2_PIECE = 500, /* Bytes in one value, which leaves room for a prefix. */
};

/* Keys and values by turns, each ended by a NUL. */
typedef struct {
    size_t length;
    char fields[RUCT_PMI2_BODY_MAX];
} ruct_pmi2_reply;

/* The length is from 1 to RUCT_PMI2_BODY_MAX. */
RUCT_MUST_USE ruct_error ruct_pmi2_parse_header(const char *header, size_t *length);

/* A reply that parses has a "cmd". */
RUCT_MUST_USE ruct_error ruct_pmi2_parse_body(const char *body, size_t length,
                                              ruct_pmi2_reply *reply);

/* "" if the reply has no such field. */
const char *ruct_pmi2_field(const ruct_pmi2_reply *reply, const char *key);

/* Writes 2 * size digits and a NUL. */
void ruct_pmi2_encode(const unsigned char *bytes, size_t size, char *text);

/* False unless `text` is exactly 2 * size digits. */
bool ruct_pmi2_decode(const char *text, unsigned char *bytes, size_t size);
