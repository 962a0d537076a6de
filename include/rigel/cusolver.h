/* A dense cuSOLVER handle for each stream, used as those of rigel/cublas.h are. To fail the task on
 * a routine's `info`, copy that to `call->late_status` on the stream. */
#ifndef RIGEL_CUSOLVER_H
#define RIGEL_CUSOLVER_H

#include <rigel/cuda.h>

#include <cusolverDn.h>
#include <stdio.h>

/* What a body should return for that status. */
static inline int rigel_cusolver_result(cusolverStatus_t status) {
    char words[48];
    if (status == CUSOLVER_STATUS_SUCCESS)
        return 0;
    snprintf(words, sizeof words, "cuSOLVER gave the status %d", (int)status);
    return rigel_fail(words);
}

static inline void rigel_cusolver_destroy(void *handle) {
    cusolverDnDestroy((cusolverDnHandle_t)handle);
}

static inline int rigel_cusolver_create(const rigel_call *call, void **value) {
    cusolverDnHandle_t handle = NULL;
    cusolverStatus_t status = cusolverDnCreate(&handle);
    if (status == CUSOLVER_STATUS_SUCCESS && (status = cusolverDnSetStream(handle, call->stream)))
        cusolverDnDestroy(handle);
    *value = handle;
    return rigel_cusolver_result(status);
}

/* This worker's handle, bound to its stream. Returns 0, or what the body should return. CUDA
 * bodies. */
static inline int rigel_cusolver(const rigel_call *call, cusolverDnHandle_t *handle) {
    static const rigel_local local = {0, "cusolver", rigel_cusolver_create, rigel_cusolver_destroy};
    void *value = NULL;
    int result = rigel_get_local(call, &local, &value);
    *handle = (cusolverDnHandle_t)value;
    return result;
}

#endif
