#include "launcher/cli/text_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static ruct_error read_stream(FILE *file, const char *path, const char *kind, size_t limit,
                              char *text)
{
    size_t length = fread(text, 1, limit + 1, file);
    if (ferror(file)) {
        return ruct_fail_errno(RUCT_ERR_ARG, "cannot read the %s %s", kind, path);
    }
    if (length > limit) {
        return ruct_fail(RUCT_ERR_ARG, "%s is too large: a %s has at most %zu MiB", path, kind,
                         limit >> 20);
    }
    text[length] = '\0';
    if (strlen(text) != length) {
        return ruct_fail(RUCT_ERR_ARG, "%s is not plain text; if it is UTF-16, save it as UTF-8",
                         path);
    }
    return RUCT_OK;
}

ruct_error ruct_text_file_read(const char *path, const char *kind, size_t limit, char **text)
{
    FILE *file = fopen(path, "re");
    if (file == NULL) {
        return ruct_fail_errno(RUCT_ERR_ARG, "cannot read the %s %s", kind, path);
    }
    char *made = malloc(limit + 1);
    ruct_error error =
        made != NULL ? read_stream(file, path, kind, limit, made) : ruct_fail_no_memory(path);
    fclose(file);
    if (error != RUCT_OK) {
        free(made);
        return error;
    }
    *text = made;
    return RUCT_OK;
}

char *ruct_text_file_next_line(char **text)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    char *line = *text;
    if (*line == '\0') {
        return NULL;
    }
    char *end = line + strcspn(line, "\r\n");
    *text = end + (end[0] == '\r' && end[1] == '\n' ? 2 : end[0] != '\0');
    *end = '\0';
    /* Any line may have the mark, since files get concatenated. */
    size_t mark = strlen(byte_order_mark);
    return line + (strncmp(line, byte_order_mark, mark) == 0 ? mark : 0);
}
