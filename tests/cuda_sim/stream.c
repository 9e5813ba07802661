/* Streams and events. Work runs only when someone waits for it or polls it, and as late as CUDA's
 * rules allow, so a missing synchronisation gives wrong data every time. */
#include "sim.h"

#include <sched.h>
#include <stdlib.h>
#include <time.h>

/* A poll runs one piece of work, and only if that has been queued for so many nanoseconds. */
#define LATENCY 200000

/* Lower numbers are more urgent. A priority has no effect here. */
#define GREATEST_PRIORITY (-5)

struct CUstream_st {
    CUstream next;
    CUcontext context;
    unsigned long long context_id;
    bool blocking; /* It keeps in step with the legacy stream. */
    bool destroyed;
    sim_work *first;
    sim_work *last;
};

struct CUevent_st {
    CUcontext context;
    unsigned long long context_id;
    unsigned flags;
    bool destroyed;
    CUstream stream; /* NULL until it is recorded. */
    uint64_t number;
    int64_t reached_at;
};

static uint64_t last_number;
static const sim_work *held; /* It does not end for now. */

static int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static CUstream create(CUcontext context, bool blocking)
{
    CUstream stream = sim_new_handle(sizeof *stream);
    *stream = (struct CUstream_st){.next = context->streams,
                                   .context = context,
                                   .context_id = context->id,
                                   .blocking = blocking};
    return context->streams = stream;
}

CUresult sim_stream_resolve(CUstream *stream)
{
    if (*stream == NULL || *stream == CU_STREAM_LEGACY || *stream == CU_STREAM_PER_THREAD) {
        CUcontext context = sim_current();
        SIM_TRY(sim_context_check(context));
        if (context->legacy == NULL) {
            context->legacy = create(context, true);
        }
        *stream = context->legacy;
    }
    SIM_TRY(sim_context_expect((*stream)->context, (*stream)->context_id, "a stream"));
    if ((*stream)->destroyed) {
        sim_violation("a stream was used after it had been destroyed");
    }
    return (*stream)->context->fault;
}

CUcontext sim_stream_context(CUstream stream)
{
    return stream->context;
}

void *sim_work_new(size_t size, void (*run)(sim_work *, CUcontext))
{
    sim_work *work = malloc(size);
    if (work == NULL) {
        sim_violation("out of memory");
    }
    *work = (sim_work){.run = run, .hand_overs = run != NULL ? sim_counts.hand_overs + 1 : 0};
    return work;
}

void sim_stream_add(CUstream stream, sim_work *work)
{
    work->number = ++last_number;
    work->queued_at = now();
    *(stream->first != NULL ? &stream->last->next : &stream->first) = work;
    stream->last = work;
}

static bool has_passed(CUstream stream, uint64_t number)
{
    return stream == NULL || stream->first == NULL || stream->first->number > number;
}

/* The stream whose work must run before this stream's next, or NULL. */
static CUstream blocker_of(CUstream stream)
{
    const sim_work *work = stream->first;
    if (!has_passed(work->awaited, work->awaited_number)) {
        return work->awaited;
    }
    CUstream legacy = stream->context->legacy;
    for (CUstream other = stream->context->streams; other != NULL; other = other->next) {
        bool coupled =
            stream->blocking && other->blocking && (stream == legacy) != (other == legacy);
        if (coupled && !has_passed(other, work->number)) {
            return other;
        }
    }
    return NULL;
}

/* Runs one piece of work that the stream needs. After a fault, work is dropped. */
static void step(CUstream stream, bool patient)
{
    for (CUstream blocker = blocker_of(stream); blocker != NULL; blocker = blocker_of(stream)) {
        stream = blocker;
    }
    sim_work *work = stream->first;
    if (work == held && patient) {
        sim_violation("the host blocked on a kernel that waits for the host");
    }
    if (work == held || (!patient && now() - work->queued_at < LATENCY)) {
        return;
    }
    if (work->try_to_end != NULL && stream->context->fault == CUDA_SUCCESS &&
        !work->try_to_end(work->subject)) {
        sim_unlock(NULL); /* Another thread may be what ends it. */
        sched_yield();
        sim_lock();
        return;
    }
    stream->first = work->next;
    if (work->run != NULL && stream->context->fault == CUDA_SUCCESS) {
        work->run(work, stream->context);
    }
    if (work->hand_overs > sim_counts.hand_overs) {
        sim_counts.hand_overs = work->hand_overs;
    }
    free(work);
}

