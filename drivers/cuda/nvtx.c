/* NVTX is all in its headers: it loads a profiler's library if the environment names one. */
#include "device/profiler.h"

#if defined(HAVE_CUDA) && __has_include(<nvtx3/nvToolsExt.h>)

#include <nvtx3/nvToolsExt.h>

#include <stdlib.h>

static nvtxDomainHandle_t domain;

bool profiler_open(void) {
    if (!domain)
        domain = nvtxDomainCreateA("Rigel");
    const char *library = getenv("NVTX_INJECTION64_PATH"); /* of one that knows no domains */
    return domain || (library && *library);
}

void profiler_push(const char *name, uint64_t serial) {
    nvtxDomainRangePushEx(domain,
                          &(nvtxEventAttributes_t){.version = NVTX_VERSION,
                                                   .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                                   .payloadType = NVTX_PAYLOAD_TYPE_UNSIGNED_INT64,
                                                   .payload.ullValue = serial,
                                                   .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                                   .message.ascii = name});
}

void profiler_pop(void) {
    nvtxDomainRangePop(domain);
}

#else

bool profiler_open(void) {
    return false;
}

void profiler_push(const char *name, uint64_t serial) {
    (void)name;
    (void)serial;
}

void profiler_pop(void) {
}

#endif
