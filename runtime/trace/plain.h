/* A user's text, made fit for a file that other programs show. */
#ifndef RIGEL_TRACE_PLAIN_H
#define RIGEL_TRACE_PLAIN_H

struct plain {
    char chars[1024];
};

/* Valid UTF-8 on one line. Any other byte, and those of characters that steer a display, is spelled
 * as \xNN. What does not fit is cut, and the text then ends in "...". */
struct plain plain_of(const char *text);

#endif
