#include "launcher/io/patterns.h"

#include "base/clock.h"
#include "base/compiler.h"
#include "base/log.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

bool ruct_pattern_has(const char *pattern, char letter)
{
    for (; (pattern = strchr(pattern, '%')) != NULL; pattern += 2) {
        if (pattern[1] == letter) {
            return true;
        }
    }
    return false;
}

size_t ruct_pattern_expand(const char *pattern, int rank, int64_t elapsed, char *text, size_t size)
{
    size_t length = 0;
    for (; *pattern != '\0' && length + 1 < size; pattern++) {
        if (*pattern != '%' || *++pattern == '%') {
            text[length++] = *pattern;
        } else if (*pattern == 'h') {
            length += (size_t)snprintf(text + length, size - length, "%s", ruct_host_name());
        } else {
            int number = *pattern == 'r'   ? rank
                         : *pattern == 't' ? (int)(elapsed / RUCT_SECOND)
                                           : 0;
            length += (size_t)snprintf(text + length, size - length, "%d", number);
        }
    }
    length = RUCT_MIN(length, size - 1);
    text[length] = '\0';
    return length;
}

static size_t write_time(char *text, size_t size)
{
    struct timespec now;
    struct tm local;
    char date[32];
    clock_gettime(CLOCK_REALTIME, &now);
    if (localtime_r(&now.tv_sec, &local) == NULL ||
        strftime(date, sizeof date, "%F %T", &local) == 0) {
        return 0;
    }
    int length = snprintf(text, size, "[%s.%03d] ", date, (int)(now.tv_nsec / RUCT_MILLISECOND));
    return RUCT_MIN((size_t)length, size - 1);
}

size_t ruct_line_prefix_expand(const ruct_line_prefix *prefix, int rank, char *text, size_t size)
{
    size_t length = prefix->timestamps ? write_time(text, size) : 0;
    return prefix->pattern == NULL
               ? length
               : length + ruct_pattern_expand(prefix->pattern, rank,
                                              ruct_clock_now() - prefix->started_at, text + length,
                                              size - length);
}
