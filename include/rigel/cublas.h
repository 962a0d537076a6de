/* A cuBLAS handle for each stream. The program links cuBLAS; librigel does not.
 *
 *     cublasHandle_t blas;
 *     int failed = rigel_cublas(call, &blas);
 *     return failed ? failed : rigel_cublas_result(cublasDscal(blas, ...));
 */
#ifndef RIGEL_CUBLAS_H
#define RIGEL_CUBLAS_H

#include <rigel/cuda.h>

#include <cublas_v2.h>

/* What a body should return for that status. */
static inline int rigel_cublas_result(cublasStatus_t status) {
    return status == CUBLAS_STATUS_SUCCESS ? 0 : rigel_fail(cublasGetStatusName(status));
}

static inline void rigel_cublas_destroy(void *handle) {
    cublasDestroy((cublasHandle_t)handle);
}

static inline int rigel_cublas_create(const rigel_call *call, void **value) {
    cublasHandle_t handle = NULL;
    cublasStatus_t status = cublasCreate(&handle);
    if (status == CUBLAS_STATUS_SUCCESS && (status = cublasSetStream(handle, call->stream)))
        cublasDestroy(handle);
    *value = handle;
    return rigel_cublas_result(status);
}

/* This worker's handle, bound to its stream. Returns 0, or what the body should return. Later
 * bodies share it, so put back any mode that you change. CUDA bodies. */
static inline int rigel_cublas(const rigel_call *call, cublasHandle_t *handle) {
    static const rigel_local local = {0, "cublas", rigel_cublas_create, rigel_cublas_destroy};
    void *value = NULL;
    int result = rigel_get_local(call, &local, &value);
    *handle = (cublasHandle_t)value;
    return result;
}

#endif
