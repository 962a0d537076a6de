/* The code blocks of a Markdown page. docs/contributing.md explains the comments above them. */
#ifndef RIGEL_TESTS_BLOCKS_H
#define RIGEL_TESTS_BLOCKS_H

#include "manual.h"

struct block {
    struct block *next;
    const char *place; /* "docs/api.md:12" */
    const char *language, *text;
    /* From the comments; NULL without one. */
    const char *file, *run, *append, *needs, *varies, *fails, *untested;
    /* The shell commands that test it, or NULL; and what they must print, or NULL for anything. */
    const char *commands, *output;
};

/* Fails on an indented block, and on a comment that is unknown or stands above no block. */
struct block *read_blocks(const char *page);

#endif
