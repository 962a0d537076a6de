/* A mock of one of NVIDIA's profilers, through NVTX_INJECTION64_PATH: prints Rigel's ranges. */
#include <stdio.h>

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>

#include <string.h>

static char rigels, others;

static nvtxDomainHandle_t create(const char *name) {
    return (nvtxDomainHandle_t)(strcmp(name, "Rigel") == 0 ? &rigels : &others);
}

static int push(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *range) {
    if ((char *)domain == &rigels)
        fprintf(stderr, "push %s #%llu\n", range->message.ascii,
                (unsigned long long)range->payload.ullValue);
    return 0;
}

static int pop(nvtxDomainHandle_t domain) {
    if ((char *)domain == &rigels)
        fputs("pop\n", stderr);
    return 0;
}

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
    const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);
    NvtxFunctionTable table;
    unsigned size;
    if (!callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &table, &size))
        return 0;
    *table[NVTX_CBID_CORE2_DomainCreateA] = (NvtxFunctionPointer)create;
    *table[NVTX_CBID_CORE2_DomainRangePushEx] = (NvtxFunctionPointer)push;
    *table[NVTX_CBID_CORE2_DomainRangePop] = (NvtxFunctionPointer)pop;
    return 1;
}
#endif
