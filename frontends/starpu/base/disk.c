/* Disk nodes, as Rigel's spilling. Any thread may register one. */
#include "base/layer.h"

#include <sys/stat.h>

struct starpu_disk_ops {
    char unused;
};

struct starpu_disk_ops starpu_disk_stdio_ops, starpu_disk_unistd_ops,
    starpu_disk_unistd_o_direct_ops;

int starpu_disk_swap_node = -1;

int starpu_disk_register(struct starpu_disk_ops *ops, void *folder, starpu_ssize_t size) {
    int error = check_up(UNSITED);
    if (error)
        return error;
    if (!ops || !folder)
        return refuse(UNSITED, EINVAL, "the operations or the folder is NULL");
    if (size >= 0 && size < STARPU_DISK_SIZE_MIN)
        return refuse(UNSITED, EINVAL, "a disk of %zd bytes is below STARPU_DISK_SIZE_MIN", size);
    /* StarPU makes the folder too. If that fails, the next call says why. */
    mkdir(folder, 0700);
    if (CALL_NAMED(__func__, false,
                   rigel_set_spill_dir(folder, size < 0 ? UINT64_MAX : (uint64_t)size))) {
        warn((call_site){.call = "a disk"}, "%s", rigel_error_message());
        return -ENOENT;
    }
    layer.has_disk = true;
    return disk_node();
}
