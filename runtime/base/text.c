#include "base/text.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

void text_clear(struct text *text) {
    text->length = 0;
    text->chars[0] = '\0';
}

void text_add_list(struct text *text, const char *format, va_list arguments) {
    size_t room = TEXT_CAPACITY - text->length;
    int wanted = vsnprintf(text->chars + text->length, room, format, arguments);
    if (wanted < 0)
        return;
    if ((size_t)wanted < room) {
        text->length += (size_t)wanted;
    } else {
        text->length = TEXT_CAPACITY - 1;
        memcpy(text->chars + TEXT_CAPACITY - sizeof "...", "...", sizeof "...");
    }
}

void text_add(struct text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_add_list(text, format, arguments);
    va_end(arguments);
}

struct text text_of(const char *format, ...) {
    struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&text, format, arguments);
    va_end(arguments);
    return text;
}

struct phrase phrase_of(const char *format, ...) {
    struct phrase phrase;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(phrase.chars, sizeof phrase.chars, format, arguments);
    va_end(arguments);
    return phrase;
}

/* Whether a code point must be escaped: controls, line breaks, changes of direction, and what UTF-8
 * or XML forbids. */
static bool is_unfit(uint32_t code) {
    return code < ' ' || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069) || (code >= 0xd800 && code <= 0xdfff) ||
           code == 0xfffe || code == 0xffff || code > 0x10ffff;
}

/* The length in bytes of the first UTF-8 character, or 0 if that is malformed or must be
 * escaped. */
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

/* Writes what plain_of describes into `room` bytes, and returns its end. */
static char *escape(char *to, size_t room, const char *text) {
    for (const char *end = to + room - sizeof "\\x00..."; *text && to < end;) {
        size_t length = fit_length((const unsigned char *)text);
        if (length == 0)
            to += snprintf(to, sizeof "\\x00", "\\x%02x", (unsigned char)*text++);
        while (length-- > 0)
            *to++ = *text++;
    }
    return stpcpy(to, *text ? "..." : "");
}

struct plain plain_of(const char *text) {
    struct plain plain;
    escape(plain.chars, sizeof plain.chars, text);
    return plain;
}

struct phrase quoted(const char *name) {
    struct phrase phrase = {"\""};
    memcpy(escape(phrase.chars + 1, sizeof phrase.chars - 2, name), "\"", 2);
    return phrase;
}

struct phrase site_of(struct site site) {
    if (!site.file)
        return phrase_of("an unknown line");
    const char *slash = strrchr(site.file, '/');
    return phrase_of("%s:%d", slash ? slash + 1 : site.file, site.line);
}

struct phrase bytes_of(size_t bytes) {
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    if (bytes < 1024)
        return phrase_of("%zu byte%s", bytes, plural(bytes));
    double value = (double)bytes / 1024;
    size_t unit = 0;
    for (; value >= 1024; unit++)
        value /= 1024;
    return phrase_of("%.4g %s", value, units[unit]);
}

struct phrase duration_of(nanos duration) {
    double value = (double)duration;
    if (duration < MICROSECOND)
        return phrase_of("%.0f ns", value);
    if (value < 999.5e3)
        return phrase_of("%.3g us", value / 1e3);
    if (value < 999.5e6)
        return phrase_of("%.3g ms", value / 1e6);
    return phrase_of(value < 999.5e9 ? "%.3g s" : "%.0f s", value / 1e9);
}
