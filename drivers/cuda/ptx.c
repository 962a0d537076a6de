#include "cuda/ptx.h"

#include <pthread.h>

static CUresult load(struct ptx_kernel *kernel, const char *text, const char *name) {
    CUmodule module;
    CUfunction function;
    CUresult result = cu.cuModuleLoadData(&module, text);
    if (result)
        return result;
    if ((result = cu.cuModuleGetFunction(&function, module, name))) {
        cu.cuModuleUnload(module);
        return result;
    }
    kernel->module = module;
    store_release(&kernel->function, function);
    return CUDA_SUCCESS;
}

CUresult ptx_load(struct ptx_kernel *kernel, const char *text, const char *name) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&mutex);
    CUresult result = kernel->module ? CUDA_SUCCESS : load(kernel, text, name);
    pthread_mutex_unlock(&mutex);
    return result;
}

void ptx_unload(struct ptx_kernel *kernel) {
    if (kernel->module)
        cu.cuModuleUnload(kernel->module);
}
