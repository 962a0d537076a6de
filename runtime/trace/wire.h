/* Encodes the part of Perfetto's protocol buffers that traces use. Each function writes at `at`,
 * where the caller has made room, and returns the position after what it wrote. The encoding lets a
 * number take more bytes than it needs, which spares branches and copying. */
#ifndef RIGEL_TRACE_WIRE_H
#define RIGEL_TRACE_WIRE_H

#include "base/compiler.h"

#include <endian.h>
#include <stdint.h>
#include <string.h>

/* Field numbers, by message. */
enum {
    TRACE_PACKET = 1,

    PACKET_TIMESTAMP = 8,
    PACKET_SEQUENCE = 10,
    PACKET_EVENT = 11,
    PACKET_INTERNED = 12,
    PACKET_FLAGS = 13,
    PACKET_DEFAULTS = 59,
    PACKET_TRACK = 60,

    DEFAULTS_EVENT = 11,

    TRACK_UUID = 1,
    TRACK_NAME = 2,
    TRACK_PROCESS = 3,
    TRACK_PARENT = 5,
    TRACK_CHILD_ORDERING = 11,
    TRACK_RANK = 12,

    PROCESS_PID = 1,
    PROCESS_NAME = 6,
    PROCESS_LABEL = 8,

    EVENT_CATEGORY = 3,
    EVENT_ANNOTATION = 4,
    EVENT_TYPE = 9,
    EVENT_NAME = 10,
    EVENT_TRACK = 11,
    EVENT_SITE = 34,
    EVENT_FLOW = 47,

    ANNOTATION_NAME = 1,
    ANNOTATION_NUMBER = 3,
    ANNOTATION_TEXT = 6,
    ANNOTATION_STRING_ID = 17,

    INTERNED_CATEGORY = 1,
    INTERNED_EVENT_NAME = 2,
    INTERNED_ANNOTATION_NAME = 3,
    INTERNED_SITE = 4,
    INTERNED_STRING = 29,

    ENTRY_ID = 1,
    ENTRY_TEXT = 2,
    ENTRY_LINE = 4
};

/* Values of PACKET_FLAGS and TRACK_CHILD_ORDERING. */
enum {
    FLAG_STATE_CLEARED = 1,
    FLAG_NEEDS_STATE = 2,
    ORDERING_EXPLICIT = 3
};

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_FIXED = 1,
    WIRE_BYTES = 2
};

enum {
    WIRE_TIME_BYTES = 9
};

static ALWAYS_INLINE char *wire_varint(char *at, uint64_t value) {
    if (unlikely(value >= 0x80))
        for (; value >= 0x80; value >>= 7)
            *at++ = (char)(value | 0x80);
    *at = (char)value;
    return at + 1;
}

/* Does not use wire_varint, so that a constant tag compiles to one store. */
static ALWAYS_INLINE char *wire_tag(char *at, unsigned field, enum wire_type type) {
    unsigned tag = field << 3 | type;
    *at++ = (char)(tag < 0x80 ? tag : tag | 0x80);
    if (tag >= 0x80)
        *at++ = (char)(tag >> 7);
    return at;
}

static ALWAYS_INLINE char *wire_number(char *at, unsigned field, uint64_t value) {
    return wire_varint(wire_tag(at, field, WIRE_VARINT), value);
}

static ALWAYS_INLINE char *wire_fixed(char *at, unsigned field, uint64_t value) {
    at = wire_tag(at, field, WIRE_FIXED);
    value = htole64(value);
    memcpy(at, &value, sizeof value);
    return at + sizeof value;
}

static inline char *wire_text(char *at, unsigned field, const char *text) {
    size_t length = strlen(text);
    return mempcpy(wire_varint(wire_tag(at, field, WIRE_BYTES), length), text, length);
}

/* Writes a varint of exactly WIRE_TIME_BYTES, so a time can be filled in after the rest of its
 * packet. The shifts spread the low 56 bits over eight bytes, seven bits to each. */
static ALWAYS_INLINE void wire_time(char *at, uint64_t value) {
    uint64_t low = (value & 0xfffffffU) | (value << 4 & 0x0fffffff00000000U);
    low = (low & 0x00003fff00003fffU) | (low << 2 & 0x3fff00003fff0000U);
    low = (low & 0x007f007f007f007fU) | (low << 1 & 0x7f007f007f007f00U);
    low = htole64(low | 0x8080808080808080U);
    memcpy(at, &low, sizeof low);
    at[sizeof low] = (char)(value >> 56 & 0x7f);
}

/* These two bracket a nested message of under 16 KiB. wire_open leaves two bytes for its length and
 * returns its start, and wire_close fills the length in. */
static ALWAYS_INLINE char *wire_open(char *at, unsigned field) {
    return wire_tag(at, field, WIRE_BYTES) + 2;
}

static ALWAYS_INLINE char *wire_close(char *start, char *end) {
    start[-2] = (char)((end - start) | 0x80);
    start[-1] = (char)((end - start) >> 7);
    return end;
}

/* Like wire_open and wire_close, for a message of under 128 bytes. */
static ALWAYS_INLINE char *wire_open_short(char *at, unsigned field) {
    return wire_tag(at, field, WIRE_BYTES) + 1;
}

static ALWAYS_INLINE char *wire_close_short(char *start, char *end) {
    start[-1] = (char)(end - start);
    return end;
}

#endif
