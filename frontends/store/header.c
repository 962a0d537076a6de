#include "header.h"

#include "bytes.h"
#include "reason.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

#define FIRST_LINE "Rigel checkpoint\n"

uint32_t checksum_add(uint32_t crc, const void *bytes, size_t count) {
    return (uint32_t)crc32_z(crc, bytes, count);
}

uint32_t checksum_join(uint32_t crc, uint32_t next_crc, size_t count) {
    return (uint32_t)crc32_combine(crc, next_crc, (z_off_t)count);
}

static void spell_header(char text[HEADER_BYTES], uint64_t length, uint32_t crc) {
    memset(text, 0, HEADER_BYTES);
    snprintf(text, HEADER_BYTES, FIRST_LINE "format %d\nbytes %" PRIu64 "\ncrc32 %08" PRIx32 "\n",
             FORMAT_VERSION, length, crc);
}

rigel_status header_write(int file, uint64_t length, uint32_t crc) {
    char text[HEADER_BYTES];
    spell_header(text, length, crc);
    return bytes_write(file, 0, text, sizeof text);
}

/* The number that follows `label` in the text, or 0. */
static uint64_t number_after(const char *text, const char *label, int base) {
    const char *found = strstr(text, label);
    return found ? strtoull(found + strlen(label), NULL, base) : 0;
}

static rigel_status verify_contents(int file, uint64_t length, uint32_t wanted) {
    char *chunk = malloc(CHUNK_BYTES);
    rigel_status status = chunk ? RIGEL_OK : because_of_memory();
    uint32_t crc = 0;
    for (uint64_t offset = HEADER_BYTES; !status && offset < length; offset += CHUNK_BYTES) {
        size_t count = MIN(CHUNK_BYTES, length - offset);
        if (!(status = bytes_read(file, offset, chunk, count)))
            crc = checksum_add(crc, chunk, count);
    }
    free(chunk);
    if (!status && crc != wanted)
        return because(RIGEL_EINVAL, "it is damaged or has been altered: its checksum is wrong");
    return status;
}

rigel_status header_verify(int file, uint64_t length) {
    char text[HEADER_BYTES + 1] = "", proper[HEADER_BYTES];
    rigel_status status = bytes_read(file, 0, text, MIN(length, HEADER_BYTES));
    if (status)
        return status;
    if (memcmp(text, FIRST_LINE, MIN(length, strlen(FIRST_LINE))) != 0)
        return because(RIGEL_EINVAL, "it is not a Rigel checkpoint, or its start has been altered");
    if (length < HEADER_BYTES)
        return because(RIGEL_EINVAL, "it is truncated: it has only %" PRIu64 " bytes", length);
    uint64_t version = number_after(text, "\nformat ", 10);
    if (version > FORMAT_VERSION)
        return because(RIGEL_EINVAL, "it has format %" PRIu64 ", and Rigel %s reads format %d",
                       version, rigel_version(), FORMAT_VERSION);

    /* The checksum cannot cover the header, so every byte of that must be as we would write it. */
    uint64_t written = number_after(text, "\nbytes ", 10);
    uint32_t crc = (uint32_t)number_after(text, "\ncrc32 ", 16);
    spell_header(proper, written, crc);
    if (memcmp(text, proper, HEADER_BYTES) != 0)
        return because(RIGEL_EINVAL, "its header is damaged or has been altered");
    if (length != written)
        return because(RIGEL_EINVAL, "it %s: it has %" PRIu64 " bytes, and was saved with %" PRIu64,
                       length < written ? "is truncated" : "has been altered", length, written);
    return verify_contents(file, length, crc);
}
