/* A program file, and the same bytes as a tune file. Neither may name another file, so none is
 * read.
 */
#include "launcher/cli/reader.h"

#include "support/fuzz.h"

static void read_as(ruct_option_file_kind kind, const uint8_t *data, size_t size)
{
    ruct_options options = {0};
    ruct_reader reader = {.options = &options, .where = "", .origin = RUCT_FROM_FLAG};
    char *text = fuzz_text(data, size);
    REQUIRE(ruct_reader_read_text(&reader, kind, "file", text) != RUCT_PENDING);
    free(text); /* No request may point into it. */
    REQUIRE(reader.program_file == NULL && (kind == RUCT_PROGRAM_FILE || reader.programs == 0));
    for (size_t i = 0; i < reader.count; i++) {
        const ruct_request *request = &reader.requests[i];
        ruct_variable variable;
        ruct_host_list list;
        ruct_filter filter;
        ruct_options applied = {.variables = &variable, .host_lists = &list, .filters = &filter};
        REQUIRE(request->flag->apply(request, &applied, &(ruct_program){0}) != RUCT_PENDING);
        ruct_options_free(&applied);
    }
    free(reader.requests);
    ruct_options_free(&options);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_as(RUCT_PROGRAM_FILE, data, size);
    read_as(RUCT_TUNE_FILE, data, size);
    return 0;
}
