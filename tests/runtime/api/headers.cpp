// The public headers compile as C++, and the macros work there.
#include <rigel.h>
#include <rigel/ext.h>

static int triple(const rigel_call *call) {
    *static_cast<int *>(call->data[0].ptr) *= *static_cast<const int *>(call->arg);
    return 0;
}

extern "C" rigel_status triple_in_cplusplus(int *value) {
    rigel_codelet codelet = {};
    codelet.cpu = triple;
    rigel_handle handle;
    int factor = 3;
    rigel_status status = rigel_register_variable(&handle, "value", value, sizeof *value);
    if (!status)
        status = rigel_submit(&codelet, .data = {RIGEL_RW(handle)}, .arg = RIGEL_VALUE(factor));
    return status ? status : rigel_unregister(handle);
}
