#include "protobuf.h"

enum {
    VARINT = 0,
    FIXED_64 = 1,
    DELIMITED = 2,
    FIXED_32 = 5
};

static bool take_varint(struct bytes *bytes, uint64_t *value) {
    *value = 0;
    for (unsigned shift = 0; shift < 64 && bytes->count; shift += 7) {
        bytes->count--;
        *value |= (uint64_t)(*bytes->at & 0x7f) << shift;
        if (*bytes->at++ < 0x80)
            return true;
    }
    return false;
}

bool field_take(struct bytes *message, struct field *field) {
    struct bytes rest = *message;
    uint64_t tag, length = 0;
    if (!take_varint(&rest, &tag) || tag >> 3 == 0)
        return false;
    *field = (struct field){.id = tag >> 3};
    unsigned type = tag & 7;
    if (type == FIXED_64 || type == FIXED_32)
        length = type == FIXED_64 ? 8 : 4;
    else if (type > DELIMITED || !take_varint(&rest, type == VARINT ? &field->number : &length))
        return false;
    if (length > rest.count)
        return false;
    if (type != VARINT)
        field->bytes = (struct bytes){rest.at, length};
    *message = (struct bytes){rest.at + length, rest.count - length};
    return true;
}

bool message_is_whole(struct bytes message) {
    for (struct field field; field_take(&message, &field);) {
    }
    return message.count == 0;
}

struct field field_find(struct bytes message, uint64_t id) {
    for (struct field field; field_take(&message, &field);)
        if (field.id == id)
            return field;
    return (struct field){0};
}
