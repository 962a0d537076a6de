#include "inside.h"

#include "base/status.h"
#include "device/device.h"
#include "device/kernels.h"

bool has_faulted(int device) {
    return devices.at[device]->driver->check(devices.at[device], false) != RIGEL_OK;
}

struct direct {
    const rigel_cuda_body *cuda;
    const rigel_call *call;
};

static int call_body(void *context) {
    const struct direct *direct = context;
    return direct->cuda->body(direct->call);
}

rigel_status launch_directly(const rigel_cuda_body *cuda, const rigel_call *call) {
    rigel_status status = kernels_launch(
        NULL,
        &(struct launch){.cuda = cuda, .call = call_body, .context = &(struct direct){cuda, call}});
    status_show(status_message());
    return status;
}
