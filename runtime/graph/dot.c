#include "graph/dot.h"

#include "data/history.h"
#include "graph/graph.h"
#include "trace/buffer.h"
#include "trace/plain.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    LONGEST_LABEL = 400 /* bytes of a name; escaping may make five of each */
};

static struct output output = {.setting = "RIGEL_GRAPH", .ending = "}\n"};
static struct trace_buffer buffer; /* graph lock */

rigel_status dot_open(void) {
    static const char opening[] = "digraph rigel {\n"
                                  "node [shape=box, style=rounded, fontname=Helvetica];\n"
                                  "edge [fontname=Helvetica, fontsize=10];\n";
    if (!settings.graph)
        return RIGEL_OK;
    rigel_status status = output_open(&output, settings.graph);
    if (!status)
        status = output_begin(&output, opening, strlen(opening));
    return status ? status : trace_buffer_open(&buffer, &output);
}

void dot_close(void) {
    output_close(&output);
}

/* Graphviz reads backslashes and HTML entities even between quotes. */
static char *put_text(char *at, const char *text) {
    struct plain plain = plain_of(text);
    for (size_t i = 0; plain.chars[i]; i++) {
        char letter = plain.chars[i];
        if (i >= LONGEST_LABEL && (letter & 0xc0) != 0x80)
            return stpcpy(at, "...");
        if (letter == '"' || letter == '\\')
            *at++ = '\\';
        *at++ = letter;
        if (letter == '&')
            at = stpcpy(at, "amp;");
    }
    return at;
}

static const char *name_of(const struct task *node) {
    if (node->kind == TASK_BODY)
        return codelet_name(node->codelet);
    bool is_last = node->kind == TASK_HOLD && node->operands[0].handle->order.closing;
    return task_kind_name(is_last ? TASK_UNREGISTER : node->kind);
}

static void add_node(const struct task *node, uint64_t serial) {
    char *at = trace_buffer_reserve(&buffer);
    at += sprintf(at, "n%" PRIu64 " [label=\"", serial);
    at = put_text(at, name_of(node));
    if (node->kind == TASK_EVENT && node->arg)
        at = put_text(stpcpy(at, " "), node->arg);
    at += sprintf(at, "\\n#%" PRIu64 ", ", serial);
    at = put_text(at, site_of(task_site(node)).chars);
    trace_buffer_commit(&buffer,
                        stpcpy(at, node->kind == TASK_BODY ? "\"];\n" : "\", style=dashed];\n"));
}

/* `handle` is NULL for an event's edge. */
static void add_edge(const char *from, uint64_t to, const struct handle *handle) {
    char *at = trace_buffer_reserve(&buffer);
    at += sprintf(at, "%s -> n%" PRIu64, from, to);
    if (handle && handle->name)
        at = stpcpy(put_text(stpcpy(at, " [label=\""), handle->name), "\"]");
    trace_buffer_commit(&buffer, stpcpy(at, handle ? ";\n" : " [style=dashed];\n"));
}

static struct phrase node_id(uint64_t serial) {
    return phrase_of("n%" PRIu64, serial);
}

/* Readers beyond those that a handle can remember meet in a point, which the next writer follows.
 */
static struct phrase junction_id(const struct history *history) {
    return phrase_of("j%" PRIu64 "_%" PRIu32, history->drawn_readers[0], history->generation);
}

static void join(const struct history *history, uint64_t reader) {
    char *at = trace_buffer_reserve(&buffer);
    trace_buffer_commit(&buffer, at + sprintf(at, "n%" PRIu64 " -> %s [arrowhead=none];\n", reader,
                                              junction_id(history).chars));
}

static void add_reader(struct history *history, uint64_t serial) {
    uint64_t place = history->drawn_reader_count++;
    if (place < DRAWN_READERS) {
        history->drawn_readers[place] = serial;
        return;
    }
    if (place == DRAWN_READERS) {
        char *at = trace_buffer_reserve(&buffer);
        trace_buffer_commit(&buffer,
                            at + sprintf(at, "%s [shape=point];\n", junction_id(history).chars));
        for (size_t i = 0; i < DRAWN_READERS; i++)
            join(history, history->drawn_readers[i]);
    }
    join(history, serial);
}

static void add_access(const struct operand *operand, uint64_t serial) {
    struct history *history = handle_history(operand->handle);
    uint64_t readers = operand->rank == RANK_EXCLUSIVE ? history->drawn_reader_count : 0;
    if (readers == 0 && history->drawn_writer)
        add_edge(node_id(history->drawn_writer).chars, serial, operand->handle);
    if (readers > DRAWN_READERS)
        add_edge(junction_id(history).chars, serial, operand->handle);
    for (size_t i = 0; readers <= DRAWN_READERS && i < readers; i++)
        add_edge(node_id(history->drawn_readers[i]).chars, serial, operand->handle);
    if (operand->rank == RANK_EXCLUSIVE) {
        history->drawn_writer = serial;
        history->drawn_reader_count = 0;
    } else {
        add_reader(history, serial);
    }
}

void dot_add(const struct task *node) {
    uint64_t serial = load_relaxed(&node->serial);
    add_node(node, serial);
    for (size_t i = 0; i < node->operand_count; i++)
        if (node->operands[i].rank != RANK_NONE)
            add_access(&node->operands[i], serial);
    for (size_t i = 0; i < node->extra.after_count; i++)
        if (node->extra.after[i].serial)
            add_edge(node_id(node->extra.after[i].serial).chars, serial, NULL);
    if (node->extra.signals)
        add_edge(node_id(serial).chars, load_relaxed(&node->extra.signals->serial), NULL);
    /* A node may take many bytes. Without credit the very next call pauses, in entry_await_credit.
     */
    if (trace_buffers_are_behind())
        graph.credit = 0;
}
