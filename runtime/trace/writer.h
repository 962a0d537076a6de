/* A pen turns marks into finished packets of the trace. Each CPU worker has its own; all other
 * threads share one. With RIGEL_STATS alone, pens only tell the time. */
#ifndef RIGEL_TRACE_WRITER_H
#define RIGEL_TRACE_WRITER_H

#include "base/text.h"
#include "trace/buffer.h"
#include "trace/ticks.h"
#include "trace/wire.h"

/* Texts are written once for each pen, and then go by a number. These are there from the start. */
enum fixed_string {
    NO_STRING,

    CATEGORY_TASK,
    CATEGORY_LAUNCH,
    CATEGORY_COPY,
    CATEGORY_WAIT,
    CATEGORY_HOLD,
    CATEGORY_RUNTIME,

    NAME_ARROW,

    KEY_SERIAL,
    KEY_OUTCOME,
    KEY_CAUSE,
    KEY_BYTES,
    KEY_PLACE,
    KEY_MORE_HANDLES,
    KEY_MORE_ARROWS,

    OUTCOME_OK,
    OUTCOME_FAILED,
    OUTCOME_SKIPPED,
    OUTCOME_RETRIED,

    FIXED_STRINGS
};

enum {
    INTERNED_BITS = 13,
    MOST_ANNOTATIONS = 40,
    MOST_ARROWS = 256
};

/* Tells a word from the others without a look at its text. */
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
    uint32_t sequence;
    uint32_t lane; /* its worker's, which packets need not name; or 0 */
    uint32_t last_string_id;
    struct packet_template head;      /* of any event, up to its fields */
    struct packet_template good_end;  /* of a slice on its own lane */
    struct interned_string *interned; /* a cache: a word that drops out is written again */
};

enum trace_event_type {
    SLICE_BEGIN = 1,
    SLICE_END,
    INSTANT
};

struct annotation {
    uint32_t name;
    uint32_t string_id; /* or else the number */
    uint64_t number;
};

/* The begin or the end of a slice, or an instant. */
struct trace_event {
    enum trace_event_type type;
    uint32_t lane;
    uint32_t category, name, site; /* words, or 0 */
    uint32_t annotation_count, arrow_count;
    nanos not_before;
    const char *cause;
    struct annotation annotations[MOST_ANNOTATIONS];
    uint64_t arrows[MOST_ARROWS]; /* each leads here from the last slice that had the same */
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

/* The first of the two places that a word may have. */
static inline struct interned_string *writer_place_for(const struct trace_writer *writer,
                                                       struct string_key key) {
    uint64_t hash = (key.identity + ((uint64_t)key.kind << 20)) * 0x9e3779b97f4a7c15U;
    return &writer->interned[hash >> (64 - INTERNED_BITS) & ~1U];
}

/* These need a pen that writes. */

/* 0 if it has to be learnt. */
static ALWAYS_INLINE uint32_t writer_look_up(const struct trace_writer *writer,
                                             struct string_key key) {
    const struct interned_string *known = writer_place_for(writer, key);
    if (likely(known->identity == key.identity && known->kind == key.kind))
        return known->string_id;
    return known[1].identity == key.identity && known[1].kind == key.kind ? known[1].string_id : 0;
}

/* `line` is for INTERNED_SITE. */
uint32_t writer_intern(struct trace_writer *writer, struct string_key key, const char *text,
                       int line);

/* For a text that has no identity but its contents. */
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

/* Viewers sort by time alone, so a pen's times never repeat, and leave room for one in between. */
static inline nanos writer_now(struct trace_writer *writer, nanos not_before) {
    nanos now = stopwatch_read(&writer->watch);
    return writer->last_time = MAX(now, MAX(writer->last_time, not_before) + 2);
}

/* Writes a mark of the present, and returns its time. That is read last, so the cost of a begin
 * lies outside its slice. */
nanos writer_put(struct trace_writer *writer, const struct trace_event *event);

/* The same for a mark of the past. */
void writer_put_at(struct trace_writer *writer, const struct trace_event *event, nanos time);

/* Ends the slice on that lane now, and returns the time. */
nanos writer_end(struct trace_writer *writer, uint32_t lane, enum fixed_string outcome,
                 const char *cause);

/* The same for a task that went well, on the pen's own lane. */
static inline nanos writer_end_well(struct trace_writer *writer) {
    enum {
        TIME_AT = 3
    };
    nanos now = writer_now(writer, 0);
    if (likely(writer_writes(writer))) {
        char *packet = trace_buffer_reserve(&writer->buffer);
        memcpy(packet, writer->good_end.bytes, sizeof writer->good_end.bytes);
        wire_time(packet + TIME_AT, (uint64_t)now);
        trace_buffer_commit(&writer->buffer, packet + writer->good_end.length);
    }
    return now;
}

#endif
