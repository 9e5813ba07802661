/* Times the bootstrap of simulated ranks, through the real tracker and the agents' real relay.
 *
 *   bench.bootstrap [HOSTS [RANKS ON EACH]]
 *
 * Each host is a process with a relay, which reaches the tracker over TCP on loopback. Each rank is
 * a connection to its relay, and makes the requests of MPI_Init, with values of the real sizes.
 */
#include "base/clock.h"
#include "base/text.h"
#include "tracker/client.h"
#include "tracker/relay.h"
#include "tracker/tracker.h"

#include <dirent.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EACH_MAX = 256,
    PATIENCE_SECONDS = 60,
};

static long hosts = 64;
static long each = 64;

/* In a host's process. */
static ruct_relay relay;
static ruct_client clients[EACH_MAX];
static int first_rank;

static void check(ruct_error error)
{
    if (error != RUCT_OK) {
        fprintf(stderr, "bootstrap: %s\n", ruct_error_message());
        _exit(1);
    }
}

static void *serve_relay(void *unused)
{
    struct pollfd polled = {.fd = ruct_server_descriptor(relay.server), .events = POLLIN};
    while (poll(&polled, 1, -1) > 0) {
        check(ruct_server_serve(relay.server, ruct_clock_now()));
    }
    return unused;
}

/* The host's first `count` ranks send a request, whose payload is the key and then zeros. */
static void ask(int count, int kind, int number, const char *key, size_t length)
{
    char payload[512] = "";
    snprintf(payload, sizeof payload, "%s", key);
    for (int i = 0; i < count; i++) {
        check(ruct_client_send(&clients[i],
                               &(ruct_frame){kind, first_rank + i, number, payload, length}));
    }
}

static void await(int count, int kind)
{
    for (int i = 0; i < count; i++) {
        ruct_frame frame;
        check(ruct_client_receive(&clients[i], INT64_MAX, &frame));
        check(frame.kind == kind ? RUCT_OK : ruct_fail(RUCT_ERR_INTERN, "an answer is wrong"));
    }
}

static void get(int count, int owner, const char *key)
{
    ask(count, RUCT_FRAME_GET, owner, key, strlen(key) + 1);
    await(count, RUCT_FRAME_VALUE);
}

static void fence(int count)
{
    ask(count, RUCT_FRAME_FENCE, 0, "", 0);
    await(count, RUCT_FRAME_FENCED);
}

static _Noreturn void be_host(const ruct_tracker *tracker, int host)
{
    int all = (int)each;
    char name[16];
    pthread_t thread;
    alarm(PATIENCE_SECONDS);
    snprintf(name, sizeof name, "h%d", host);
    first_rank = host * all;
    check(ruct_relay_open(ruct_tracker_network_address(tracker), ruct_tracker_token(tracker), all,
                          &relay));
    pthread_create(&thread, NULL, serve_relay, NULL);
    for (int i = 0; i < all; i++) {
        ruct_frame frame = {RUCT_FRAME_REGISTER, first_rank + i, (int)(hosts * each), name,
                            strlen(name)};
        check(ruct_client_open(ruct_server_address(relay.server), ruct_server_token(relay.server),
                               &frame, &clients[i]));
    }
    await(all, RUCT_FRAME_WORLD);
    ask(all, RUCT_FRAME_PUT, 0, "settings", 64);
    ask(all, RUCT_FRAME_PUT, 0, "cpus", 136);
    ask(all, RUCT_FRAME_PUT, 0, "ucx", 464);
    fence(all);
    get(all, 0, "settings");
    get(all, first_rank, "ucx");
    for (int i = 0; i < all; i++) {
        get(1, first_rank + i, "cpus");
    }
    ask(1, RUCT_FRAME_PUT, 0, "crowded", 9);
    fence(all);
    get(all, first_rank, "crowded");
    ask(all, RUCT_FRAME_FINISH, 0, "", 0);
    await(all, RUCT_FRAME_DONE);
    _exit(0);
}

static void on_lost(void *context, int rank, const char *cause)
{
    (void)context;
    check(ruct_fail(RUCT_ERR_PEER_LOST, "rank %d is lost: %s", rank, cause ? cause : "it hung up"));
}

static int count_descriptors(void)
{
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    while (folder != NULL && readdir(folder) != NULL) {
        count++;
    }
    return folder != NULL && closedir(folder) == 0 ? count : 0;
}

int main(int argc, char **argv)
{
    if (argc > 3 || (argc > 1 && !ruct_text_to_long(argv[1], 1, 512, &hosts)) ||
        (argc > 2 && !ruct_text_to_long(argv[2], 1, EACH_MAX, &each))) {
        fprintf(stderr, "Usage: %s [HOSTS, to 512 [RANKS ON EACH, to %d]]\n", argv[0], EACH_MAX);
        return 2;
    }
    int size = (int)(hosts * each);
    int64_t start = ruct_clock_now();
    ruct_tracker *tracker;
    setenv(RUCT_ENV_IFACE, "lo", 1);
    alarm(PATIENCE_SECONDS);
    check(ruct_tracker_open(size, (ruct_tracker_hooks){.lost = on_lost}, &tracker));
    check(ruct_tracker_listen(tracker, 0, NULL));
    int before = count_descriptors();
    for (int host = 0; host < hosts; host++) {
        if (fork() == 0) {
            be_host(tracker, host);
        }
    }
    int connections = 0;
    struct pollfd polled = {.fd = ruct_tracker_descriptor(tracker), .events = POLLIN};
    for (int finished = 0; finished < size;) {
        poll(&polled, 1, -1);
        check(ruct_tracker_serve(tracker, ruct_clock_now()));
        if (connections == 0 && ruct_tracker_registered(tracker) == size) {
            connections = count_descriptors() - before;
        }
        while (finished < size && ruct_tracker_state(tracker, finished) == RUCT_MEMBER_FINISHED) {
            finished++;
        }
    }
    printf("%d ranks on %ld hosts: %.3f s, %d connections to the tracker\n", size, hosts,
           (double)(ruct_clock_now() - start) / RUCT_SECOND, connections);
    int failed = 0;
    for (int wait_status; wait(&wait_status) > 0;) {
        failed |= wait_status;
    }
    ruct_tracker_close(tracker);
    return failed != 0;
}
