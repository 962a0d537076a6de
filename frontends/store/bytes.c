#include "bytes.h"

#include "reason.h"

#include <unistd.h>

rigel_status bytes_read(int file, uint64_t offset, void *bytes, size_t count) {
    for (size_t done = 0; done < count;) {
        ssize_t got = pread(file, (char *)bytes + done, count - done, (off_t)(offset + done));
        if (got == 0)
            return because(RIGEL_EINVAL, "it was truncated while it was being read");
        if (got < 0 && errno != EINTR)
            return because_of_errno();
        done += got < 0 ? 0 : (size_t)got;
    }
    return RIGEL_OK;
}

rigel_status bytes_write(int file, uint64_t offset, const void *bytes, size_t count) {
    for (size_t done = 0; done < count;) {
        ssize_t put =
            pwrite(file, (const char *)bytes + done, count - done, (off_t)(offset + done));
        if (put == 0)
            return because(RIGEL_ESYSTEM, "the file system takes no more bytes");
        if (put < 0 && errno != EINTR)
            return because_of_errno();
        done += put < 0 ? 0 : (size_t)put;
    }
    return RIGEL_OK;
}

bool bytes_are_dense(const rigel_buffer *buffer) {
    return (buffer->ny == 1 || buffer->ldy == buffer->nx) &&
           (buffer->nz == 1 || buffer->ldz == buffer->nx * buffer->ny);
}

/* Gives the address of a position, and shortens `count` to what follows there without a gap. */
static char *locate(const rigel_buffer *buffer, size_t position, size_t *count) {
    if (bytes_are_dense(buffer))
        return (char *)buffer->ptr + position;
    size_t width = buffer->nx * buffer->element_size;
    size_t row = position / width, x = position % width;
    *count = MIN(*count, width - x);
    size_t first = row % buffer->ny * buffer->ldy + row / buffer->ny * buffer->ldz;
    return (char *)buffer->ptr + first * buffer->element_size + x;
}

void bytes_gather(const rigel_buffer *buffer, size_t start, char *to, size_t count) {
    for (size_t done = 0, length; done < count; done += length) {
        length = count - done;
        const char *from = locate(buffer, start + done, &length);
        memcpy(to + done, from, length);
    }
}

void bytes_scatter(const rigel_buffer *buffer, size_t start, const char *from, size_t count) {
    for (size_t done = 0, length; done < count; done += length) {
        length = count - done;
        char *to = locate(buffer, start + done, &length);
        memcpy(to, from + done, length);
    }
}

void *bytes_of_array(const void *descriptor, rigel_array array) {
    void *pointer;
    memcpy(&pointer, (const char *)descriptor + array.offset, sizeof pointer);
    return pointer;
}
