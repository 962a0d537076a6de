#include "device/kernels.h"

#include "base/status.h"
#include "device/device.h"
#include "fatbin/objects.h"

#include <string.h>

/* Values of cudaError_t, which never change. */
enum {
    CUDA_INVALID_VALUE = 1,
    CUDA_INVALID_CONFIGURATION = 9,
    CUDA_INSUFFICIENT_DRIVER = 35,
    CUDA_INVALID_FUNCTION = 98,
    CUDA_NO_KERNEL_IMAGE = 209,
    CUDA_UNSUPPORTED_PTX = 222,
    CUDA_NOT_READY = 600,
    CUDA_OUT_OF_RESOURCES = 701
};

/* The name of kernel `index`, as the program spelled it in its list. Commas inside <> or () do not
 * separate names. */
static struct phrase kernel_name(const rigel_cuda_body *cuda, size_t index) {
    const char *start = cuda->kernel_names ? cuda->kernel_names : "";
    const char *end = start;
    for (int depth = 0; *end; end++) {
        depth += (strchr("<(", *end) != NULL) - (strchr(">)", *end) != NULL);
        if (*end != ',' || depth > 0)
            continue;
        if (index-- == 0)
            break;
        start = end + 1 + strspn(end + 1, " ");
    }
    return phrase_of("%.*s", (int)(end - start), start);
}

int kernels_no_error(void) {
    return 0;
}

const char *kernels_no_text(int error) {
    (void)error;
    return "";
}

int kernels_find_none(const void *kernel, void **function) {
    (void)kernel;
    *function = NULL;
    return CUDA_INVALID_FUNCTION;
}

struct survey {
    int capability, cuda_driver;
    size_t binaries, fitting;
};

static void count_fitting(void *arg, const rigel_binary *binary) {
    struct survey *survey = arg;
    survey->binaries++;
    survey->fitting += fatbin_fits(binary->images, binary->image_count, survey->capability,
                                   survey->cuda_driver) == RIGEL_OK;
}

rigel_status kernels_fit_by_holder(const void *address, int capability, int cuda_driver,
                                   bool *all_fit) {
    struct survey survey = {.capability = capability, .cuda_driver = cuda_driver};
    bool has_kernels = !objects_scan_holder(address, count_fitting, &survey) && survey.binaries;
    *all_fit = has_kernels && survey.fitting == survey.binaries;
    return has_kernels && !survey.fitting
               ? fail(RIGEL_ENOWORKER, "its program or library is %s", status_message())
               : RIGEL_OK;
}

rigel_status kernels_fit_by_binary(const rigel_cuda_body *cuda, int capability, int cuda_driver) {
    if (cuda->kernel_count == 0)
        return RIGEL_OK;
    struct fatbin fatbin;
    if (cuda->binary && !fatbin_read_loaded(cuda->binary, &fatbin) && fatbin.has_code)
        return fatbin_fits(fatbin.images, fatbin.image_count, capability, cuda_driver);

    /* The body's own source file has no GPU code, so its kernels are in some other file of the same
     * executable or library. */
    struct survey survey = {.capability = capability, .cuda_driver = cuda_driver};
    if (objects_scan_holder(cuda->kernels[0], count_fitting, &survey))
        return RIGEL_OK;
    return survey.binaries && !survey.fitting ? RIGEL_ENOWORKER : RIGEL_OK;
}

bool kernels_error_is_misfit(int error) {
    return error == CUDA_NO_KERNEL_IMAGE || error == CUDA_UNSUPPORTED_PTX ||
           error == CUDA_INVALID_FUNCTION || error == CUDA_INSUFFICIENT_DRIVER;
}

static rigel_status explain_misfit(const rigel_cuda_body *cuda, const char *kernel, int error,
                                   int capability, int cuda_driver) {
    struct phrase driver = phrase_of("the driver (CUDA %d.%d) is too old", cuda_driver / 1000,
                                     cuda_driver % 1000 / 10);
    if (error == CUDA_UNSUPPORTED_PTX)
        return fail(RIGEL_ENOWORKER, "%s for the PTX of %s; update it, or %s", driver.chars, kernel,
                    nvcc_advice(capability).chars);
    if (error == CUDA_INSUFFICIENT_DRIVER)
        return fail(RIGEL_ENOWORKER,
                    "%s for the CUDA runtime that %s is linked with; update it, or "
                    "build with an older toolkit",
                    driver.chars, kernel);
    if (error != CUDA_NO_KERNEL_IMAGE)
        return fail(RIGEL_ENOWORKER, "%s cannot be loaded: %s", kernel, cuda->error_text(error));
    if (kernels_fit_by_binary(cuda, capability, 0))
        return fail(RIGEL_ENOWORKER, "%s is %s", kernel, status_message());
    return fail(RIGEL_ENOWORKER, "%s has no code for this device; %s", kernel,
                nvcc_advice(capability).chars);
}

