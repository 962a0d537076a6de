#include "report.h"

#include <stdio.h>

/* Bytes outside ASCII are escaped one by one, so the output is valid whatever their encoding. */
static void print_string(const char *text, bool json) {
    if (json)
        putchar('"');
    for (; *text; text++) {
        unsigned char byte = (unsigned char)*text;
        if (byte < ' ' || (json && byte >= 0x7f))
            printf("\\u%04x", byte);
        else if (json && (byte == '"' || byte == '\\'))
            printf("\\%c", byte);
        else
            putchar(byte);
    }
    if (json)
        putchar('"');
}

static void begin_json_member(struct report *report, const char *key) {
    if (report->depth == 0)
        return;
    printf("%s\n%*s", report->levels[report->depth - 1].count > 1 ? "," : "", 2 * report->depth,
           "");
    if (key)
        printf("\"%s\": ", key);
}

static void begin_member(struct report *report, const char *key, bool is_leaf) {
    if (report->depth > 0)
        report->levels[report->depth - 1].count++;
    if (report->json) {
        begin_json_member(report, key);
        return;
    }
    for (int i = 1; is_leaf && i < report->depth; i++) {
        if (report->levels[i - 1].is_list)
            printf("%d.", report->levels[i - 1].count - 1);
        else
            printf("%s.", report->levels[i].key);
    }
    if (is_leaf)
        printf("%s: ", key);
}

void report_open(struct report *report, const char *key, bool is_list) {
    begin_member(report, key, false);
    if (report->json)
        putchar(is_list ? '[' : '{');
    report->levels[report->depth].key = key;
    report->levels[report->depth].is_list = is_list;
    report->levels[report->depth++].count = 0;
}

void report_close(struct report *report) {
    report->depth--;
    if (!report->json)
        return;
    if (report->levels[report->depth].count)
        printf("\n%*s", 2 * report->depth, "");
    printf("%c%s", report->levels[report->depth].is_list ? ']' : '}', report->depth ? "" : "\n");
}

void report_text(struct report *report, const char *key, const char *text) {
    begin_member(report, key, true);
    if (text)
        print_string(text, report->json);
    else
        fputs(report->json ? "null" : "none", stdout);
    if (!report->json)
        putchar('\n');
}

void report_number(struct report *report, const char *key, double number) {
    begin_member(report, key, true);
    printf("%.15g%s", number, report->json ? "" : "\n");
}
