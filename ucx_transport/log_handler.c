#include "ucx_transport/log_handler.h"

#include "base/clock.h"
#include "bootstrap/deaths.h"
#include "ucx_transport/worker.h"

#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucs/debug/log_def.h>

static atomic_bool excuses_missing_ports;
static atomic_bool has_refused_a_buffer;

void ruct_ucx_excuse_missing_ports(void)
{
    excuses_missing_ports = true;
}

bool ruct_ucx_has_refused_a_buffer(void)
{
    return has_refused_a_buffer;
}

/* "network devices 'a:1','b:1' are not available, ...", where each is a port and no interface. */
static bool is_of_missing_ports(const char *text)
{
    const char *quote = strchr(text, '\'');
    bool only_ports = strstr(text, "network device") == text && quote != NULL;
    while (only_ports && quote != NULL) {
        const char *end = strchrnul(quote + 1, '\'');
        only_ports = *end == '\0' || memchr(quote, ':', (size_t)(end - quote)) != NULL;
        quote = strncmp(end, "','", 3) == 0 ? end + 2 : NULL;
    }
    return only_ports;
}

/* The device's refusal, and then that of the layer above it. */
static bool is_of_a_refused_buffer(const char *text)
{
    if (strstr(text, "ibv_reg_mr") != NULL && strstr(text, strerror(EFAULT)) != NULL) {
        has_refused_a_buffer = true;
        return true;
    }
    return has_refused_a_buffer && strstr(text, "failed to register") != NULL;
}

/* NULL if the error is not of a limit's making. */
static const char *cure_for(const char *text)
{
    if (strstr(text, "ulimit -l") != NULL) {
        return "raise ulimit -l where the ranks start (LimitMEMLOCK of sshd or slurmd, or docker "
               "--ulimit memlock=-1), or set UCX_TLS=tcp";
    }
    if (strstr(text, strerror(EMFILE)) != NULL) {
        return "raise ulimit -n";
    }
    if (strstr(text, "pthread_create") != NULL) {
        return "raise ulimit -v or ulimit -u";
    }
    if (strstr(text, "shmat") != NULL && strstr(text, strerror(ENOMEM)) != NULL) {
        return "raise ulimit -v";
    }
    if (strstr(text, "bytes with mm for") != NULL) {
        return "raise ulimit -v, or the System V limits kernel.shmmax, kernel.shmall and "
               "kernel.shmmni (see ipcs -l)";
    }
    return NULL;
}

static bool may_come_of_a_death(const char *text)
{
    return strstr(text, "shmat") != NULL || strstr(text, strerror(ECONNREFUSED)) != NULL ||
           strstr(text, strerror(ECONNRESET)) != NULL;
}

/* If a peer has died, the launcher ends this rank meanwhile, before UCX can blame the host's
 * settings or fail an assertion. Every thread that errs during the one pause joins it. */
static void pause_once(void)
{
    static _Atomic int64_t until;
    int64_t unset = 0;
    atomic_compare_exchange_strong(&until, &unset,
                                   ruct_clock_now() + RUCT_SECONDS_TO_DIE * RUCT_SECOND);
    while (ruct_clock_now() < until) {
        poll(NULL, 0, ruct_clock_timeout(until));
    }
}

/* It may run in UCX's own thread. */
static ucs_log_func_rc_t on_log(const char *file, unsigned line, const char *function,
                                ucs_log_level_t level, const ucs_log_component_config_t *component,
                                const char *format, va_list arguments)
{
    (void)file, (void)line, (void)function, (void)component;
    if (level != UCS_LOG_LEVEL_ERROR && level != UCS_LOG_LEVEL_WARN) {
        return UCS_LOG_FUNC_RC_CONTINUE;
    }
    int error = errno;
    char text[256];
    vsnprintf(text, sizeof text, format, arguments);
    if (level == UCS_LOG_LEVEL_WARN) {
        return excuses_missing_ports && is_of_missing_ports(text) ? UCS_LOG_FUNC_RC_STOP
                                                                  : UCS_LOG_FUNC_RC_CONTINUE;
    }
    if (is_of_a_refused_buffer(text)) {
        return UCS_LOG_FUNC_RC_STOP;
    }
    const char *cure = cure_for(text);
    if (cure != NULL && ruct_ucx.options.on_fatal != NULL) {
        ruct_error_record(0, "UCX has run into a limit: %s; %s", text, cure);
        ruct_ucx.options.on_fatal(ruct_error_message());
    }
    if (!ruct_deaths.survivable && may_come_of_a_death(text)) {
        pause_once();
    }
    errno = error;
    /* A job that outlives a rank would be flooded. */
    return ruct_deaths.survivable && getenv("UCX_LOG_LEVEL") == NULL ? UCS_LOG_FUNC_RC_STOP
                                                                     : UCS_LOG_FUNC_RC_CONTINUE;
}

static __typeof__(ucs_log_pop_handler) *pop_handler;

void ruct_ucx_install_log_handler(void *library)
{
    __typeof__(ucs_log_push_handler) *push_handler;
    *(void **)&push_handler = dlsym(library, "ucs_log_push_handler");
    if (push_handler != NULL && pop_handler == NULL) {
        *(void **)&pop_handler = dlsym(library, "ucs_log_pop_handler");
        push_handler(on_log);
    }
}

/* UCX stays loaded if this library does not. */
__attribute__((destructor)) static void remove_log_handler(void)
{
    if (pop_handler != NULL) {
        pop_handler();
    }
}
