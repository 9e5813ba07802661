/* The first byte picks a setting, and the rest is its value. */
#include "base/settings.h"

#include "support/fuzz.h"

#include <stdio.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0) {
        return 0;
    }
    size_t count;
    const ruct_setting *setting = ruct_settings_table(&count);
    setting += data[0] % count;
    char *value = fuzz_text(data + 1, size - 1);
    /* The C library would keep every value that setenv is given. */
    char *entry;
    REQUIRE(asprintf(&entry, "%s=%s", setting->name, value) > 0 && putenv(entry) == 0);
    REQUIRE(ruct_settings_load() == RUCT_OK || strstr(ruct_error_message(), "RUCT_") != NULL);
    unsetenv(setting->name);
    free(entry);
    free(value);
    return 0;
}
