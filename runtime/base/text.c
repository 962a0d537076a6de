#include "base/text.h"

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

struct phrase phrase_of(const char *format, ...) {
    struct phrase phrase;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(phrase.chars, sizeof phrase.chars, format, arguments);
    va_end(arguments);
    return phrase;
}

struct phrase quoted(const char *name) {
    struct phrase phrase = {"\""};
    size_t length = 1;
    for (; *name && length < sizeof phrase.chars - sizeof "\\x00...\""; name++) {
        unsigned char byte = (unsigned char)*name;
        if (byte < ' ' || byte == 0x7f)
            length += (size_t)snprintf(phrase.chars + length, sizeof "\\x00", "\\x%02x", byte);
        else
            phrase.chars[length++] = *name;
    }
    snprintf(phrase.chars + length, sizeof phrase.chars - length, "%s\"", *name ? "..." : "");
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
