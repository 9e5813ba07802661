#include "diag/json.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* The length of the character of several bytes that begins here, or 0 if there is none. mbrtowc
 * would follow the program's locale. */
static size_t multibyte_length(const unsigned char *bytes, size_t left)
{
    static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8 || length > left) {
        return 0;
    }
    uint32_t code = bytes[0] & 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80) {
            return 0;
        }
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    bool is_surrogate = code >= 0xd800 && code < 0xe000;
    return code >= smallest[length] && code <= 0x10ffff && !is_surrogate ? length : 0;
}

static size_t plain_length(const unsigned char *bytes, size_t left)
{
    return bytes[0] >= 0x80 ? multibyte_length(bytes, left)
                            : bytes[0] >= ' ' && bytes[0] != '"' && bytes[0] != '\\';
}

/* Perfetto shows a \u escape as it is written, so that form is the last resort. */
static void write_escape(FILE *out, unsigned char byte)
{
    static const char special[] = "\"\\\n\r\t";
    static const char letters[] = "\"\\nrt";
    const char *found = strchr(special, byte);
    if (found != NULL) {
        fprintf(out, "\\%c", letters[found - special]);
    } else if (byte >= 0x80) {
        fputs("\xef\xbf\xbd", out);
    } else {
        fprintf(out, "\\u%04x", byte);
    }
}

void ruct_json_write_string(FILE *out, const char *text, size_t size)
{
    const unsigned char *bytes = (const unsigned char *)text;
    size_t length = strnlen(text, size);
    size_t written = 0;
    fputc('"', out);
    for (size_t at = 0; at < length;) {
        size_t plain = plain_length(bytes + at, length - at);
        if (plain > 0) {
            at += plain;
            continue;
        }
        fwrite(text + written, 1, at - written, out);
        write_escape(out, bytes[at]);
        written = ++at;
    }
    fwrite(text + written, 1, length - written, out);
    fputc('"', out);
}
