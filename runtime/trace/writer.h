/* A pen turns marks into finished packets of the trace. Each CPU worker has its own; all other
 * threads share one. With RIGEL_STATS alone, pens only tell the time. */
#ifndef RIGEL_TRACE_WRITER_H
#define RIGEL_TRACE_WRITER_H

#include "base/text.h"
#include "trace/buffer.h"
#include "trace/ticks.h"
#include "trace/wire.h"

/* Texts are written once for each pen, and then go by a number. These are there from the start. */
enum word {
    NO_WORD,

    CATEGORY_TASK,
    CATEGORY_LAUNCH,
    CATEGORY_COPY,
    CATEGORY_WAIT,
    CATEGORY_HOLD,
    CATEGORY_RUNTIME,

    NAME_ARROW,

    NOTE_SERIAL,
    NOTE_OUTCOME,
    NOTE_CAUSE,
    NOTE_BYTES,
    NOTE_PLACE,
    NOTE_MORE_HANDLES,
    NOTE_MORE_ARROWS,

    OUTCOME_OK,
    OUTCOME_FAILED,
    OUTCOME_SKIPPED,
    OUTCOME_RETRIED,

    FIXED_WORDS
};

enum {
    VOCABULARY_BITS = 13,
    MOST_NOTES = 40,
    MOST_ARROWS = 256
};

/* Tells a word from the others without a look at its text. */
struct word_key {
    uint64_t identity;
    uint32_t kind; /* INTERNED_*, and a variant above it */
};

static inline struct word_key word_key(unsigned field, uint64_t identity, uint32_t variant) {
    return (struct word_key){identity, variant << 8 | field};
}

struct known_word {
    uint64_t identity;
    uint32_t kind, word;
};

/* Bytes that many packets start with, or consist of. */
struct stencil {
    char bytes[32];
    size_t length;
};

struct pen {
    LINE_ALIGNED struct spool spool; /* without blocks if there is no trace */
    struct stopwatch watch;
    nanos last_time;
    uint32_t sequence;
    uint32_t lane; /* its worker's, which packets need not name; or 0 */
    uint32_t last_word;
    struct stencil head;           /* of any event, up to its fields */
    struct stencil good_end;       /* of a slice on its own lane */
    struct known_word *vocabulary; /* a cache: a word that drops out is written again */
};

enum mark_type {
    MARK_BEGIN = 1,
    MARK_END,
    MARK_INSTANT
};

struct note {
    uint32_t name;
    uint32_t word; /* or else the number */
    uint64_t number;
};

/* The begin or the end of a slice, or an instant. */
struct mark {
    enum mark_type type;
    uint32_t lane;
    uint32_t category, name, site; /* words, or 0 */
    uint32_t note_count, arrow_count;
    nanos not_before;
    const char *cause;
    struct note notes[MOST_NOTES];
    uint64_t arrows[MOST_ARROWS]; /* each leads here from the last slice that had the same */
};

/* `output` is NULL without a trace. */
rigel_status pen_open(struct pen *pen, struct output *output, uint32_t sequence, uint32_t lane);
void pen_close(struct pen *pen);

static inline bool pen_writes(const struct pen *pen) {
    return pen->spool.current != NULL;
}

/* The first of the two places that a word may have. */
static inline struct known_word *pen_place_for(const struct pen *pen, struct word_key key) {
    uint64_t hash = (key.identity + ((uint64_t)key.kind << 20)) * 0x9e3779b97f4a7c15U;
    return &pen->vocabulary[hash >> (64 - VOCABULARY_BITS) & ~1U];
}

/* These need a pen that writes. */

/* 0 if it has to be learnt. */
static ALWAYS_INLINE uint32_t pen_recall(const struct pen *pen, struct word_key key) {
    const struct known_word *known = pen_place_for(pen, key);
    if (likely(known->identity == key.identity && known->kind == key.kind))
        return known->word;
    return known[1].identity == key.identity && known[1].kind == key.kind ? known[1].word : 0;
}

/* `line` is for INTERNED_SITE. */
uint32_t pen_learn(struct pen *pen, struct word_key key, const char *text, int line);

/* For a text that has no identity but its contents. */
uint32_t pen_word(struct pen *pen, unsigned field, const char *text);

static ALWAYS_INLINE uint32_t pen_site(struct pen *pen, struct site site) {
    struct word_key key = word_key(INTERNED_SITE, (uintptr_t)site.file, (uint32_t)site.line);
    uint32_t word = pen_recall(pen, key);
    return likely(word) || !site.file ? word : pen_learn(pen, key, site.file, site.line);
}

/* The arrays are left as they are: clearing them would cost more than the task. */
static inline void mark_init(struct mark *mark, enum mark_type type, uint32_t lane) {
    mark->type = type;
    mark->lane = lane;
    mark->category = mark->name = mark->site = mark->note_count = mark->arrow_count = 0;
    mark->not_before = 0;
    mark->cause = NULL;
}

static inline void mark_number(struct mark *mark, uint32_t name, uint64_t number) {
    mark->notes[mark->note_count++] = (struct note){.name = name, .number = number};
}

static inline void mark_word(struct mark *mark, uint32_t name, uint32_t word) {
    mark->notes[mark->note_count++] = (struct note){.name = name, .word = word};
}

/* `cause` is the message of a failure, or NULL. */
static inline void mark_outcome(struct mark *mark, enum word outcome, const char *cause) {
    mark_word(mark, NOTE_OUTCOME, outcome);
    mark->cause = cause;
}

/* Viewers sort by time alone, so a pen's times never repeat, and leave room for one in between. */
static inline nanos pen_now(struct pen *pen, nanos not_before) {
    nanos now = stopwatch_read(&pen->watch);
    return pen->last_time = MAX(now, MAX(pen->last_time, not_before) + 2);
}

/* Writes a mark of the present, and returns its time. That is read last, so the cost of a begin
 * lies outside its slice. */
nanos pen_put(struct pen *pen, const struct mark *mark);

/* The same for a mark of the past. */
void pen_put_at(struct pen *pen, const struct mark *mark, nanos time);

/* Ends the slice on that lane now, and returns the time. */
nanos pen_end(struct pen *pen, uint32_t lane, enum word outcome, const char *cause);

/* The same for a task that went well, on the pen's own lane. */
static inline nanos pen_end_well(struct pen *pen) {
    enum {
        TIME_AT = 3
    };
    nanos now = pen_now(pen, 0);
    if (likely(pen_writes(pen))) {
        char *packet = spool_reserve(&pen->spool);
        memcpy(packet, pen->good_end.bytes, sizeof pen->good_end.bytes);
        wire_time(packet + TIME_AT, (uint64_t)now);
        spool_commit(&pen->spool, packet + pen->good_end.length);
    }
    return now;
}

#endif
