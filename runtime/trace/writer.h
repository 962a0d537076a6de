/* A trace writer encodes trace events as Perfetto packets, straight into its buffer. It has no
 * lock: each CPU worker has its own, and all other threads share one through trace_take_writer.
 * With RIGEL_STATS but no trace, a writer has no buffer and only tells the time. */
#ifndef RIGEL_TRACE_WRITER_H
#define RIGEL_TRACE_WRITER_H

#include "base/text.h"
#include "trace/buffer.h"
#include "trace/ticks.h"
#include "trace/wire.h"

/* Strings are interned: each writer writes a string once, and then refers to it by an id. These ids
 * are defined from the start. */
enum fixed_string {
    NO_STRING,

    CATEGORY_TASK,
    CATEGORY_LAUNCH,
    CATEGORY_COPY,
    CATEGORY_WAIT,
    CATEGORY_HOLD,
    CATEGORY_RUNTIME,
    CATEGORY_OCCUPIED,

    NAME_ARROW,
    NAME_WAIT_CHILDREN,
    NAME_MANY_CHILDREN,

    KEY_SERIAL,
    KEY_OUTCOME,
    KEY_CAUSE,
    KEY_BYTES,
    KEY_PLACE,
    KEY_MORE_HANDLES,
    KEY_MORE_ARROWS,
    KEY_PARENT,

    OUTCOME_OK,
    OUTCOME_FAILED,
    OUTCOME_SKIPPED,
    OUTCOME_RETRIED,

    FIXED_STRINGS
};

enum {
    INTERNED_BITS = 13, /* log2 of the size of a writer's cache of interned strings */
    MOST_ANNOTATIONS = 40,
    MOST_ARROWS = 256
};

/* Identifies a string by something cheaper to compare than its text, such as a codelet's
 * address. */
struct string_key {
    uint64_t identity;
    uint32_t kind; /* INTERNED_*, and a variant above it */
};

static inline struct string_key string_key(unsigned field, uint64_t identity, uint32_t variant) {
    return (struct string_key){identity, variant << 8 | field};
}

struct interned_string {
    uint64_t identity;
    uint32_t kind, string_id;
};

/* Bytes that many packets start with, or consist of. */
struct packet_template {
    char bytes[32];
    size_t length;
};

struct trace_writer {
    LINE_ALIGNED struct trace_buffer buffer; /* without blocks if there is no trace */
    struct stopwatch watch;
    nanos last_time;
    /* Perfetto's id for this writer's packets, and the scope of its string ids. */
    uint32_t sequence;
    uint32_t lane; /* its worker's lane, which packets need not name; 0 if it is shared */
    uint32_t last_string_id;
    struct packet_template head;      /* the start of any event's packet */
    struct packet_template ok_end;    /* the packet of writer_end_ok */
    struct interned_string *interned; /* a cache: a string that drops out is written again */
};

enum trace_event_type {
    SLICE_BEGIN = 1,
    SLICE_END,
    INSTANT
};

struct annotation {
    uint32_t name;
    uint32_t string_id; /* the value; if 0, `number` is the value */
    uint64_t number;
};

/* The begin or the end of a slice, or an instant. */
struct trace_event {
    enum trace_event_type type;
    uint32_t lane;
    uint32_t category, name, site; /* string ids, or 0 */
    uint32_t annotation_count, arrow_count;
    nanos not_before;  /* writer_put gives it a later time than this */
    const char *cause; /* the message of a failure, or NULL */
    struct annotation annotations[MOST_ANNOTATIONS];
    /* Ids: an arrow leads here from the last slice with the same id. */
    uint64_t arrows[MOST_ARROWS];
};

extern uint64_t trace_salt; /* drawn for each run */

/* Keeps the numbers of lanes and arrows apart when the traces of several runs are put together. */
static inline uint64_t trace_unique(uint64_t number) {
    return trace_salt + number;
}

/* `output` is NULL without a trace. */
rigel_status writer_open(struct trace_writer *writer, struct output *output, uint32_t sequence,
                         uint32_t lane);

static inline bool writer_writes(const struct trace_writer *writer) {
    return writer->buffer.current != NULL;
}

