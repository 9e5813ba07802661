#include "base/log.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

static ruct_log_sink current_sink;

void ruct_log_set_sink(ruct_log_sink sink)
{
    current_sink = sink;
}

bool ruct_log_has_sink(void)
{
    return current_sink != NULL;
}

static void write_to_stderr(const char *text, size_t length)
{
    while (length > 0) {
        ssize_t written = write(STDERR_FILENO, text, length);
        if (written > 0) {
            text += written;
            length -= (size_t)written;
        } else if (errno != EINTR) {
            return;
        }
    }
}

RUCT_PRINTF(2, 0) static void write_line(bool once, const char *format, va_list arguments)
{
    char *text = NULL;
    size_t length = 0;

    /* With no memory left the message still goes out, though perhaps in pieces. */
    FILE *buffer = open_memstream(&text, &length);
    FILE *stream = buffer != NULL ? buffer : stderr;
    fputs("ructmpi: ", stream);
    vfprintf(stream, format, arguments);
    fputc('\n', stream);

    if (buffer != NULL && fclose(buffer) == 0 &&
        (current_sink == NULL || !current_sink(text, length, once))) {
        write_to_stderr(text, length);
    }
    free(text);
}

void ruct_log(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line(false, format, arguments);
    va_end(arguments);
}

void ruct_log_once(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line(true, format, arguments);
    va_end(arguments);
}

static struct utsname host;

static void read_host_name(void)
{
    uname(&host);
}

const char *ruct_host_name(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_host_name);
    return host.nodename;
}
