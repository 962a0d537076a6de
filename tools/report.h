/* Writes a tree of facts to stdout, as JSON or as one "path: value" line for each. */
#ifndef RIGEL_TOOLS_REPORT_H
#define RIGEL_TOOLS_REPORT_H

#include <stdbool.h>
#include <stddef.h>

struct report {
    bool json;
    int depth;
    struct {
        const char *key;
        bool is_list;
        int count;
    } levels[4];
};

/* `key` is NULL for the root and for the items of a list. */
void report_open(struct report *report, const char *key, bool is_list);
void report_close(struct report *report);

void report_text(struct report *report, const char *key, const char *text); /* NULL is "none" */
void report_number(struct report *report, const char *key, double number);

#endif
