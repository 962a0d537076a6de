#include "graph/dot.h"

#include "graph/frame.h"
#include "trace/buffer.h"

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
    trace_buffer_commit(&buffer, stpcpy(at, node->kind == TASK_BODY && !node->extra.is_implicit
                                                ? "\"];\n"
                                                : "\", style=dashed];\n"));
}

/* Readers beyond those that a handle can remember meet in a point, which the next writer follows.
 * Its id is that of its first reader with this bit added. */
#define JUNCTION (1ULL << 63)

/* Where edges lead, and for which handle; that is NULL for an event's edge. */
struct target {
    uint64_t id;
    const struct handle *handle;
};

static struct phrase name_in_file(uint64_t id, const struct handle *handle) {
    if (handle && (id & JUNCTION))
        return phrase_of("j%llu_%" PRIu32, id - JUNCTION, handle->generation);
    return phrase_of("n%" PRIu64, id);
}

static void add_edge(void *arg, uint64_t from) {
    const struct target *to = arg;
    const struct handle *handle = to->handle;
    char *at = trace_buffer_reserve(&buffer);
    at += sprintf(at, "%s -> %s", name_in_file(from, handle).chars,
                  name_in_file(to->id, handle).chars);
    if (to->id & JUNCTION)
        at = stpcpy(at, " [arrowhead=none]");
    else if (handle && handle->name)
        at = stpcpy(put_text(stpcpy(at, " [label=\""), handle->name), "\"]");
    trace_buffer_commit(&buffer, stpcpy(at, handle ? ";\n" : " [style=dashed];\n"));
}

static void join_readers(struct last_uses *uses, const struct handle *handle) {
    struct target junction = {uses->readers[0] | JUNCTION, handle};
    if (uses->readers[0] != junction.id) {
        char *at = trace_buffer_reserve(&buffer);
        trace_buffer_commit(&buffer, at + sprintf(at, "%s [shape=point];\n",
                                                  name_in_file(junction.id, handle).chars));
    }
    for (size_t i = uses->readers[0] == junction.id; i < uses->reader_count; i++)
        add_edge(&junction, uses->readers[i]);
    uses->readers[0] = junction.id;
    uses->reader_count = 1;
}

static void add_access(const struct operand *operand, uint64_t serial) {
    struct history *history = handle_history(operand->handle);
    struct last_uses *uses = &history->drawn;
    uses->readers = history->drawn_readers;
    last_uses_add(uses, serial, operand->rank == RANK_EXCLUSIVE, add_edge,
                  &(struct target){serial, operand->handle});
    if (uses->reader_count > DRAWN_READERS || (uses->reader_count && (uses->readers[0] & JUNCTION)))
        join_readers(uses, operand->handle);
}

void dot_add(const struct task *node) {
    assert_held(&graph.lock);
    uint64_t serial = load_relaxed(&node->serial);
    add_node(node, serial);
    for (size_t i = 0; i < node->operand_count; i++)
        if (node->operands[i].rank != RANK_NONE)
            add_access(&node->operands[i], serial);
    for (size_t i = 0; i < node->extra.after_count; i++)
        if (node->extra.after[i].serial)
            add_edge(&(struct target){serial, NULL}, node->extra.after[i].serial);
    if (node->is_child && !node->extra.is_implicit) {
        char *at = trace_buffer_reserve(&buffer);
        trace_buffer_commit(&buffer,
                            at + sprintf(at, "n%" PRIu64 " -> n%" PRIu64 " [style=dotted];\n",
                                         node->parent->serial, serial));
    }
    if (node->extra.signals)
        add_edge(&(struct target){load_relaxed(&node->extra.signals->serial), NULL}, serial);
    /* A node may take many bytes, so submit must not outrun the flusher. Without credit the very
     * next call pauses, in entry_await_credit. */
    if (trace_buffers_are_behind())
        graph.credit = 0;
}
