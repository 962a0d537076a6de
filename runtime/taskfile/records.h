/* The container of a task file: a header with a format, a length and a checksum, and then records
 * of any size. contents.h says what the records hold, and docs/alone.md describes both.
 *
 * A writer or a reader belongs to one thread. Its first error sticks, so that its user need only
 * check at the end. The header is written last, so a file that has one is complete. */
#ifndef RIGEL_TASKFILE_RECORDS_H
#define RIGEL_TASKFILE_RECORDS_H

#include <rigel.h>

/* Adds bytes to a checksum, which starts as 0. They are padded with zeros to a multiple of 8. */
uint64_t checksum_add(uint64_t checksum, const void *bytes, size_t size);

struct record_writer {
    int descriptor;
    int error;        /* an errno, or 0 */
    uint64_t written; /* where the buffer's bytes go in the file */
    uint64_t checksum;
    size_t buffered;
    char buffer[8192]; /* small records wait here, which saves system calls */
};

/* Starts a new file of that name, in the folder with that descriptor. */
void record_writer_open(struct record_writer *writer, int folder, const char *name);
void record_write(struct record_writer *writer, const void *bytes, size_t size);
void record_write_text(struct record_writer *writer, const char *text); /* NULL is "" */
/* Finishes and closes the file. Returns 0 or an errno. */
int record_writer_close(struct record_writer *writer);

struct record_reader {
    const char *bytes; /* the whole file, mapped; NULL if none is open */
    size_t length, position;
    bool is_malformed; /* some record was missing, or of the wrong size */
};

/* Maps the file, and checks its format, length and checksum. The message does not name it. */
rigel_status record_reader_open(struct record_reader *reader, const char *path);
void record_reader_close(struct record_reader *reader);

/* These give the next record, which is aligned to 8 bytes and lasts until the reader is closed. If
 * the file is malformed, they give an empty value, NULL and "". */
rigel_value record_read(struct record_reader *reader);
const void *record_read_array(struct record_reader *reader, uint64_t count, size_t element_size);
const char *record_read_text(struct record_reader *reader);

#endif
