#include "skeleton.h"

#include "hdf5_calls.h"
#include "header.h"
#include "reason.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* More than HDF5 adds to the file for one dataset, apart from its contents. */
#define METADATA_MARGIN ((uint64_t)64 << 10)

static bool add_attribute(hid_t object, const char *name, const uint64_t *values, hsize_t count) {
    hid_t space = count > 1 ? H5Screate_simple(1, &count, NULL) : H5Screate(H5S_SCALAR);
    hid_t attribute = H5Acreate2(object, name, H5T_STD_U64LE, space, H5P_DEFAULT, H5P_DEFAULT);
    bool ok = H5Awrite(attribute, H5T_NATIVE_UINT64, values) >= 0;
    hdf5_drop(attribute);
    hdf5_drop(space);
    return ok;
}

/* `ulimit -f` holds for the file in memory too, so we fail before HDF5 would. */
static rigel_status check_size_limit(hid_t file, size_t more) {
    struct rlimit limit;
    hsize_t length = 0;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return RIGEL_OK;
    if (file >= 0)
        H5Fget_filesize(file, &length);
    if (length + more + METADATA_MARGIN <= limit.rlim_cur)
        return RIGEL_OK;
    return because(RIGEL_ESYSTEM, "%s for `ulimit -f`", strerror(EFBIG));
}

static rigel_status start(struct skeleton *skeleton) {
    if ((skeleton->memory = memfd_create("rigel-checkpoint", MFD_CLOEXEC)) < 0)
        return because_of_errno();
    skeleton->is_started = true;
    skeleton->file = hdf5_create(skeleton->memory);
    if (!add_attribute(skeleton->file, FORMAT_ATTRIBUTE, &(uint64_t){FORMAT_VERSION}, 1))
        return because(RIGEL_ESYSTEM, "HDF5 cannot start a file in /proc/self/fd");
    return RIGEL_OK;
}

/* Makes a dataset whose bytes are consecutive and are left unwritten. Negative after a failure. */
static hid_t add_dataset(hid_t parent, const char *name, rigel_type type, const hsize_t *lengths,
                         int rank, struct extent *extent) {
    hid_t space = H5Screate_simple(rank, lengths, NULL), creation = H5Pcreate(H5P_DATASET_CREATE);
    hid_t dataset = -1;
    if (H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY) >= 0 &&
        H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER) >= 0 &&
        H5Pset_obj_track_times(creation, false) >= 0)
        dataset =
            H5Dcreate2(parent, name, hdf5_type(type), space, H5P_DEFAULT, creation, H5P_DEFAULT);
    hdf5_drop(creation);
    hdf5_drop(space);
    if (extent->bytes > 0 && (extent->offset = H5Dget_offset(dataset)) == HADDR_UNDEF) {
        hdf5_drop(dataset);
        return -1;
    }
    return dataset;
}

/* The axes are z, y, x and the values within an element, without those that plainly are unused. */
static bool add_plain(hid_t file, struct entry *entry) {
    const rigel_buffer *shape = &entry->shape;
    hsize_t lengths[] = {shape->nz, shape->ny, shape->nx,
                         shape->element_size / width_of_type(entry->type)};
    int first = shape->nz != 1 ? 0 : shape->ny != 1 ? 1 : 2, end = lengths[3] != 1 ? 4 : 3;
    hid_t dataset =
        add_dataset(file, entry->name, entry->type, lengths + first, end - first, entry->extents);
    bool ok = add_attribute(dataset, SHAPE_ATTRIBUTE,
                            (uint64_t[]){shape->nx, shape->ny, shape->nz, shape->element_size}, 4);
    hdf5_drop(dataset);
    return ok;
}

static bool add_custom(hid_t file, struct entry *entry) {
    hid_t group = H5Gcreate2(file, entry->name, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    hid_t descriptor = add_dataset(group, DESCRIPTOR_DATASET, RIGEL_BYTE,
                                   &(hsize_t){entry->extents->bytes}, 1, entry->extents);
    bool ok = descriptor >= 0;
    hdf5_drop(descriptor);
    for (size_t i = 0; ok && i < entry->layout.array_count; i++) {
        char name[24];
        snprintf(name, sizeof name, "%zu", i);
        struct extent *extent = &entry->extents[i + 1];
        hsize_t length = extent->bytes / width_of_type(entry->types[i]);
        hid_t array = add_dataset(group, name, entry->types[i], &length, 1, extent);
        ok = add_attribute(array, ARRAY_ATTRIBUTE,
                           (uint64_t[]){entry->arrays[i].offset, entry->arrays[i].capacity}, 2);
        hdf5_drop(array);
    }
    hdf5_drop(group);
    return ok;
}

rigel_status skeleton_place(struct skeleton *skeleton, struct entry *entry) {
    size_t bytes = 0;
    for (size_t i = 0; i < entry->extent_count; i++)
        bytes += entry->extents[i].bytes;
    rigel_status status = hdf5_enter();
    if (status)
        return status;
    status = check_size_limit(skeleton->is_started ? skeleton->file : -1, bytes);
    if (!status && !skeleton->is_started)
        status = start(skeleton);
    if (!status && !(entry_is_custom(entry) ? add_custom : add_plain)(skeleton->file, entry))
        status = because(RIGEL_ESYSTEM, "HDF5 cannot make a dataset for \"%s\"", entry->name);
    hdf5_leave();
    return status;
}

static bool close_file(struct skeleton *skeleton) {
    if (skeleton->file < 0 || hdf5_enter() != RIGEL_OK)
        return false;
    bool ok = H5Fclose(skeleton->file) >= 0;
    hdf5_leave();
    skeleton->file = -1;
    return ok;
}

rigel_status skeleton_finish(struct skeleton *skeleton, uint64_t *length) {
    struct stat facts;
    if (!close_file(skeleton))
        return because(RIGEL_ESYSTEM, "HDF5 cannot complete the file");
    if (fstat(skeleton->memory, &facts) != 0)
        return because_of_errno();
    *length = (uint64_t)facts.st_size;
    return RIGEL_OK;
}

void skeleton_free(struct skeleton *skeleton) {
    if (!skeleton->is_started)
        return;
    close_file(skeleton);
    close(skeleton->memory);
    skeleton->is_started = false;
}
