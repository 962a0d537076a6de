#include "trace/writer.h"

#include "base/arena.h"

uint64_t trace_salt;

enum {
    PREFETCH_DISTANCE = 8 * CACHE_LINE
};

_Static_assert(sizeof(struct plain) + (size_t)MOST_ANNOTATIONS * 24 + (size_t)MOST_ARROWS * 10 +
                       128 <
                   LARGEST_RECORD,
               "the largest mark must fit");

/* `rigel timeline` and users' queries know these texts, so they stay. */
static const struct {
    unsigned field;
    const char *text;
} fixed_strings[FIXED_STRINGS] = {
    [CATEGORY_TASK] = {INTERNED_CATEGORY, "task"},
    [CATEGORY_LAUNCH] = {INTERNED_CATEGORY, "launch"},
    [CATEGORY_COPY] = {INTERNED_CATEGORY, "copy"},
    [CATEGORY_WAIT] = {INTERNED_CATEGORY, "wait"},
    [CATEGORY_HOLD] = {INTERNED_CATEGORY, "hold"},
    [CATEGORY_RUNTIME] = {INTERNED_CATEGORY, "runtime"},
    [CATEGORY_OCCUPIED] = {INTERNED_CATEGORY, "occupied"},
    [NAME_ARROW] = {INTERNED_EVENT_NAME, "arrow"},
    [NAME_WAIT_CHILDREN] = {INTERNED_EVENT_NAME, "rigel_wait_children"},
    [NAME_MANY_CHILDREN] = {INTERNED_EVENT_NAME, "rigel_submit: too many children are pending"},
    [KEY_SERIAL] = {INTERNED_ANNOTATION_NAME, "serial"},
    [KEY_OUTCOME] = {INTERNED_ANNOTATION_NAME, "outcome"},
    [KEY_CAUSE] = {INTERNED_ANNOTATION_NAME, "cause"},
    [KEY_BYTES] = {INTERNED_ANNOTATION_NAME, "bytes"},
    [KEY_PLACE] = {INTERNED_ANNOTATION_NAME, "place"},
    [KEY_MORE_HANDLES] = {INTERNED_ANNOTATION_NAME, "handles not listed"},
    [KEY_MORE_ARROWS] = {INTERNED_ANNOTATION_NAME, "arrows not drawn"},
    [KEY_PARENT] = {INTERNED_ANNOTATION_NAME, "parent"},
    [OUTCOME_OK] = {INTERNED_STRING, "ok"},
    [OUTCOME_FAILED] = {INTERNED_STRING, "failed"},
    [OUTCOME_SKIPPED] = {INTERNED_STRING, "skipped"},
    [OUTCOME_RETRIED] = {INTERNED_STRING, "runs again"},
};

static ALWAYS_INLINE char *put_sequence(const struct trace_writer *writer, char *at,
                                        unsigned flags) {
    return wire_number(wire_number(at, PACKET_SEQUENCE, writer->sequence), PACKET_FLAGS, flags);
}

static char *put_entry(char *at, unsigned field, uint32_t string_id, const char *text, int line) {
    char *entry = wire_open(at, field);
    at = wire_text(wire_number(entry, ENTRY_ID, string_id), ENTRY_TEXT, text);
    return wire_close(entry, line > 0 ? wire_number(at, ENTRY_LINE, (uint64_t)line) : at);
}

static ALWAYS_INLINE char *put_annotation(char *at, struct annotation annotation) {
    char *start = wire_open_short(at, EVENT_ANNOTATION);
    at = wire_number(start, ANNOTATION_NAME, annotation.name);
    return wire_close_short(start, annotation.string_id
                                       ? wire_number(at, ANNOTATION_STRING_ID, annotation.string_id)
                                       : wire_number(at, ANNOTATION_NUMBER, annotation.number));
}

static char *put_time_and_sequence(const struct trace_writer *writer, char *packet) {
    char *time = wire_tag(packet, PACKET_TIMESTAMP, WIRE_VARINT);
    return put_sequence(writer, time + WIRE_TIME_BYTES, FLAG_NEEDS_STATE);
}

/* Encodes once the bytes that packets share. Their lengths and times are filled in on use. */
static void make_templates(struct trace_writer *writer) {
    char *packet = wire_open(writer->head.bytes, TRACE_PACKET);
    char *event = wire_open(put_time_and_sequence(writer, packet), PACKET_EVENT);
    writer->head.length = (size_t)(event - writer->head.bytes);

    packet = wire_open_short(writer->ok_end.bytes, TRACE_PACKET);
    event = wire_open_short(put_time_and_sequence(writer, packet), PACKET_EVENT);
    char *end = put_annotation(wire_number(event, EVENT_TYPE, SLICE_END),
                               (struct annotation){.name = KEY_OUTCOME, .string_id = OUTCOME_OK});
    wire_close_short(packet, wire_close_short(event, end));
    writer->ok_end.length = (size_t)(end - writer->ok_end.bytes);
}

/* Writes the writer's first packet, with its default lane and the fixed strings. */
static void begin_sequence(struct trace_writer *writer) {
    char *packet = wire_open(trace_buffer_reserve(&writer->buffer), TRACE_PACKET);
    char *at = put_sequence(writer, packet, FLAG_STATE_CLEARED | FLAG_NEEDS_STATE);
    if (writer->lane) {
        char *defaults = wire_open(at, PACKET_DEFAULTS);
        char *event = wire_open(defaults, DEFAULTS_EVENT);
        at = wire_number(event, EVENT_TRACK, trace_unique(writer->lane));
        wire_close(defaults, wire_close(event, at));
    }
    char *interned = at = wire_open(at, PACKET_INTERNED);
    for (uint32_t string_id = NO_STRING + 1; string_id < FIXED_STRINGS; string_id++)
        at = put_entry(at, fixed_strings[string_id].field, string_id, fixed_strings[string_id].text,
                       0);
    trace_buffer_commit(&writer->buffer, wire_close(packet, wire_close(interned, at)));
    writer->last_string_id = FIXED_STRINGS - 1;
    make_templates(writer);
}

