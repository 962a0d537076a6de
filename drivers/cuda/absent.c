/* Takes the CUDA driver's place in a build without the toolkit. */
#include "drivers.h"

#include "base/log.h"
#include "base/settings.h"
#include "base/status.h"

static const char reason[] = "this Rigel was built without CUDA";

rigel_status cuda_open(void) {
    if (settings.cuda_count != 0 && settings.cuda_device_count > 0)
        return fail(RIGEL_EINVAL, "RIGEL_CUDA_DEVICES names a GPU, but %s", reason);
    if (settings.cuda_count > 0)
        log_line(LOG_WARNING, "RIGEL_NCUDA asks for %d GPU%s, but %s", settings.cuda_count,
                 plural((size_t)settings.cuda_count), reason);
    return RIGEL_OK;
}

void cuda_describe(rigel_machine_info *info) {
    info->no_cuda = reason;
}
