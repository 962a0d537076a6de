/* A right checksum only shows that the file is as its writer left it, and that may have been
 * another program. So nothing that decides how much memory a restore writes is taken on trust. */
#include "catalog.h"

#include "hdf5_calls.h"
#include "reason.h"

#include <stdio.h>
#include <stdlib.h>

static bool read_attribute(hid_t object, const char *name, uint64_t *values, hssize_t count) {
    hid_t attribute = H5Aopen(object, name, H5P_DEFAULT), space = H5Aget_space(attribute);
    bool ok = H5Sget_simple_extent_npoints(space) == count &&
              H5Aread(attribute, H5T_NATIVE_UINT64, values) >= 0;
    hdf5_drop(space);
    hdf5_drop(attribute);
    return ok;
}

/* RIGEL_UNTYPED if it is none of Rigel's types in this machine's byte order. */
static rigel_type type_of(hid_t dataset) {
    hid_t stored = H5Dget_type(dataset);
    rigel_type type = RIGEL_BYTE;
    while (type != RIGEL_UNTYPED && H5Tequal(stored, hdf5_type(type)) <= 0)
        type--;
    hdf5_drop(stored);
    return type;
}

static bool locate(hid_t dataset, struct extent *extent) {
    extent->bytes = H5Dget_storage_size(dataset);
    extent->offset = extent->bytes ? H5Dget_offset(dataset) : 0;
    return dataset >= 0 && extent->offset != HADDR_UNDEF;
}

static rigel_status not_understood(const struct entry *entry) {
    return because(RIGEL_EINVAL, "\"%s\" is not stored as this machine's Rigel stores items",
                   entry->name);
}

static rigel_status read_plain(hid_t dataset, struct entry *entry) {
    uint64_t shape[4];
    rigel_type type = type_of(dataset);
    if (!type || !read_attribute(dataset, SHAPE_ATTRIBUTE, shape, 4))
        return not_understood(entry);
    rigel_status status = entry_make_plain(
        entry,
        (rigel_buffer){.nx = shape[0], .ny = shape[1], .nz = shape[2], .element_size = shape[3]},
        type);
    if (status)
        return status;
    size_t bytes = entry->extents->bytes;
    bool ok = locate(dataset, entry->extents) && entry->extents->bytes == bytes;
    return ok ? RIGEL_OK : not_understood(entry);
}

static bool read_array(hid_t group, struct entry *entry, size_t index) {
    char name[24];
    snprintf(name, sizeof name, "%zu", index);
    hid_t dataset = H5Dopen2(group, name, H5P_DEFAULT);
    struct extent *extent = &entry->extents[index + 1];
    uint64_t array[2] = {0};
    entry->types[index] = type_of(dataset);
    bool ok = entry->types[index] && read_attribute(dataset, ARRAY_ATTRIBUTE, array, 2) &&
              locate(dataset, extent) && extent->bytes <= array[1];
    entry->arrays[index] = (rigel_array){array[0], array[1]};
    hdf5_drop(dataset);
    return ok;
}

static rigel_status read_custom(hid_t group, struct entry *entry) {
    H5G_info_t info;
    struct extent descriptor;
    hid_t dataset = H5Dopen2(group, DESCRIPTOR_DATASET, H5P_DEFAULT);
    bool ok = locate(dataset, &descriptor) && descriptor.bytes && H5Gget_info(group, &info) >= 0;
    hdf5_drop(dataset);
    if (!ok)
        return not_understood(entry);
    rigel_status status = entry_make_custom(entry, descriptor.bytes, info.nlinks - 1);
    if (status)
        return status;
    entry->extents->offset = descriptor.offset;
    for (size_t i = 0; ok && i < entry->layout.array_count; i++)
        ok = read_array(group, entry, i);
    return ok ? RIGEL_OK : not_understood(entry);
}

/* Returns a rigel_status, since HDF5 stops at a positive result and hands it on. */
static herr_t read_entry(hid_t root, const char *name, const H5L_info_t *link, void *arg) {
    struct entries *entries = arg;
    struct entry *entry = &entries->at[entries->count++];
    if (!(entry->name = strdup(name)))
        return because_of_memory();
    hid_t object = link->type == H5L_TYPE_HARD ? H5Oopen(root, name, H5P_DEFAULT) : -1;
    rigel_status status =
        H5Iget_type(object) == H5I_GROUP ? read_custom(object, entry) : read_plain(object, entry);
    hdf5_drop(object);
    return (herr_t)status;
}

static rigel_status read_entries(hid_t root, struct entries *entries) {
    H5G_info_t info;
    if (H5Gget_info(root, &info) < 0)
        return because(RIGEL_EINVAL, "HDF5 cannot open it");
    if (!(entries->at = calloc(info.nlinks + 1, sizeof *entries->at)))
        return because_of_memory();
    herr_t result = H5Literate(root, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, read_entry, entries);
    return result < 0 ? because(RIGEL_EINVAL, "HDF5 cannot list it") : (rigel_status)result;
}

rigel_status catalog_read(int file, struct entries *entries) {
    *entries = (struct entries){0};
    rigel_status status = hdf5_enter();
    if (status)
        return status;
    hid_t root = hdf5_open(file);
    status = read_entries(root, entries);
    hdf5_drop(root);
    hdf5_leave();
    if (!status)
        entries_sort(entries);
    return status;
}
