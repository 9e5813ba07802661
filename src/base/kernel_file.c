#include "base/kernel_file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

bool ruct_kernel_file_read(const char *folder, const char *name, char *text, size_t capacity)
{
    char path[PATH_MAX];
    bool fits = snprintf(path, sizeof path, "%s/%s", folder, name) < (int)sizeof path;
    int fd = fits ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    ssize_t length = 0;
    if (fd >= 0) {
        length = read(fd, text, capacity - 1); /* The kernel gives such a file in one read. */
        close(fd);
    }
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

long ruct_kernel_file_number(const char *folder, const char *name)
{
    char text[32];
    ruct_kernel_file_read(folder, name, text, sizeof text);
    return text[0] >= '0' && text[0] <= '9' ? strtol(text, NULL, 10) : -1;
}
