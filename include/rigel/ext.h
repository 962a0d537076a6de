/* Hooks for tools and front ends. Programs need only rigel.h. */
#ifndef RIGEL_EXT_H
#define RIGEL_EXT_H

#include <rigel.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- The machine and the settings. Between init and shutdown, anywhere. ---------------------- */

typedef struct rigel_machine_info {
    size_t size;
    const char *cpu_model;
    int packages, cores, threads; /* of the whole machine */
    const char *allowed_cpus;     /* the affinity mask, such as "0-3,8" */
    int allowed_cores;
    double cpu_quota;    /* the cgroup's limit in cores; 0 without one */
    int cuda_driver;     /* the newest CUDA that the driver supports, 13000 for 13.0; or 0 */
    int cuda_build;      /* the CUDA that Rigel was built with; or 0 */
    const char *no_cuda; /* why no GPU is in use; NULL if one is */
    const char *hwloc_version;
    const char *compiler;
} rigel_machine_info;

rigel_status rigel_get_machine_sized(rigel_machine_info *info, size_t size);
#define rigel_get_machine(info) rigel_get_machine_sized(info, sizeof(rigel_machine_info))

/* Lists the settings in force in a fixed order; false past the last. `source` is "default",
 * "config" or "environment". */
bool rigel_get_setting(int index, const char **name, const char **value, const char **source);

/* ---- GPU code in files. These need no rigel_init. -------------------------------------------- */

typedef enum rigel_image_kind {
    RIGEL_IMAGE_MACHINE_CODE,
    RIGEL_IMAGE_PTX,
    RIGEL_IMAGE_LTO /* input for the device linker; no GPU runs it */
} rigel_image_kind;

/* One build of one source file's kernels. */
typedef struct rigel_image {
    rigel_image_kind kind;
    int capability;  /* 90 for sm_90 or compute_90 */
    char variant;    /* 'a' for that chip alone, 'f' for its family, or 0 */
    int ptx_version; /* 87 for PTX 8.7 */
    bool compressed;
    size_t bytes;
} rigel_image;

/* The images of one source file, or of one device link. A GPU needs one of them to fit. */
typedef struct rigel_binary {
    const char *member; /* the object within an archive, or NULL */
    bool relocatable;   /* from separate compilation, and not linked yet */
    const rigel_image *images;
    size_t image_count;
} rigel_binary;

/* Calls `visit` for each fat binary with code in an executable, library, archive, object or .fatbin
 * file. A damaged file gives RIGEL_EINVAL. */
rigel_status rigel_inspect(const char *path, void (*visit)(void *arg, const rigel_binary *binary),
                           void *arg);

/* RIGEL_OK if a GPU of that capability can load the binary, or RIGEL_ENOWORKER with the reason as
 * the message. `cuda_driver` is as in rigel_machine_info; 0 accepts any PTX version. */
rigel_status rigel_binary_fits(const rigel_binary *binary, int capability, int cuda_driver);

#ifdef __cplusplus
}
#endif

#endif
