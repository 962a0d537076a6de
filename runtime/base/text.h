/* Builds the text of messages. The buffers are fixed and belong to the caller, so reporting an
 * error cannot itself fail, and needs no lock. */
#ifndef RIGEL_BASE_TEXT_H
#define RIGEL_BASE_TEXT_H

#include "base/clock.h"
#include "base/compiler.h"

#include <stdarg.h>

enum {
    TEXT_CAPACITY = 4096
};

/* A zeroed text is empty. What does not fit is cut, and the text then ends in "...". */
struct text {
    size_t length;
    char chars[TEXT_CAPACITY];
};

/* A place in the user's program. */
struct site {
    const char *file;
    int line;
};

struct text text_of(const char *format, ...) PRINTF(1);
void text_clear(struct text *text);
void text_add(struct text *text, const char *format, ...) PRINTF(2);
void text_add_list(struct text *text, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

/* Short pieces for use as printf arguments: text_add(t, "took %s", duration_of(d).chars). */
struct phrase {
    char chars[160];
};

struct phrase phrase_of(const char *format, ...) PRINTF(1);
struct phrase quoted(const char *name);  /* a user's text, escaped as by plain_of */
struct phrase site_of(struct site site); /* "main.c:42" */
struct phrase bytes_of(size_t bytes);    /* "1.5 GiB" */
struct phrase duration_of(nanos duration);

struct plain {
    char chars[1024];
};

/* A user's text, made fit for a file that other programs show: valid UTF-8 on one line. Any other
 * byte, and those of characters that steer a display, is spelled as \xNN. What does not fit is cut,
 * and the text then ends in "...". */
struct plain plain_of(const char *text);

static inline const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}

#endif