void kernels_explain_probation(const rigel_cuda_body *cuda, int error, int capability,
                               int cuda_driver) {
    explain_misfit(cuda, "a kernel that it launches",
                   error == CUDA_INVALID_FUNCTION ? CUDA_NO_KERNEL_IMAGE : error, capability,
                   cuda_driver);
}

rigel_status kernels_fit_by_driver(const rigel_cuda_body *cuda, int capability, int cuda_driver) {
    for (size_t i = 0; i < cuda->kernel_count; i++) {
        rigel_kernel_limits limits;
        int error = cuda->query_kernel(cuda->kernels[i], &limits);
        if (error)
            return explain_misfit(cuda, phrase_of("kernel %s", kernel_name(cuda, i).chars).chars,
                                  error, capability, cuda_driver);
    }
    return RIGEL_OK;
}

static rigel_status explain_refusal(const rigel_cuda_body *cuda, int error) {
    fail(RIGEL_ELAUNCH, "CUDA error %d, %s", error, cuda->error_text(error));
    bool about_shape = error == CUDA_INVALID_VALUE || error == CUDA_INVALID_CONFIGURATION ||
                       error == CUDA_OUT_OF_RESOURCES;
    for (size_t i = 0; about_shape && i < cuda->kernel_count; i++) {
        rigel_kernel_limits limits;
        if (cuda->query_kernel(cuda->kernels[i], &limits) == 0)
            fail(RIGEL_ELAUNCH,
                 "%s\n  kernel %s uses %d registers a thread and %d bytes of shared memory; its "
                 "largest block is %d threads, with up to %d bytes of dynamic shared memory",
                 status_message(), kernel_name(cuda, i).chars, limits.registers,
                 limits.static_shared_bytes, limits.largest_block, limits.dynamic_shared_limit);
    }
    if (about_shape && cuda->kernel_count)
        fail(RIGEL_ELAUNCH, "%s\n  rigel_cuda_shape(kernel, items) gives a shape that fits",
             status_message());
    if (error == CUDA_NO_KERNEL_IMAGE && !cuda->host_function)
        fail(RIGEL_ELAUNCH,
             "%s\n  list every kernel of the body in RIGEL_CUDA_%sBODY, and Rigel "
             "will keep it off this device",
             status_message(), kernels_are_described(cuda) ? "DESCRIBED_" : "");
    return RIGEL_ELAUNCH;
}

/* The described body that this thread is in. */
struct describing {
    struct device *device;
    const rigel_cuda_body *cuda;
    rigel_status status; /* of its first launch that failed */
    struct text why;     /* set only with that */
};

static _Thread_local struct describing *describing;

rigel_status kernels_describe(const rigel_launch_description *launch) {
    struct describing *body = describing;
    if (!body)
        return fail(
            RIGEL_ESTATE,
            "rigel_launch is only for a body of RIGEL_CUDA_DESCRIBED_BODY, while Rigel calls it");
    if (body->status)
        return fail(body->status, "%s", body->why.chars);
    int error = 0;
    body->status = body->device->driver->describe(body->device, body->cuda, launch, &error);
    if (likely(!body->status))
        return RIGEL_OK;
    if (error)
        explain_refusal(body->cuda, error);
    body->why = text_of("%s", status_message());
    return body->status;
}

rigel_status kernels_launch(struct device *device, const struct launch *launch) {
    const rigel_cuda_body *cuda = launch->cuda;
    struct describing body, *outer = describing;
    body.device = device;
    body.cuda = cuda;
    body.status = RIGEL_OK;
    describing = kernels_are_described(cuda) ? &body : NULL;
    cuda->take_error(); /* whatever is there is not this body's doing */
    int result = launch->call(launch->context);
    int error = cuda->take_error();
    describing = outer;
    if (unlikely(body.status))
        return fail(body.status, "%s", body.why.chars);
    if (launch->cuda_error)
        *launch->cuda_error = error && error != CUDA_NOT_READY ? error : result;
    if (error && error != CUDA_NOT_READY)
        return explain_refusal(cuda, error);
    /* `return cudaGetLastError();` is a common last line, and no body would choose these two
     * numbers as codes of its own. */
    if (result == CUDA_OUT_OF_RESOURCES || result == CUDA_NO_KERNEL_IMAGE)
        return explain_refusal(cuda, result);
    return RIGEL_OK;
}

bool kernels_explain_result(const rigel_cuda_body *cuda, int result) {
    if (!cuda->kernel_count ||
        (result != CUDA_INVALID_VALUE && result != CUDA_INVALID_CONFIGURATION))
        return false;
    explain_refusal(cuda, result);
    fail(RIGEL_ETASK, "its body returned %d; if that came from CUDA, it is %s", result,
         status_message());
    return true;
}
