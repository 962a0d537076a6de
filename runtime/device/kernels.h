/* What can be learnt about a CUDA body: whether it fits a device, and why a launch was refused. The
 * functions run on the caller's thread. They reach CUDA only through the pointers
 * in `rigel_cuda_body`, which lead to the CUDA runtime that the body is linked with. */
#ifndef RIGEL_DEVICE_KERNELS_H
#define RIGEL_DEVICE_KERNELS_H

#include "device/driver.h"

/* A CUDA body of Rigel's own, which calls no CUDA runtime and so has no last error. If all its
 * work goes through driver.reduce, `finder` is kernels_find_none, which only marks it as described.
 * Otherwise it is NULL. */
int kernels_no_error(void);
const char *kernels_no_text(int error);
int kernels_find_none(const void *kernel, void **function);
#define BODY_WITHOUT_RUNTIME(function, finder)                                               \
    {                                                                                        \
        .size = sizeof(rigel_cuda_body), .body = (function), .take_error = kernels_no_error, \
        .error_text = kernels_no_text, .find_kernel = (finder)                               \
    }

/* Whether the body leaves its launches to the driver, and never uses its stream. */
static inline bool kernels_are_described(const rigel_cuda_body *cuda) {
    return cuda->find_kernel != NULL;
}

/* Judges by the fat binary alone: RIGEL_ENOWORKER, with the reason, if it surely does not fit. */
rigel_status kernels_fit_by_binary(const rigel_cuda_body *cuda, int capability, int cuda_driver);

/* Asks the body's CUDA runtime about each kernel on the current device. Its answer is final, where
 * the fat binary only allows a prediction. */
rigel_status kernels_fit_by_driver(const rigel_cuda_body *cuda, int capability, int cuda_driver);

/* Calls the body between two readings of its runtime's last error, on the current device.
 * RIGEL_ELAUNCH, with the kernels' limits as the message, if it left or returned such an error, or
 * if a launch that it described was refused. */
rigel_status kernels_launch(struct device *device, const struct launch *launch);

/* Hands the driver a launch from the body that kernels_launch is calling on this thread. After one
 * has failed, so do the body's later ones. */
rigel_status kernels_describe(const rigel_launch_description *launch);

/* A body's result of 1 or 9 may be its own code, or the CUDA error of a refused launch that it
 * passed on. For those two, sets a message that gives both readings, and returns true. */
bool kernels_explain_result(const rigel_cuda_body *cuda, int result);

/* Judges a body that lists no kernels by all the fat binaries of the executable or library that
 * holds `address`: RIGEL_ENOWORKER if it has some and none fits. `*all_fit` is set if it has some
 * and each fits. */
rigel_status kernels_fit_by_holder(const void *address, int capability, int cuda_driver,
                                   bool *all_fit);

/* Whether a launch's CUDA error means that the kernel can never run on that device.
 * kernels_explain_probation sets the message to the reason. */
bool kernels_error_is_misfit(int error);
void kernels_explain_probation(const rigel_cuda_body *cuda, int error, int capability,
                               int cuda_driver);

#endif
