/* What the tests of the README, docs/ and man/ share. */
#ifndef RIGEL_TESTS_MANUAL_H
#define RIGEL_TESTS_MANUAL_H

#include "support/shell.h"

/* Every test starts with this. It changes to the top of the source tree, and sets $SOURCE to that
 * and $BUILT to the build tree. */
void enter_source_tree(void);

/* Prints the complaint, which may be long, and fails the test. */
_Noreturn void complain(const char *pattern, ...) __attribute__((format(printf, 1, 2)));

/* These three give text that is never freed. */
char *text_of(const char *pattern, ...) __attribute__((format(printf, 1, 2)));
char *contents_of(const char *path);
char *output_of(const char *command); /* which must succeed */

/* Takes the first line off `*rest`; NULL after the last. */
char *next_line(char **rest);

/* The README and the pages of docs/, one on each line. */
char *list_pages(void);

/* The lines under a heading of a Markdown page, up to the next heading of that level or a higher
 * one, as a shell command that prints them. */
char *section(const char *page, const char *heading);

/* Fails unless both shell commands print the same lines, in any order, and at least one. */
void must_list_the_same(const char *one, const char *other);

#endif
