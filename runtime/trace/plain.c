#include "trace/plain.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* Controls, line breaks, changes of direction, and what UTF-8 or XML forbids. */
static bool is_unfit(uint32_t code) {
    return code < ' ' || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069) || (code >= 0xd800 && code <= 0xdfff) ||
           code == 0xfffe || code == 0xffff || code > 0x10ffff;
}

/* The bytes of the first character, or 0 if it cannot be shown. */
static size_t fit_length(const unsigned char *text) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (*text < 0x80)
        return !is_unfit(*text);
    if (*text < 0xc0 || *text > 0xf7)
        return 0;
    size_t length = *text >= 0xf0 ? 4 : *text >= 0xe0 ? 3 : 2;
    uint32_t code = *text & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    return code < least[length] || is_unfit(code) ? 0 : length;
}

struct plain plain_of(const char *text) {
    struct plain plain;
    char *to = plain.chars;
    while (*text && to < plain.chars + sizeof plain.chars - sizeof "\\x00...") {
        size_t length = fit_length((const unsigned char *)text);
        if (length == 0)
            to += snprintf(to, sizeof "\\x00", "\\x%02x", (unsigned char)*text++);
        while (length-- > 0)
            *to++ = *text++;
    }
    memcpy(to, *text ? "..." : "\0\0\0", sizeof "...");
    return plain;
}
