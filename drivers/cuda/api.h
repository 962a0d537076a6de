/* The CUDA driver API, opened at run time so that one build runs with or without a GPU.
 * cuda_api_load fills the table `cu` at init, and after that any thread may call through it. */
#ifndef RIGEL_DRIVERS_CUDA_API_H
#define RIGEL_DRIVERS_CUDA_API_H

#include "base/compiler.h"

#include <rigel.h>

#include <cuda.h>

/* cuda.h renames some of these to their current version, in the declarations, the calls and the
 * symbols that we look up alike. Every one of them is in the CUDA 12.0 driver. */
/* clang-format off */
#define CUDA_FUNCTIONS(X) \
    X(cuCtxEnablePeerAccess) X(cuCtxGetCurrent) X(cuCtxPopCurrent) X(cuCtxPushCurrent) \
    X(cuCtxSetCurrent) X(cuDeviceCanAccessPeer) X(cuDeviceGet) X(cuDeviceGetAttribute) \
    X(cuDeviceGetCount) X(cuDeviceGetName) X(cuDeviceGetPCIBusId) X(cuDevicePrimaryCtxRelease) \
    X(cuDevicePrimaryCtxRetain) X(cuDeviceTotalMem) X(cuDriverGetVersion) X(cuEventCreate) \
    X(cuEventDestroy) X(cuEventQuery) X(cuEventRecord) X(cuGetErrorString) X(cuGraphDestroy) \
    X(cuGraphExecDestroy) X(cuGraphExecUpdate) X(cuGraphGetNodes) X(cuGraphInstantiateWithFlags) \
    X(cuGraphKernelNodeGetParams) X(cuGraphKernelNodeSetParams) X(cuGraphLaunch) \
    X(cuGraphNodeGetType) X(cuInit) X(cuMemAlloc) X(cuMemAllocFromPoolAsync) X(cuMemFree) \
    X(cuMemFreeAsync) X(cuMemFreeHost) X(cuMemHostAlloc) X(cuMemHostGetDevicePointer) \
    X(cuMemHostRegister) X(cuMemHostUnregister) X(cuMemPoolCreate) X(cuMemPoolDestroy) \
    X(cuMemPoolSetAccess) X(cuMemPoolSetAttribute) X(cuMemPoolTrimTo) X(cuMemcpy2DAsync) \
    X(cuMemcpyAsync) X(cuMemsetD32Async) X(cuPointerGetAttributes) X(cuStreamBeginCapture) \
    X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamEndCapture) X(cuStreamIsCapturing) \
    X(cuStreamQuery) X(cuStreamSynchronize) X(cuStreamWaitEvent) X(cuStreamWriteValue32) \
    X(cuThreadExchangeStreamCaptureMode) X(cuLaunchKernel) X(cuMemsetD2D32Async) \
    X(cuMemsetD8Async) X(cuModuleGetFunction) X(cuModuleLoadData) X(cuModuleUnload) \
    X(cuFuncGetAttribute) X(cuGraphAddKernelNode) X(cuGraphCreate) \
    X(cuGraphExecKernelNodeSetParams)
/* clang-format on */

/* Green contexts came with CUDA 12.4, and are optional: without them no graph is captured. */
#if CUDA_VERSION >= 12040
/* clang-format off */
#define GREEN_CONTEXT_FUNCTIONS(X) \
    X(cuCtxGetId) X(cuDeviceGetDevResource) X(cuDevResourceGenerateDesc) X(cuGreenCtxCreate) \
    X(cuGreenCtxDestroy) X(cuGreenCtxStreamCreate)
/* clang-format on */
#else
#define GREEN_CONTEXT_FUNCTIONS(X)
#endif

struct cuda_api {
#define DECLARE(name) __typeof__(name) *(name);
    CUDA_FUNCTIONS(DECLARE)
    GREEN_CONTEXT_FUNCTIONS(DECLARE)
#undef DECLARE
    /* Later cuda.h moved on to versions of the next three functions that older drivers lack. */
    CUresult (*elapsed_time)(float *milliseconds, CUevent start, CUevent end);
    CUresult (*set_dependencies)(CUstream stream, CUgraphNode *nodes, size_t count, unsigned flags);
    CUresult (*capture_info)(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                             CUgraph *graph, const CUgraphNode **nodes, size_t *count);
    /* NULL before CUDA 12.4. */
    CUresult (*parameter_info)(CUfunction function, size_t index, size_t *offset, size_t *size);
    int version; /* the driver's: 12040 for 12.4, or 0 if unknown */
    bool has_green_contexts;
};

extern struct cuda_api cu;

/* Loads and initialises the driver. RIGEL_ENOWORKER means that the machine simply has no GPU to
 * show; RIGEL_EDEVICE, that its driver is unusable. */
rigel_status cuda_api_load(void);

/* RIGEL_OK, or a failure whose message is "cannot <action>: <the driver's text>". */
rigel_status cuda_check(CUresult result, const char *action);

const char *cuda_error_text(CUresult result);

#endif
