#include "taskfile/records.h"

#include "base/status.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAGIC "Rigel task file"

enum {
    FORMAT = 1,
    WORD = sizeof(uint64_t)
};

struct header {
    char magic[sizeof MAGIC];
    uint64_t format;
    uint64_t length;   /* of the whole file */
    uint64_t checksum; /* of all that follows the header */
};

static size_t padding_of(size_t size) {
    return -size % WORD;
}

static uint64_t add_word(uint64_t checksum, uint64_t word) {
    checksum = (checksum ^ word) * 0x9e3779b97f4a7c15U + 1;
    return checksum ^ checksum >> 32;
}

uint64_t checksum_add(uint64_t checksum, const void *bytes, size_t size) {
    uint64_t word;
    size_t done = 0;
    for (; size - done >= WORD; done += WORD) {
        memcpy(&word, (const char *)bytes + done, WORD);
        checksum = add_word(checksum, word);
    }
    if (done == size)
        return checksum;
    word = 0;
    memcpy(&word, (const char *)bytes + done, size - done);
    return add_word(checksum, word);
}

/* ---- Writing --------------------------------------------------------------------------------- */

void record_writer_open(struct record_writer *writer, int folder, const char *name) {
    /* An older file is replaced and not overwritten, since another process may have it mapped. */
    const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    int descriptor = openat(folder, name, flags, 0666);
    if (descriptor < 0 && errno == EEXIST && unlinkat(folder, name, 0) == 0)
        descriptor = openat(folder, name, flags, 0666);
    *writer = (struct record_writer){.descriptor = descriptor,
                                     .error = descriptor < 0 ? errno : 0,
                                     .written = sizeof(struct header)};
}

static void write_at(struct record_writer *writer, uint64_t offset, const void *bytes,
                     size_t size) {
    for (size_t done = 0; !writer->error && done < size;) {
        ssize_t step = pwrite(writer->descriptor, (const char *)bytes + done, size - done,
                              (off_t)(offset + done));
        if (step > 0)
            done += (size_t)step;
        else if (step == 0 || errno != EINTR)
            writer->error = step ? errno : ENOSPC;
    }
}

static void flush(struct record_writer *writer) {
    write_at(writer, writer->written, writer->buffer, writer->buffered);
    writer->written += writer->buffered;
    writer->buffered = 0;
}

static void append(struct record_writer *writer, const void *bytes, size_t size) {
    if (size > sizeof writer->buffer - writer->buffered)
        flush(writer);
    if (size > sizeof writer->buffer) {
        write_at(writer, writer->written, bytes, size);
        writer->written += size;
    } else if (size > 0) {
        memcpy(writer->buffer + writer->buffered, bytes, size);
        writer->buffered += size;
    }
}

void record_write(struct record_writer *writer, const void *bytes, size_t size) {
    const uint64_t size_word = size, zero = 0;
    if (writer->error)
        return;
    writer->checksum = checksum_add(add_word(writer->checksum, size_word), bytes, size);
    append(writer, &size_word, WORD);
    append(writer, bytes, size);
    append(writer, &zero, padding_of(size));
}

void record_write_text(struct record_writer *writer, const char *text) {
    record_write(writer, text ? text : "", text ? strlen(text) + 1 : 1);
}

int record_writer_close(struct record_writer *writer) {
    flush(writer);
    struct header header = {MAGIC, FORMAT, writer->written, writer->checksum};
    write_at(writer, 0, &header, sizeof header);
    if (writer->descriptor >= 0 && close(writer->descriptor) != 0 && !writer->error)
        writer->error = errno;
    return writer->error;
}

/* ---- Reading --------------------------------------------------------------------------------- */

static rigel_status map(struct record_reader *reader, int descriptor) {
    struct stat facts;
    if (fstat(descriptor, &facts) != 0)
        return fail(RIGEL_ESYSTEM, "cannot read it: %s", strerror(errno));
    if (!S_ISREG(facts.st_mode))
        return fail(RIGEL_EINVAL, "it is no regular file");
    if ((size_t)facts.st_size < sizeof(struct header))
        return fail(RIGEL_EINVAL, "it is truncated, or no task file");
    void *bytes = mmap(NULL, (size_t)facts.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (bytes == MAP_FAILED)
        return fail(RIGEL_ESYSTEM, "cannot read it: %s", strerror(errno));
    *reader = (struct record_reader){bytes, (size_t)facts.st_size, sizeof(struct header), false};
    return RIGEL_OK;
}

static rigel_status check(const struct record_reader *reader) {
    struct header header;
    memcpy(&header, reader->bytes, sizeof header);
    if (memcmp(header.magic, MAGIC, sizeof MAGIC) != 0)
        return fail(RIGEL_EINVAL, "it is no task file, or its run ended while it was written");
    if (header.format != FORMAT)
        return fail(RIGEL_EINVAL, "it has format %" PRIu64 ", and this Rigel reads format %d",
                    header.format, FORMAT);
    if (header.length > reader->length)
        return fail(RIGEL_EINVAL, "it is truncated: it has %zu of its %" PRIu64 " bytes",
                    reader->length, header.length);
    if (header.length < reader->length || header.length % WORD != 0 ||
        header.checksum !=
            checksum_add(0, reader->bytes + sizeof header, reader->length - sizeof header))
        return fail(RIGEL_EINVAL, "it has been altered: its length or checksum is wrong");
    return RIGEL_OK;
}

rigel_status record_reader_open(struct record_reader *reader, const char *path) {
    *reader = (struct record_reader){0};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a pipe would block */
    if (descriptor < 0)
        return fail(RIGEL_ESYSTEM, "cannot read it: %s", strerror(errno));
    rigel_status status = map(reader, descriptor);
    close(descriptor);
    return status ? status : check(reader);
}

void record_reader_close(struct record_reader *reader) {
    if (reader->bytes)
        munmap((void *)reader->bytes, reader->length);
    reader->bytes = NULL;
}

rigel_value record_read(struct record_reader *reader) {
    size_t left = reader->length - reader->position;
    uint64_t size = 0;
    if (left >= WORD)
        memcpy(&size, reader->bytes + reader->position, WORD);
    if (left < WORD || size > left - WORD)
        reader->is_malformed = true;
    if (reader->is_malformed)
        return (rigel_value){0};
    rigel_value record = {reader->bytes + reader->position + WORD, size};
    reader->position += WORD + size + padding_of(size);
    return record;
}

const void *record_read_array(struct record_reader *reader, uint64_t count, size_t element_size) {
    rigel_value record = record_read(reader);
    if (record.size % element_size != 0 || record.size / element_size != count)
        reader->is_malformed = true;
    return reader->is_malformed ? NULL : record.ptr;
}

const char *record_read_text(struct record_reader *reader) {
    rigel_value record = record_read(reader);
    if (record.size == 0 || ((const char *)record.ptr)[record.size - 1] != '\0')
        reader->is_malformed = true;
    return reader->is_malformed ? "" : record.ptr;
}
