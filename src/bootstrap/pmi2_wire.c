#include "bootstrap/pmi2_wire.h"

#include "base/text.h"

#include <string.h>

static const char digits[] = "0123456789abcdef";

static ruct_error malformed(const char *why)
{
    return ruct_fail(RUCT_ERR_MALFORMED_FRAME, "the launcher's reply is not PMI-2: %s", why);
}

ruct_error ruct_pmi2_parse_header(const char *header, size_t *length)
{
    char text[RUCT_PMI2_HEADER + 1] = "";
    long number;
    memcpy(text, header, RUCT_PMI2_HEADER);
    if (!ruct_text_to_long(text, 1, RUCT_PMI2_BODY_MAX, &number)) {
        return malformed("its length is no number, or too large");
    }
    *length = (size_t)number;
    return RUCT_OK;
}

ruct_error ruct_pmi2_parse_body(const char *body, size_t length, ruct_pmi2_reply *reply)
{
    reply->length = 0;
    if (length > sizeof reply->fields || memchr(body, '\0', length) != NULL) {
        return malformed("it is not text");
    }
    size_t used = 0;
    bool in_value = false;
    for (size_t i = 0; i < length; i++) {
        char c = body[i];
        if (in_value && c == ';' && i + 1 < length && body[i + 1] == ';') {
            i++;
        } else if (c == (in_value ? ';' : '=')) {
            c = '\0';
            reply->length = in_value ? used + 1 : reply->length;
            in_value = !in_value;
        }
        reply->fields[used++] = c;
    }
    if (reply->length != used) {
        return malformed("its last field has no end");
    }
    return *ruct_pmi2_field(reply, "cmd") != '\0' ? RUCT_OK : malformed("it has no command");
}

const char *ruct_pmi2_field(const ruct_pmi2_reply *reply, const char *key)
{
    for (const char *next = reply->fields; next < reply->fields + reply->length;) {
        const char *value = next + strlen(next) + 1;
        if (strcmp(next, key) == 0) {
            return value;
        }
        next = value + strlen(value) + 1;
    }
    return "";
}

void ruct_pmi2_encode(const unsigned char *bytes, size_t size, char *text)
{
    for (size_t i = 0; i < size; i++) {
        *text++ = digits[bytes[i] >> 4];
        *text++ = digits[bytes[i] & 15];
    }
    *text = '\0';
}

bool ruct_pmi2_decode(const char *text, unsigned char *bytes, size_t size)
{
    if (strspn(text, digits) != 2 * size || text[2 * size] != '\0') {
        return false;
    }
    for (size_t i = 0; i < size; i++, text += 2) {
        bytes[i] = (unsigned char)((strchr(digits, text[0]) - digits) << 4 |
                                   (strchr(digits, text[1]) - digits));
    }
    return true;
}
