/* What a stream capture forbids while it lasts. There is one at a time, and its graph is empty. */
#include "sim.h"

#include <pthread.h>
#include <string.h>

static struct {
    CUstream stream; /* NULL if there is none. */
    CUstreamCaptureMode mode;
    pthread_t thread;
    bool invalidated;
} capture;

static _Thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

/* cuda.h calls these "potentially unsafe": they allocate, free, wait or poll. */
static bool is_unsafe(const char *symbol)
{
    static const char *const stems[] = {"Alloc",    "Free",  "Register", "Unregister",
                                        "cuModule", "cuIpc", "Query",    "Synchronize"};
    for (size_t i = 0; i < sizeof stems / sizeof stems[0]; i++) {
        if (strstr(symbol, stems[i]) != NULL && strstr(symbol, "Async") == NULL) {
            return true;
        }
    }
    return false;
}

static bool binds_this_thread(void)
{
    if (capture.mode == CU_STREAM_CAPTURE_MODE_RELAXED ||
        thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED) {
        return false;
    }
    return pthread_equal(capture.thread, pthread_self()) ||
           (capture.mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
            thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL);
}

CUresult sim_capture_admit(const char *symbol)
{
    if (capture.stream != NULL && (strstr(symbol, "cuCtxSynchronize") != NULL ||
                                   (binds_this_thread() && is_unsafe(symbol)))) {
        capture.invalidated = true;
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    }
    return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    SIM_ENTER(INIT);
    SIM_REQUIRE(*mode <= CU_STREAM_CAPTURE_MODE_RELAXED, INVALID_VALUE);
    CUstreamCaptureMode previous = thread_mode;
    thread_mode = *mode;
    *mode = previous;
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode)
{
    SIM_ENTER(INIT);
    unsigned flags = 0;
    SIM_TRY(cuStreamGetFlags(hStream, &flags));
    if (capture.stream != NULL || flags != CU_STREAM_NON_BLOCKING) {
        sim_violation("only one stream can be captured at a time, and only a non-blocking one");
    }
    capture.stream = hStream;
    capture.mode = mode;
    capture.thread = pthread_self();
    capture.invalidated = false;
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph)
{
    SIM_ENTER(INIT);
    SIM_REQUIRE(hStream != NULL && hStream == capture.stream, ILLEGAL_STATE);
    capture.stream = NULL;
    *phGraph = capture.invalidated ? NULL : sim_new_handle(1);
    return capture.invalidated ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph hGraph)
{
    return hGraph != NULL ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
