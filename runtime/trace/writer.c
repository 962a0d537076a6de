#include "trace/writer.h"

#include "base/status.h"
#include "trace/plain.h"
#include "trace/trace.h"

#include <stdlib.h>

enum {
    PREFETCH_DISTANCE = 8 * CACHE_LINE
};

_Static_assert(sizeof(struct plain) + (size_t)MOST_NOTES * 24 + (size_t)MOST_ARROWS * 10 + 128 <
                   LARGEST_RECORD,
               "the largest mark must fit");

/* `rigel timeline` and users' queries know these texts, so they stay. */
static const struct {
    unsigned field;
    const char *text;
} fixed_words[FIXED_WORDS] = {
    [CATEGORY_TASK] = {INTERNED_CATEGORY, "task"},
    [CATEGORY_LAUNCH] = {INTERNED_CATEGORY, "launch"},
    [CATEGORY_COPY] = {INTERNED_CATEGORY, "copy"},
    [CATEGORY_WAIT] = {INTERNED_CATEGORY, "wait"},
    [CATEGORY_HOLD] = {INTERNED_CATEGORY, "hold"},
    [CATEGORY_RUNTIME] = {INTERNED_CATEGORY, "runtime"},
    [NAME_ARROW] = {INTERNED_EVENT_NAME, "arrow"},
    [NOTE_SERIAL] = {INTERNED_ANNOTATION_NAME, "serial"},
    [NOTE_OUTCOME] = {INTERNED_ANNOTATION_NAME, "outcome"},
    [NOTE_CAUSE] = {INTERNED_ANNOTATION_NAME, "cause"},
    [NOTE_BYTES] = {INTERNED_ANNOTATION_NAME, "bytes"},
    [NOTE_PLACE] = {INTERNED_ANNOTATION_NAME, "place"},
    [NOTE_MORE_HANDLES] = {INTERNED_ANNOTATION_NAME, "handles not listed"},
    [NOTE_MORE_ARROWS] = {INTERNED_ANNOTATION_NAME, "arrows not drawn"},
    [OUTCOME_OK] = {INTERNED_WORD, "ok"},
    [OUTCOME_FAILED] = {INTERNED_WORD, "failed"},
    [OUTCOME_SKIPPED] = {INTERNED_WORD, "skipped"},
    [OUTCOME_RETRIED] = {INTERNED_WORD, "runs again"},
};

static ALWAYS_INLINE char *put_sequence(const struct pen *pen, char *at, unsigned flags) {
    return wire_number(wire_number(at, PACKET_SEQUENCE, pen->sequence), PACKET_FLAGS, flags);
}

static char *put_entry(char *at, unsigned field, uint32_t word, const char *text, int line) {
    char *entry = wire_open(at, field);
    at = wire_text(wire_number(entry, ENTRY_ID, word), ENTRY_TEXT, text);
    return wire_close(entry, line > 0 ? wire_number(at, ENTRY_LINE, (uint64_t)line) : at);
}

static ALWAYS_INLINE char *put_note(char *at, struct note note) {
    char *start = wire_open_short(at, EVENT_ANNOTATION);
    at = wire_number(start, ANNOTATION_NAME, note.name);
    return wire_close_short(start, note.word ? wire_number(at, ANNOTATION_WORD, note.word)
                                             : wire_number(at, ANNOTATION_NUMBER, note.number));
}

static char *put_time_and_sequence(const struct pen *pen, char *packet) {
    char *time = wire_tag(packet, PACKET_TIMESTAMP, WIRE_VARINT);
    return put_sequence(pen, time + WIRE_TIME_BYTES, FLAG_NEEDS_STATE);
}

static void cut_stencils(struct pen *pen) {
    char *packet = wire_open(pen->head.bytes, TRACE_PACKET);
    char *event = wire_open(put_time_and_sequence(pen, packet), PACKET_EVENT);
    pen->head.length = (size_t)(event - pen->head.bytes);

    packet = wire_open_short(pen->good_end.bytes, TRACE_PACKET);
    event = wire_open_short(put_time_and_sequence(pen, packet), PACKET_EVENT);
    char *end = put_note(wire_number(event, EVENT_TYPE, MARK_END),
                         (struct note){.name = NOTE_OUTCOME, .word = OUTCOME_OK});
    wire_close_short(packet, wire_close_short(event, end));
    pen->good_end.length = (size_t)(end - pen->good_end.bytes);
}

static void begin_sequence(struct pen *pen) {
    char *packet = wire_open(spool_reserve(&pen->spool), TRACE_PACKET);
    char *at = put_sequence(pen, packet, FLAG_STATE_CLEARED | FLAG_NEEDS_STATE);
    if (pen->lane) {
        char *defaults = wire_open(at, PACKET_DEFAULTS);
        char *event = wire_open(defaults, DEFAULTS_EVENT);
        at = wire_number(event, EVENT_TRACK, trace_unique(pen->lane));
        wire_close(defaults, wire_close(event, at));
    }
    char *interned = at = wire_open(at, PACKET_INTERNED);
    for (uint32_t word = NO_WORD + 1; word < FIXED_WORDS; word++)
        at = put_entry(at, fixed_words[word].field, word, fixed_words[word].text, 0);
    spool_commit(&pen->spool, wire_close(packet, wire_close(interned, at)));
    pen->last_word = FIXED_WORDS - 1;
    cut_stencils(pen);
}

