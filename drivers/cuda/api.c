#include "cuda/api.h"

#include "base/status.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#define LIBRARY "libcuda.so.1"

enum {
    OLDEST_DRIVER = 12000
};

struct cuda_api cu;

const char *cuda_error_text(CUresult result) {
    const char *text = NULL;
    cu.cuGetErrorString(result, &text);
    return text ? text : "an unknown error";
}

rigel_status cuda_check(CUresult result, const char *action) {
    if (likely(result == CUDA_SUCCESS))
        return RIGEL_OK;
    return fail(result == CUDA_ERROR_OUT_OF_MEMORY ? RIGEL_ENOMEM : RIGEL_EDEVICE,
                "cannot %s: %s (CUDA error %d)", action, cuda_error_text(result), (int)result);
}

#define SPELLING(name) #name
#define ENTRY(name) {SPELLING(name), offsetof(struct cuda_api, name)},

struct function {
    const char *symbol;
    size_t offset;
};

/* Returns the first function of the list that the library lacks, or NULL. */
static const char *find_each(void *library, const struct function *functions) {
    const char *missing = NULL;
    for (; functions->symbol; functions++) {
        void *address = dlsym(library, functions->symbol);
        memcpy((char *)&cu + functions->offset, &address, sizeof address);
        if (!address && !missing)
            missing = functions->symbol;
    }
    return missing;
}

static const char *find_functions(void *library) {
    static const struct function needed[] = {
        CUDA_FUNCTIONS(ENTRY){"cuEventElapsedTime", offsetof(struct cuda_api, elapsed_time)},
        {"cuStreamUpdateCaptureDependencies", offsetof(struct cuda_api, set_dependencies)},
        {"cuStreamGetCaptureInfo_v2", offsetof(struct cuda_api, capture_info)},
        {NULL, 0}};
    static const struct function green[] = {GREEN_CONTEXT_FUNCTIONS(ENTRY){NULL, 0}};
    static const struct function optional[] = {
        {"cuFuncGetParamInfo", offsetof(struct cuda_api, parameter_info)}, {NULL, 0}};
    find_each(library, optional);
    cu.has_green_contexts = !find_each(library, green);
    return find_each(library, needed);
}

/* Tells a missing driver from a broken one, whose file is there but is damaged or needs another
 * that is missing. */
static rigel_status explain_absence(void) {
    const char *why = dlerror();
    if (!why ||
        (strncmp(why, LIBRARY ":", strlen(LIBRARY ":")) == 0 && strstr(why, strerror(ENOENT))))
        return fail(RIGEL_ENOWORKER, "no NVIDIA driver is installed (" LIBRARY ")");
    return fail(RIGEL_EDEVICE, "the NVIDIA driver cannot be loaded: %s", why);
}

rigel_status cuda_api_load(void) {
    static void *library; /* never closed: the driver's threads outlive us */
    if (!library)
        library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return explain_absence();
    const char *missing = find_functions(library);
    CUresult result = cu.cuInit ? cu.cuInit(0) : CUDA_ERROR_STUB_LIBRARY;
    if (result == CUDA_ERROR_STUB_LIBRARY)
        return fail(RIGEL_ENOWORKER, LIBRARY " is the toolkit's stub and not a driver");
    if (!cu.cuDriverGetVersion || cu.cuDriverGetVersion(&cu.version) != CUDA_SUCCESS)
        cu.version = 0;
    if (result == CUDA_ERROR_NO_DEVICE)
        return fail(RIGEL_ENOWORKER, "the driver shows no GPU (see CUDA_VISIBLE_DEVICES)");
    if (cu.version && cu.version < OLDEST_DRIVER)
        return fail(RIGEL_EDEVICE, "the driver supports CUDA %d.%d, and Rigel needs 12.0",
                    cu.version / 1000, cu.version % 1000 / 10);
    if (missing && cu.version)
        return fail(RIGEL_EDEVICE, "the driver (CUDA %d.%d) lacks %s", cu.version / 1000,
                    cu.version % 1000 / 10, missing);
    if (missing)
        return fail(RIGEL_EDEVICE, "the driver lacks %s", missing);
    return cuda_check(result, "start the CUDA driver") ? RIGEL_EDEVICE : RIGEL_OK;
}
