/* Takes protocol buffers apart, whatever their bytes. */
#ifndef RIGEL_TOOLS_PROTOBUF_H
#define RIGEL_TOOLS_PROTOBUF_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A message or a text. `at` is NULL for one that is absent. */
struct bytes {
    const unsigned char *at;
    size_t count;
};

struct field {
    uint64_t id;
    uint64_t number;
    struct bytes bytes;
};

/* Takes the first field off the message. False at its end, and at damage, which leaves a rest. */
bool field_take(struct bytes *message, struct field *field);

bool message_is_whole(struct bytes message);

/* The first field with that id; zeroed if there is none. */
struct field field_find(struct bytes message, uint64_t id);

#endif