/* The first of the two entries of the cache in which a string may be. */
static inline struct interned_string *writer_place_for(const struct trace_writer *writer,
                                                       struct string_key key) {
    uint64_t hash = (key.identity + ((uint64_t)key.kind << 20)) * 0x9e3779b97f4a7c15U;
    return &writer->interned[hash >> (64 - INTERNED_BITS) & ~1U];
}

/* The next four functions need a writer for which writer_writes is true. */

/* The string's id, or 0 if it has to be interned first. */
static ALWAYS_INLINE uint32_t writer_look_up(const struct trace_writer *writer,
                                             struct string_key key) {
    const struct interned_string *known = writer_place_for(writer, key);
    if (likely(known->identity == key.identity && known->kind == key.kind))
        return known->string_id;
    return known[1].identity == key.identity && known[1].kind == key.kind ? known[1].string_id : 0;
}

/* Writes the string to the trace, and returns its new id. `line` is only for INTERNED_SITE. */
uint32_t writer_intern(struct trace_writer *writer, struct string_key key, const char *text,
                       int line);

/* Looks up or interns a string that has no cheaper key than a hash of its text. */
uint32_t writer_intern_text(struct trace_writer *writer, unsigned field, const char *text);

static ALWAYS_INLINE uint32_t writer_site(struct trace_writer *writer, struct site site) {
    struct string_key key = string_key(INTERNED_SITE, (uintptr_t)site.file, (uint32_t)site.line);
    uint32_t string_id = writer_look_up(writer, key);
    return likely(string_id) || !site.file ? string_id
                                           : writer_intern(writer, key, site.file, site.line);
}

/* The arrays are left as they are: clearing them would cost more than the task. */
static inline void trace_event_init(struct trace_event *event, enum trace_event_type type,
                                    uint32_t lane) {
    event->type = type;
    event->lane = lane;
    event->category = event->name = event->site = event->annotation_count = event->arrow_count = 0;
    event->not_before = 0;
    event->cause = NULL;
}

static inline void annotate_number(struct trace_event *event, uint32_t name, uint64_t number) {
    event->annotations[event->annotation_count++] =
        (struct annotation){.name = name, .number = number};
}

static inline void annotate_string(struct trace_event *event, uint32_t name, uint32_t string_id) {
    event->annotations[event->annotation_count++] =
        (struct annotation){.name = name, .string_id = string_id};
}

/* `cause` is the message of a failure, or NULL. */
static inline void annotate_outcome(struct trace_event *event, enum fixed_string outcome,
                                    const char *cause) {
    annotate_string(event, KEY_OUTCOME, outcome);
    event->cause = cause;
}

/* Viewers sort by time alone, so a writer's times never repeat. They are at least 2 ns apart, which
 * leaves room inside any slice for the instant that starts an arrow. */
static inline nanos writer_now(struct trace_writer *writer, nanos not_before) {
    nanos now = stopwatch_read(&writer->watch);
    return writer->last_time = MAX(now, MAX(writer->last_time, not_before) + 2);
}

/* Writes an event with the present time, and returns that. The clock is read last, so the cost of
 * encoding a begin lies outside its slice. */
nanos writer_put(struct trace_writer *writer, const struct trace_event *event);

/* Writes an event with a time in the past. */
void writer_put_at(struct trace_writer *writer, const struct trace_event *event, nanos time);

/* Ends the slice on that lane now, and returns the time. */
nanos writer_end(struct trace_writer *writer, uint32_t lane, enum fixed_string outcome,
                 const char *cause);

/* A faster writer_end, for a task that succeeded on the writer's own lane. */
static inline nanos writer_end_ok(struct trace_writer *writer) {
    enum {
        TIME_AT = 3 /* after the packet's tag and length, and the time's tag */
    };
    nanos now = writer_now(writer, 0);
    if (likely(writer_writes(writer))) {
        char *packet = trace_buffer_reserve(&writer->buffer);
        memcpy(packet, writer->ok_end.bytes, sizeof writer->ok_end.bytes);
        wire_time(packet + TIME_AT, (uint64_t)now);
        trace_buffer_commit(&writer->buffer, packet + writer->ok_end.length);
    }
    return now;
}

#endif
