/* The copies that a program's any_to_any makes. */
#include "data/managed.h"

int starpu_interface_copy3d(uintptr_t from, size_t from_offset, unsigned from_node, uintptr_t to,
                            size_t to_offset, unsigned to_node, size_t row_bytes, size_t rows,
                            size_t from_pitch, size_t to_pitch, size_t planes,
                            size_t from_plane_pitch, size_t to_plane_pitch, void *async_data) {
    (void)async_data;
    if (!row_bytes || !rows || !planes)
        return 0;
    /* A pitch of 0 is Rigel's default, and one that leads nowhere may be anything. */
    rigel_buffer source = {
        (void *)(from + from_offset),      row_bytes, rows, planes, rows > 1 ? from_pitch : 0,
        planes > 1 ? from_plane_pitch : 0, 1};
    rigel_buffer target = {
        (void *)(to + to_offset),        row_bytes, rows, planes, rows > 1 ? to_pitch : 0,
        planes > 1 ? to_plane_pitch : 0, 1};
    rigel_status status = rigel_copy(&target, device_of(to_node), &source, device_of(from_node));
    /* Copy methods take any other result for "under way", and lose it. */
    if (status)
        note_copy_failure();
    return result_of(status);
}

int starpu_interface_copy4d(uintptr_t from, size_t from_offset, unsigned from_node, uintptr_t to,
                            size_t to_offset, unsigned to_node, size_t row_bytes, size_t rows,
                            size_t from_pitch, size_t to_pitch, size_t planes,
                            size_t from_plane_pitch, size_t to_plane_pitch, size_t boxes,
                            size_t from_box_pitch, size_t to_box_pitch, void *async_data) {
    int error = 0;
    for (size_t i = 0; !error && i < boxes; i++)
        error = starpu_interface_copy3d(from, from_offset + i * from_box_pitch, from_node, to,
                                        to_offset + i * to_box_pitch, to_node, row_bytes, rows,
                                        from_pitch, to_pitch, planes, from_plane_pitch,
                                        to_plane_pitch, async_data);
    return error;
}

int starpu_interface_copy2d(uintptr_t from, size_t from_offset, unsigned from_node, uintptr_t to,
                            size_t to_offset, unsigned to_node, size_t row_bytes, size_t rows,
                            size_t from_pitch, size_t to_pitch, void *async_data) {
    return starpu_interface_copy3d(from, from_offset, from_node, to, to_offset, to_node, row_bytes,
                                   rows, from_pitch, to_pitch, 1, 0, 0, async_data);
}

int starpu_interface_copy(uintptr_t from, size_t from_offset, unsigned from_node, uintptr_t to,
                          size_t to_offset, unsigned to_node, size_t bytes, void *async_data) {
    return starpu_interface_copy2d(from, from_offset, from_node, to, to_offset, to_node, bytes, 1,
                                   0, 0, async_data);
}

void starpu_interface_data_copy(unsigned from_node, unsigned to_node, size_t bytes) {
    (void)from_node, (void)to_node, (void)bytes;
}

void starpu_interface_start_driver_copy_async(unsigned from_node, unsigned to_node, double *start) {
    (void)from_node, (void)to_node;
    *start = starpu_timing_now();
}

void starpu_interface_end_driver_copy_async(unsigned from_node, unsigned to_node, double start) {
    (void)from_node, (void)to_node, (void)start;
}
