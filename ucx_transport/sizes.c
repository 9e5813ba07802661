#include "ucx_transport/sizes.h"

#include "bootstrap/bootstrap.h"
#include "ucx_transport/worker.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* As UCX reads a size: "inf", or a number and perhaps a unit. False for "auto" and all else. */
static bool parse_size(const char *text, size_t *size)
{
    if (strcasecmp(text, "inf") == 0) {
        *size = SIZE_MAX;
        return true;
    }
    static const char units[] = "BKMGT";
    char *rest;
    size_t number = strtoull(text, &rest, 10);
    const char *unit = *rest != '\0' ? strchr(units, toupper((unsigned char)*rest)) : units;
    if (!isdigit((unsigned char)text[0]) || unit == NULL) {
        return false;
    }
    if (__builtin_mul_overflow(number, (size_t)1 << 10 * (unit - units), size)) {
        *size = SIZE_MAX;
    }
    return true;
}

/* Programs count on a small send returning before its receive is posted. Over TCP a rendezvous
 * costs as much as moving some 100 KiB. */
size_t ruct_ucx_eager_size(void)
{
    const char *setting = getenv("UCX_RNDV_THRESH");
    size_t threshold;
    if (setting != NULL && parse_size(setting, &threshold)) {
        return threshold > 0 ? threshold - 1 : 0;
    }
    return ruct_ucx_find_network() == RUCT_UCX_SOCKETS ? RUCT_UCX_TCP_SEGMENT : 64 * RUCT_KIB;
}

static bool is_on_this_host(int peer)
{
    return ruct_job.host_of[peer] == ruct_job.host_of[ruct_job.rank];
}

size_t ruct_ucx_fragment_size(int peer)
{
    return is_on_this_host(peer) ? 32 * RUCT_KIB : RUCT_UCX_TCP_SEGMENT;
}

/* With our defaults, UCX can only copy on a host and over TCP, and packets copy no more often. */
size_t ruct_ucx_bulk_size(void)
{
    return ruct_ucx.may_avoid_copies ? 0 : SIZE_MAX;
}
