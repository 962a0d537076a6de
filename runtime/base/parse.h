/* Parses the values of settings as people type them. Each parser takes trimmed, lower-case text; on
 * failure it sets a message that says what it expected. There is no shared state. */
#ifndef RIGEL_BASE_PARSE_H
#define RIGEL_BASE_PARSE_H

#include "base/clock.h"

#include <rigel.h>

/* Cuts spaces, tabs and line ends from both sides, in place. */
char *parse_trim(char *text);

/* Cuts the next trimmed item from `*rest`, or returns NULL after the last. */
char *parse_item(char **rest, const char *separators);

/* Splits "key=value" in place. The value is NULL without an equals sign. */
char *parse_option(char **key);

rigel_status parse_count(const char *text, int least, int most, int *count);
rigel_status parse_real(const char *text, double *value);

/* "2g", "2gib", "2 gb", "2048m": all powers of 1024. */
rigel_status parse_bytes(const char *text, size_t *bytes);

/* "10", "2.5s", "100ms", "50us", "5min", "1h". "off" is 0. */
rigel_status parse_duration(const char *text, nanos *duration);

rigel_status parse_switch(const char *text, bool *on);

/* Finds `text` among the NULL-terminated `words`. */
rigel_status parse_word(const char *text, const char *const *words, int *index);

/* The number of single-character edits between two names, without regard to case. */
size_t edit_distance(const char *a, size_t a_length, const char *b);

#endif