rigel_status pen_open(struct pen *pen, struct output *output, uint32_t sequence, uint32_t lane) {
    *pen = (struct pen){.sequence = sequence, .lane = lane};
    if (!output)
        return RIGEL_OK;
    pen->vocabulary = calloc((size_t)1 << VOCABULARY_BITS, sizeof *pen->vocabulary);
    rigel_status status = pen->vocabulary ? spool_open(&pen->spool, output)
                                          : fail(RIGEL_ENOMEM, "out of memory for the trace");
    if (!status)
        begin_sequence(pen);
    return status;
}

void pen_close(struct pen *pen) {
    free(pen->vocabulary);
}

uint32_t pen_learn(struct pen *pen, struct word_key key, const char *text, int line) {
    uint32_t word = ++pen->last_word;
    struct known_word *place = pen_place_for(pen, key);
    place[1] = place[0];
    place[0] = (struct known_word){key.identity, key.kind, word};
    char *packet = wire_open(spool_reserve(&pen->spool), TRACE_PACKET);
    char *interned = wire_open(put_sequence(pen, packet, FLAG_NEEDS_STATE), PACKET_INTERNED);
    char *end = put_entry(interned, key.kind & 0xff, word, plain_of(text).chars, line);
    spool_commit(&pen->spool, wire_close(packet, wire_close(interned, end)));
    return word;
}

uint32_t pen_word(struct pen *pen, unsigned field, const char *text) {
    struct word_key key = word_key(field, 0xcbf29ce484222325U, 0xffffff);
    for (const char *letter = text; *letter; letter++)
        key.identity = (key.identity ^ (unsigned char)*letter) * 0x100000001b3U;
    uint32_t word = pen_recall(pen, key);
    return word ? word : pen_learn(pen, key, text, 0);
}

/* A packet under way. */
struct draft {
    char *packet, *time, *event;
};

static ALWAYS_INLINE char *begin_event(struct pen *pen, struct draft *draft, enum mark_type type,
                                       uint32_t lane) {
    char *start = spool_reserve(&pen->spool);
    memcpy(start, pen->head.bytes, sizeof pen->head.bytes);
    draft->packet = wire_open(start, TRACE_PACKET);
    draft->time = wire_tag(draft->packet, PACKET_TIMESTAMP, WIRE_VARINT);
    draft->event = start + pen->head.length;
    prefetch_to_write(start + PREFETCH_DISTANCE); /* the writer's core had it last */
    char *at = wire_number(draft->event, EVENT_TYPE, type);
    return lane == pen->lane ? at : wire_number(at, EVENT_TRACK, trace_unique(lane));
}

static ALWAYS_INLINE void end_event(struct pen *pen, const struct draft *draft, char *end,
                                    nanos time) {
    wire_time(draft->time, (uint64_t)time);
    spool_commit(&pen->spool, wire_close(draft->packet, wire_close(draft->event, end)));
}

static COLD char *put_cause(char *at, const char *cause) {
    char *note = wire_open(at, EVENT_ANNOTATION);
    at = wire_number(note, ANNOTATION_NAME, NOTE_CAUSE);
    return wire_close(note, wire_text(at, ANNOTATION_TEXT, plain_of(cause).chars));
}

static ALWAYS_INLINE char *put_mark(struct pen *pen, struct draft *draft, const struct mark *mark) {
    char *at = begin_event(pen, draft, mark->type, mark->lane);
    if (mark->name)
        at = wire_number(wire_number(at, EVENT_CATEGORY, mark->category), EVENT_NAME, mark->name);
    if (mark->site)
        at = wire_number(at, EVENT_SITE, mark->site);
    for (uint32_t i = 0, count = mark->note_count; i < count; i++)
        at = put_note(at, mark->notes[i]);
    for (uint32_t i = 0, count = mark->arrow_count; i < count; i++)
        at = wire_fixed(at, EVENT_FLOW, mark->arrows[i]);
    return unlikely(mark->cause) ? put_cause(at, mark->cause) : at;
}

nanos pen_put(struct pen *pen, const struct mark *mark) {
    if (!pen_writes(pen))
        return pen_now(pen, mark->not_before);
    struct draft draft;
    char *end = put_mark(pen, &draft, mark);
    nanos now = pen_now(pen, mark->not_before);
    end_event(pen, &draft, end, now);
    return now;
}

void pen_put_at(struct pen *pen, const struct mark *mark, nanos time) {
    if (!pen_writes(pen))
        return;
    struct draft draft;
    char *end = put_mark(pen, &draft, mark);
    end_event(pen, &draft, end, time);
}

nanos pen_end(struct pen *pen, uint32_t lane, enum word outcome, const char *cause) {
    nanos now = pen_now(pen, 0);
    if (!pen_writes(pen))
        return now;
    struct draft draft;
    char *at = begin_event(pen, &draft, MARK_END, lane);
    if (outcome)
        at = put_note(at, (struct note){.name = NOTE_OUTCOME, .word = outcome});
    end_event(pen, &draft, unlikely(cause) ? put_cause(at, cause) : at, now);
    return now;
}