static CUresult wait_for(CUstream stream, uint64_t number)
{
    while (!has_passed(stream, number)) {
        step(stream, true);
    }
    return stream->context->fault;
}

static CUresult poll_for(CUstream stream, uint64_t number)
{
    if (!has_passed(stream, number)) {
        step(stream, false);
    }
    SIM_TRY(stream->context->fault);
    return has_passed(stream, number) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult sim_stream_drain(CUstream stream)
{
    /* The marker makes an empty legacy stream wait for the streams that it is coupled to. */
    sim_stream_add(stream, sim_work_new(sizeof(sim_work), NULL));
    return wait_for(stream, last_number);
}

CUresult sim_streams_drain(CUcontext context)
{
    for (CUstream stream = context->streams; stream != NULL; stream = stream->next) {
        wait_for(stream, last_number);
    }
    return context->fault;
}

void sim_streams_destroy_all(CUcontext context)
{
    context->fault = CUDA_ERROR_CONTEXT_IS_DESTROYED;
    sim_streams_drain(context);
    context->streams = context->legacy = NULL;
}

void sim_launch_spinning(void *stream, bool (*try_to_end)(void *), void *subject)
{
    sim_lock();
    CUstream resolved = stream;
    if (sim_stream_resolve(&resolved) != CUDA_SUCCESS) {
        sim_violation("a kernel was launched on a stream that does not work");
    }
    sim_work *work = sim_work_new(sizeof *work, NULL);
    work->try_to_end = try_to_end;
    work->subject = subject;
    sim_stream_add(resolved, work);
    sim_unlock(NULL);
}

void sim_hold_default_stream(void)
{
    sim_lock();
    CUstream stream = CU_STREAM_LEGACY;
    if (sim_stream_resolve(&stream) != CUDA_SUCCESS) {
        sim_violation("there is no default stream to hold");
    }
    sim_work *work = sim_work_new(sizeof *work, NULL);
    sim_stream_add(stream, work);
    held = work;
    sim_unlock(NULL);
}

void sim_release_default_stream(void)
{
    sim_lock();
    held = NULL;
    sim_unlock(NULL);
}

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags)
{
    SIM_ENTER(CONTEXT);
    SIM_REQUIRE(Flags <= CU_STREAM_NON_BLOCKING, INVALID_VALUE);
    *phStream = create(sim_current(), Flags == CU_STREAM_DEFAULT);
    return CUDA_SUCCESS;
}

