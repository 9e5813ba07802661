/* The handler allocates nothing and uses no stdio stream. If it blocks, on the loader's lock or on
 * a full pipe, a timer kills the process. If it faults on a corrupt stack, the nested call of the
 * handler prints what there is and dies. */
#include "base/crash.h"

#include "base/compiler.h"
#include "base/log.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    OWN_FRAMES = 2, /* The handler and the signal trampoline. */
    FRAMES_MAX = 32,
    TIMEOUT_SECONDS = 1,
};

#define STACK_SIZE (128 * RUCT_KIB)

static const struct {
    int number;
    const char *name;
} crashes[] = {{SIGSEGV, "SIGSEGV"},
               {SIGBUS, "SIGBUS"},
               {SIGILL, "SIGILL"},
               {SIGFPE, "SIGFPE"},
               {SIGABRT, "SIGABRT"}};

static struct {
    int rank;
    pid_t process;
    const char *host;
} self;

/* The first thread to crash, and its signal. Each is claimed by a sequentially consistent
 * compare-and-swap in on_crash, which pairs with that of any later crash. */
static atomic_long first_thread; /* It alone reports. */
static atomic_int first_signal;

/* Written in one piece, so that the reports of several ranks do not mix. */
static struct {
    char text[8 * RUCT_KIB];
    size_t length;
} report;

RUCT_PRINTF(1, 2) static void add(const char *format, ...)
{
    size_t room = sizeof report.text - report.length;
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(report.text + report.length, room, format, arguments);
    va_end(arguments);
    report.length += length > 0 && (size_t)length < room ? (size_t)length : 0;
}

static void add_heading(int number, const siginfo_t *info)
{
    add("ructmpi: rank %d on %s crashed", self.rank, self.host);
    for (size_t i = 0; i < RUCT_LENGTH(crashes); i++) {
        if (crashes[i].number == number) {
            add(" with %s", crashes[i].name);
        }
    }
    if (info != NULL && info->si_code > 0 && (number == SIGSEGV || number == SIGBUS)) {
        add(" at address 0x%zx", (size_t)info->si_addr);
    }
    add("\n");
}

/* The offset is the one that addr2line takes. */
static void add_frame(int index, const char *address)
{
    Dl_info symbol;
    struct link_map *file;
    if (dladdr1(address, &symbol, (void **)&file, RTLD_DL_LINKMAP) == 0) {
        add("  #%d 0x%zx\n", index, (size_t)address);
    } else {
        add("  #%d %s 0x%zx%s%s\n", index, symbol.dli_fname, (size_t)address - file->l_addr,
            symbol.dli_sname != NULL ? " in " : "",
            symbol.dli_sname != NULL ? symbol.dli_sname : "");
    }
}

static void write_report(void)
{
    size_t length = report.length;
    report.length = 0;
    for (size_t done = 0; done < length;) {
        ssize_t written = write(STDERR_FILENO, report.text + done, length - done);
        if (written <= 0) {
            return;
        }
        done += (size_t)written;
    }
}

static void mask(int how, int number)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    pthread_sigmask(how, &one, NULL);
}

/* By system calls, since an older libc allocates for a timer. */
static bool set_timer(int number)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = number};
    const struct itimerspec once = {.it_value.tv_sec = TIMEOUT_SECONDS};
    int timer;
    mask(SIG_UNBLOCK, number);
    return syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) == 0 &&
           syscall(SYS_timer_settime, timer, 0, &once, NULL) == 0;
}

static void die_now(int number)
{
    signal(number, SIG_DFL);
    mask(SIG_UNBLOCK, number);
    raise(number);
}

/* The signal comes as the handler returns, so a core shows the fault, not the handler. */
static void die_on_return(int number, const siginfo_t *info)
{
    signal(number, SIG_DFL);
    mask(SIG_BLOCK, number);
    if (info == NULL ||
        syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), number, info) != 0) {
        raise(number);
    }
}

static void on_later_signal(const siginfo_t *info, bool in_first_thread)
{
    if (info == NULL || info->si_code != SI_TIMER) {
        if (in_first_thread) {
            write_report();
        } else {
            nanosleep(&(struct timespec){.tv_sec = TIMEOUT_SECONDS}, NULL);
        }
    }
    die_now(first_signal);
}

/* A program's handler that passes the signal on may give no `info`. */
static void on_crash(int number, siginfo_t *info, void *context)
{
    (void)context;
    long thread = syscall(SYS_gettid);
    long first = 0;
    int no_signal = 0;
    atomic_compare_exchange_strong(&first_signal, &no_signal, number);
    if (!atomic_compare_exchange_strong(&first_thread, &first, thread)) {
        on_later_signal(info, first == thread);
        return;
    }
    /* A forked child is not the rank. */
    if (getpid() == self.process && set_timer(number)) {
        void *frames[OWN_FRAMES + FRAMES_MAX];
        add_heading(number, info);
        int count = backtrace(frames, OWN_FRAMES + FRAMES_MAX);
        for (int i = OWN_FRAMES; i < count; i++) {
            /* A caller's frame has the address after its call, which may be on another line. */
            add_frame(i - OWN_FRAMES, (const char *)frames[i] - (i > OWN_FRAMES));
        }
        write_report();
    }
    die_on_return(number, info);
}

/* Never freed: the program may since have put it under handlers of its own. */
static void provide_stack(void)
{
    stack_t stack;
    if (sigaltstack(NULL, &stack) == 0 && (stack.ss_flags & SS_DISABLE)) {
        stack = (stack_t){.ss_size = STACK_SIZE,
                          .ss_sp = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE,
                                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0)};
        if (stack.ss_sp != MAP_FAILED) {
            sigaltstack(&stack, NULL);
        }
    }
}

void ruct_crash_watch(int rank)
{
    self.rank = rank;
    self.process = getpid();
    self.host = ruct_host_name();
    void *frame;
    backtrace(&frame, 1); /* Its first call loads the unwinder, which allocates. */

    struct sigaction ours = {.sa_sigaction = on_crash,
                             .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
    sigfillset(&ours.sa_mask);
    for (size_t i = 0; i < RUCT_LENGTH(crashes); i++) {
        sigdelset(&ours.sa_mask, crashes[i].number);
    }
    for (size_t i = 0; i < RUCT_LENGTH(crashes); i++) {
        struct sigaction found;
        if (sigaction(crashes[i].number, NULL, &found) == 0 && found.sa_handler == SIG_DFL) {
            if (crashes[i].number == SIGSEGV) {
                provide_stack();
            }
            sigaction(crashes[i].number, &ours, NULL);
        }
    }
}

/* The library may be unloaded before the process ends. */
__attribute__((destructor)) static void remove_handlers(void)
{
    for (size_t i = 0; self.process != 0 && i < RUCT_LENGTH(crashes); i++) {
        struct sigaction found;
        if (sigaction(crashes[i].number, NULL, &found) == 0 && found.sa_sigaction == on_crash) {
            signal(crashes[i].number, SIG_DFL);
        }
    }
}