rigel_status writer_open(struct trace_writer *writer, struct output *output, uint32_t sequence,
                         uint32_t lane) {
    *writer = (struct trace_writer){.sequence = sequence, .lane = lane};
    if (!output)
        return RIGEL_OK;
    rigel_status status = ARENA_ALLOC(writer->interned, 1 << INTERNED_BITS);
    if (!status && !(status = trace_buffer_open(&writer->buffer, output)))
        begin_sequence(writer);
    return status;
}

uint32_t writer_intern(struct trace_writer *writer, struct string_key key, const char *text,
                       int line) {
    uint32_t string_id = ++writer->last_string_id;
    struct interned_string *place = writer_place_for(writer, key);
    place[1] = place[0];
    place[0] = (struct interned_string){key.identity, key.kind, string_id};
    char *packet = wire_open(trace_buffer_reserve(&writer->buffer), TRACE_PACKET);
    char *interned = wire_open(put_sequence(writer, packet, FLAG_NEEDS_STATE), PACKET_INTERNED);
    char *end = put_entry(interned, key.kind & 0xff, string_id, plain_of(text).chars, line);
    trace_buffer_commit(&writer->buffer, wire_close(packet, wire_close(interned, end)));
    return string_id;
}

uint32_t writer_intern_text(struct trace_writer *writer, unsigned field, const char *text) {
    /* The identity is the text's FNV-1a hash, and the variant keeps it apart from other keys. */
    struct string_key key = string_key(field, 0xcbf29ce484222325U, 0xffffff);
    for (const char *letter = text; *letter; letter++)
        key.identity = (key.identity ^ (unsigned char)*letter) * 0x100000001b3U;
    uint32_t string_id = writer_look_up(writer, key);
    return string_id ? string_id : writer_intern(writer, key, text, 0);
}

/* The places in an unfinished packet that end_event fills in. */
struct draft {
    char *packet, *time, *event;
};

static ALWAYS_INLINE char *begin_event(struct trace_writer *writer, struct draft *draft,
                                       enum trace_event_type type, uint32_t lane) {
    char *start = trace_buffer_reserve(&writer->buffer);
    memcpy(start, writer->head.bytes, sizeof writer->head.bytes);
    draft->packet = wire_open(start, TRACE_PACKET);
    draft->time = wire_tag(draft->packet, PACKET_TIMESTAMP, WIRE_VARINT);
    draft->event = start + writer->head.length;
    prefetch_to_write(start + PREFETCH_DISTANCE); /* the flusher's core had it last */
    char *at = wire_number(draft->event, EVENT_TYPE, type);
    return lane == writer->lane ? at : wire_number(at, EVENT_TRACK, trace_unique(lane));
}

static ALWAYS_INLINE void end_event(struct trace_writer *writer, const struct draft *draft,
                                    char *end, nanos time) {
    wire_time(draft->time, (uint64_t)time);
    trace_buffer_commit(&writer->buffer, wire_close(draft->packet, wire_close(draft->event, end)));
}

static COLD char *put_cause(char *at, const char *cause) {
    char *annotation = wire_open(at, EVENT_ANNOTATION);
    at = wire_number(annotation, ANNOTATION_NAME, KEY_CAUSE);
    return wire_close(annotation, wire_text(at, ANNOTATION_TEXT, plain_of(cause).chars));
}

static ALWAYS_INLINE char *put_event(struct trace_writer *writer, struct draft *draft,
                                     const struct trace_event *event) {
    char *at = begin_event(writer, draft, event->type, event->lane);
    if (event->name)
        at = wire_number(wire_number(at, EVENT_CATEGORY, event->category), EVENT_NAME, event->name);
    if (event->site)
        at = wire_number(at, EVENT_SITE, event->site);
    for (uint32_t i = 0, count = event->annotation_count; i < count; i++)
        at = put_annotation(at, event->annotations[i]);
    for (uint32_t i = 0, count = event->arrow_count; i < count; i++)
        at = wire_fixed(at, EVENT_FLOW, event->arrows[i]);
    return unlikely(event->cause) ? put_cause(at, event->cause) : at;
}

nanos writer_put(struct trace_writer *writer, const struct trace_event *event) {
    if (!writer_writes(writer))
        return writer_now(writer, event->not_before);
    struct draft draft;
    char *end = put_event(writer, &draft, event);
    nanos now = writer_now(writer, event->not_before);
    end_event(writer, &draft, end, now);
    return now;
}

void writer_put_at(struct trace_writer *writer, const struct trace_event *event, nanos time) {
    if (!writer_writes(writer))
        return;
    struct draft draft;
    char *end = put_event(writer, &draft, event);
    end_event(writer, &draft, end, time);
}

nanos writer_end(struct trace_writer *writer, uint32_t lane, enum fixed_string outcome,
                 const char *cause) {
    nanos now = writer_now(writer, 0);
    if (!writer_writes(writer))
        return now;
    struct draft draft;
    char *at = begin_event(writer, &draft, SLICE_END, lane);
    if (outcome)
        at = put_annotation(at, (struct annotation){.name = KEY_OUTCOME, .string_id = outcome});
    end_event(writer, &draft, unlikely(cause) ? put_cause(at, cause) : at, now);
    return now;
}