CUresult cuStreamCreateWithPriority(CUstream *phStream, unsigned flags, int priority)
{
    SIM_ENTER(CONTEXT);
    SIM_REQUIRE(flags <= CU_STREAM_NON_BLOCKING, INVALID_VALUE);
    *phStream = create(sim_current(), flags == CU_STREAM_DEFAULT);
    sim_counts.urgent_streams += priority <= GREATEST_PRIORITY;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetStreamPriorityRange(int *leastPriority, int *greatestPriority)
{
    SIM_ENTER(CONTEXT);
    if (leastPriority != NULL) {
        *leastPriority = 0;
    }
    if (greatestPriority != NULL) {
        *greatestPriority = GREATEST_PRIORITY;
    }
    return CUDA_SUCCESS;
}

CUresult cuStreamGetFlags(CUstream hStream, unsigned *flags)
{
    SIM_ENTER(INIT);
    SIM_TRY(sim_stream_resolve(&hStream));
    *flags = hStream->blocking ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING;
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream hStream)
{
    SIM_ENTER(INIT);
    SIM_TRY(sim_stream_resolve(&hStream));
    SIM_REQUIRE(hStream != hStream->context->legacy, INVALID_HANDLE);
    wait_for(hStream, last_number);
    CUstream *link = &hStream->context->streams;
    while (*link != hStream) {
        link = &(*link)->next;
    }
    *link = hStream->next;
    hStream->destroyed = true;
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream hStream)
{
    SIM_ENTER(INIT);
    SIM_TRY(sim_stream_resolve(&hStream));
    return sim_stream_drain(hStream);
}

CUresult cuStreamQuery(CUstream hStream)
{
    SIM_ENTER(INIT);
    SIM_TRY(sim_stream_resolve(&hStream));
    return poll_for(hStream, last_number);
}

/* Nobody need poll for a callback, so these two run the stream at once. */
CUresult cuStreamAddCallback(CUstream hStream, CUstreamCallback callback, void *userData,
                             unsigned flags)
{
    SIM_REQUIRE(flags == 0, INVALID_VALUE);
    callback(hStream, cuStreamSynchronize(hStream), userData);
    return CUDA_SUCCESS;
}

CUresult cuLaunchHostFunc(CUstream hStream, CUhostFn fn, void *userData)
{
    SIM_TRY(cuStreamSynchronize(hStream));
    fn(userData);
    return CUDA_SUCCESS;
}

static CUresult check_event(CUevent event)
{
    SIM_REQUIRE(event != NULL, INVALID_HANDLE);
    SIM_TRY(sim_context_expect(event->context, event->context_id, "an event"));
    if (event->destroyed) {
        sim_violation("an event was used after it had been destroyed");
    }
    return event->context->fault;
}

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags)
{
    SIM_ENTER(CONTEXT);
    *phEvent = sim_new_handle(sizeof **phEvent);
    **phEvent = (struct CUevent_st){
        .context = sim_current(), .context_id = sim_current()->id, .flags = Flags};
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent hEvent)
{
    SIM_ENTER(INIT);
    SIM_TRY(check_event(hEvent));
    hEvent->destroyed = true;
    return CUDA_SUCCESS;
}

typedef struct {
    sim_work work;
    CUevent event;
} marker;

static void note_time(sim_work *work, CUcontext context)
{
    (void)context;
    ((marker *)work)->event->reached_at = now();
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream)
{
    SIM_ENTER(INIT);
    SIM_TRY(check_event(hEvent));
    SIM_TRY(sim_stream_resolve(&hStream));
    SIM_REQUIRE(hEvent->context == hStream->context, INVALID_HANDLE);
    marker *mark = sim_work_new(sizeof *mark, note_time);
    mark->work.hand_overs = 0;
    mark->event = hEvent;
    sim_stream_add(hStream, &mark->work);
    hEvent->stream = hStream;
    hEvent->number = last_number;
    return CUDA_SUCCESS;
}

CUresult cuEventRecordWithFlags(CUevent hEvent, CUstream hStream, unsigned flags)
{
    return flags == 0 ? cuEventRecord(hEvent, hStream) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuEventQuery(CUevent hEvent)
{
    SIM_ENTER(INIT);
    SIM_TRY(check_event(hEvent));
    return hEvent->stream != NULL ? poll_for(hEvent->stream, hEvent->number) : CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent hEvent)
{
    SIM_ENTER(INIT);
    SIM_TRY(check_event(hEvent));
    return hEvent->stream != NULL ? wait_for(hEvent->stream, hEvent->number) : CUDA_SUCCESS;
}

CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd)
{
    SIM_ENTER(INIT);
    SIM_TRY(check_event(hStart));
    SIM_TRY(check_event(hEnd));
    SIM_REQUIRE(hStart->stream != NULL && hEnd->stream != NULL &&
                    ((hStart->flags | hEnd->flags) & CU_EVENT_DISABLE_TIMING) == 0,
                INVALID_HANDLE);
    SIM_REQUIRE(has_passed(hStart->stream, hStart->number) &&
                    has_passed(hEnd->stream, hEnd->number),
                NOT_READY);
    *pMilliseconds = (float)(hEnd->reached_at - hStart->reached_at) / 1e6F;
    return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags)
{
    SIM_ENTER(INIT);
    SIM_REQUIRE(Flags == 0, INVALID_VALUE);
    SIM_TRY(check_event(hEvent));
    SIM_TRY(sim_stream_resolve(&hStream));
    sim_work *wait = sim_work_new(sizeof *wait, NULL);
    wait->awaited = hEvent->stream;
    wait->awaited_number = hEvent->number;
    sim_stream_add(hStream, wait);
    return CUDA_SUCCESS;
}
