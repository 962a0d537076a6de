/* The entry point of described launches. It runs on the device thread, inside a body. */
#include "base/sized.h"
#include "base/status.h"
#include "device/kernels.h"

int rigel_describe_launch(const rigel_launch_description *given) {
    rigel_launch_description launch;
    rigel_status status =
        given ? sized_read(&launch, sizeof launch, given, given->size, "rigel_launch_description")
              : fail(RIGEL_EINVAL, "the launch is NULL");
    if (!status)
        status = kernels_describe(&launch);
    return status ? rigel_fail(status_message()) : 0;
}
