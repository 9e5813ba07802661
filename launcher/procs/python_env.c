#include "launcher/procs/python_env.h"

#include "base/clock.h"
#include "base/text.h"
#include "launcher/procs/environment.h"
#include "tracker/protocol.h"

#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

/* Below torchrun's 29500, and below the ports that Linux gives to outgoing connections, so that one
 * which is free here is very likely free on rank 0's host too. */
enum {
    FIRST_PORT = 15000,
    PORT_COUNT = 12000,
    ATTEMPTS = 20,
};

static ruct_error set_number(const char *name, int number)
{
    char text[16];
    snprintf(text, sizeof text, "%d", number);
    return ruct_env_set(name, text);
}

/* The socket stays bound until ructrun exits, and never listens. Another ructrun's bind then fails,
 * and PyTorch's succeeds, since it asks for SO_REUSEADDR too. */
static int reserve_port(void)
{
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    int port = 0;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        port = FIRST_PORT + (int)((ruct_clock_now() / RUCT_MICROSECOND + attempt) % PORT_COUNT);
        struct sockaddr_in any = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
        if (fd < 0 || bind(fd, (struct sockaddr *)&any, sizeof any) == 0) {
            break;
        }
    }
    if (fd >= 0) {
        setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    }
    return port;
}

static bool has_rank_and_size(void)
{
    return getenv(RUCT_ENV_TORCH_RANK) != NULL && getenv(RUCT_ENV_TORCH_SIZE) != NULL;
}

/* A starter sets all four. With fewer, they are the user's own. */
static bool is_in_outer_job(void)
{
    return has_rank_and_size() && getenv(RUCT_ENV_TORCH_HOST) != NULL &&
           getenv(RUCT_ENV_TORCH_PORT) != NULL;
}

ruct_error ruct_python_env_choose_master(const char *host)
{
    bool nested = is_in_outer_job();
    if (!nested && has_rank_and_size()) {
        return RUCT_OK; /* With ours added, the user's two would pass for an outer job's. */
    }
    if (nested || getenv(RUCT_ENV_TORCH_HOST) == NULL) {
        RUCT_TRY(ruct_env_set(RUCT_ENV_TORCH_HOST, host));
    }
    return nested || getenv(RUCT_ENV_TORCH_PORT) == NULL
               ? set_number(RUCT_ENV_TORCH_PORT, reserve_port())
               : RUCT_OK;
}

/* As with a matrix's RANK. Batch scripts often set WORLD_SIZE to the job's size, which is no clash.
 */
static bool names_mean_something_else(int job_size)
{
    const char *size = getenv(RUCT_ENV_TORCH_SIZE);
    long same;
    return getenv(RUCT_ENV_TORCH_RANK) != NULL ||
           (size != NULL && !ruct_text_to_long(size, job_size, job_size, &same));
}

ruct_error ruct_python_env_set(const ruct_placement *placement, int local_rank)
{
    /* Python fills a buffer for a pipe, and a rank that is killed would take it along. MPI_Init
     * can reach only C's. */
    setenv("PYTHONUNBUFFERED", "1", 0);
    /* These come from an outer torchrun, whose store is not this job's. */
    unsetenv(RUCT_ENV_TORCHRUN_JOB);
    unsetenv(RUCT_ENV_TORCHRUN_STORE);
    bool nested = is_in_outer_job();
    if (!nested && names_mean_something_else(placement->job_size)) {
        return RUCT_OK;
    }
    const struct {
        const char *name;
        int value;
    } numbers[] = {{RUCT_ENV_TORCH_RANK, ruct_placement_rank(placement, local_rank)},
                   {RUCT_ENV_TORCH_SIZE, placement->job_size},
                   {"LOCAL_RANK", local_rank},
                   {"LOCAL_WORLD_SIZE", placement->size}};
    for (size_t i = 0; i < RUCT_LENGTH(numbers); i++) {
        if (nested || getenv(numbers[i].name) == NULL) {
            RUCT_TRY(set_number(numbers[i].name, numbers[i].value));
        }
    }
    return RUCT_OK;
}
