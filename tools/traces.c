/* Fields that this does not know are passed over, so that later releases can add some. */
#include "traces.h"

#include "protobuf.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define FORMAT_LABEL "Rigel trace format "

enum {
    NEWEST_FORMAT = 1,
    PACKET_TAG = 0x0a,
    LARGEST_PACKET = 1 << 21
};

/* Perfetto's field numbers, by message. */
enum {
    PACKET_TIMESTAMP = 8,
    PACKET_SEQUENCE = 10,
    PACKET_EVENT = 11,
    PACKET_INTERNED = 12,
    PACKET_DEFAULTS = 59,
    PACKET_TRACK = 60,
    DEFAULTS_EVENT = 11,
    TRACK_UUID = 1,
    TRACK_NAME = 2,
    TRACK_PROCESS = 3,
    TRACK_CHILD_ORDERING = 11,
    PROCESS_PID = 1,
    PROCESS_NAME = 6,
    PROCESS_LABEL = 8,
    EVENT_CATEGORY = 3,
    EVENT_ANNOTATION = 4,
    EVENT_TYPE = 9,
    EVENT_NAME = 10,
    EVENT_TRACK = 11,
    ANNOTATION_NAME = 1,
    ANNOTATION_STRING_ID = 17,
    INTERNED_CATEGORY = 1,
    INTERNED_EVENT_NAME = 2,
    INTERNED_ANNOTATION_NAME = 3,
    INTERNED_STRING = 29,
    ENTRY_ID = 1,
    ENTRY_TEXT = 2
};

enum {
    TYPE_BEGIN = 1,
    TYPE_END = 2
};

struct reader {
    struct traces *traces;
    bool has_process;
    long format;
    /* These three hold for one process. */
    struct table lanes;         /* by uuid */
    struct table default_lanes; /* by sequence */
    struct table words;         /* see word_key */
};

static bool is_text(struct bytes bytes, const char *text) {
    return bytes.at && bytes.count == strlen(text) && memcmp(bytes.at, text, bytes.count) == 0;
}

static uint32_t name_number(struct traces *traces, struct bytes text) {
    uint64_t hash = 0xcbf29ce484222325U;
    for (size_t i = 0; i < text.count; i++)
        hash = (hash ^ text.at[i]) * 0x100000001b3U;
    uint32_t number = (uint32_t)traces->names.count;
    if (table_find(&traces->name_numbers, hash, &number))
        return number;
    LIST_ADD(traces->names) = must_have(strndup(text.at ? (const char *)text.at : "", text.count));
    table_set(&traces->name_numbers, hash, number);
    return number;
}

static uint64_t word_key(uint64_t sequence, uint64_t field, uint64_t id) {
    return sequence << 40 ^ field << 32 ^ id;
}

static uint32_t category_of(struct bytes text) {
    static const char *const names[] = {"task", "launch", "copy", "wait", "hold", "occupied"};
    uint32_t category = 0;
    while (category < CATEGORY_OTHER && !is_text(text, names[category]))
        category++;
    return category;
}

/* Of the annotations, only outcomes matter here. */
static bool read_interned(struct reader *reader, uint64_t sequence, struct bytes interned) {
    for (struct field entry; field_take(&interned, &entry);) {
        struct bytes text = field_find(entry.bytes, ENTRY_TEXT).bytes;
        uint64_t key = word_key(sequence, entry.id, field_find(entry.bytes, ENTRY_ID).number);
        if (entry.id == INTERNED_EVENT_NAME)
            table_set(&reader->words, key, name_number(reader->traces, text));
        else if (entry.id == INTERNED_CATEGORY)
            table_set(&reader->words, key, category_of(text));
        else if (entry.id == INTERNED_ANNOTATION_NAME && is_text(text, "outcome"))
            table_set(&reader->words, key, 0);
        else if (entry.id == INTERNED_STRING && is_text(text, "failed"))
            table_set(&reader->words, key, OUTCOME_FAILED);
        else if (entry.id == INTERNED_STRING && is_text(text, "skipped"))
            table_set(&reader->words, key, OUTCOME_SKIPPED);
    }
    return interned.count == 0;
}

static void forget_process(struct reader *reader) {
    table_clear(&reader->lanes);
    table_clear(&reader->default_lanes);
    table_clear(&reader->words);
}

static bool read_process(struct reader *reader, struct bytes process) {
    struct bytes label = field_find(process, PROCESS_LABEL).bytes;
    char text[64] = "";
    if (label.at && label.count < sizeof text)
        memcpy(text, label.at, label.count);
    if (strncmp(text, FORMAT_LABEL, strlen(FORMAT_LABEL)) != 0)
        return false;
    reader->format = strtol(text + strlen(FORMAT_LABEL), NULL, 10);
    if (reader->format < 1 || reader->format > NEWEST_FORMAT)
        return false;
    forget_process(reader);
    reader->has_process = true;
    LIST_ADD(reader->traces->processes) = (struct process){
        .name = name_number(reader->traces, field_find(process, PROCESS_NAME).bytes),
        .pid = field_find(process, PROCESS_PID).number};
    return true;
}

static bool read_lane(struct reader *reader, struct bytes track) {
    struct traces *traces = reader->traces;
    if (!message_is_whole(track))
        return false;
    if (field_find(track, TRACK_CHILD_ORDERING).number) /* it only groups the lanes */
        return true;
    table_set(&reader->lanes, field_find(track, TRACK_UUID).number, (uint32_t)traces->lanes.count);
    LIST_ADD(traces->lanes) =
        (struct lane){.name = name_number(traces, field_find(track, TRACK_NAME).bytes),
                      .process = traces->processes.count - 1};
    return true;
}

static bool read_defaults(struct reader *reader, uint64_t sequence, struct bytes defaults) {
    uint64_t uuid = field_find(field_find(defaults, DEFAULTS_EVENT).bytes, EVENT_TRACK).number;
    uint32_t lane;
    if (!table_find(&reader->lanes, uuid, &lane))
        return false;
    table_set(&reader->default_lanes, sequence, lane);
    return true;
}

struct event {
    uint64_t type;
    uint32_t lane, name, category, outcome;
    bool has_lane, has_name;
};

static bool parse_event(const struct reader *reader, uint64_t sequence, struct bytes bytes,
                        struct event *event) {
    const struct table *words = &reader->words;
    *event = (struct event){.category = CATEGORY_OTHER};
    event->has_lane = table_find(&reader->default_lanes, sequence, &event->lane);
    for (struct field field; field_take(&bytes, &field);) {
        if (field.id == EVENT_TYPE)
            event->type = field.number;
        if (field.id == EVENT_TRACK)
            event->has_lane = table_find(&reader->lanes, field.number, &event->lane);
        if (field.id == EVENT_NAME)
            event->has_name = table_find(
                words, word_key(sequence, INTERNED_EVENT_NAME, field.number), &event->name);
        if (field.id == EVENT_CATEGORY)
            table_find(words, word_key(sequence, INTERNED_CATEGORY, field.number),
                       &event->category);
        if (field.id != EVENT_ANNOTATION || event->type != TYPE_END)
            continue;
        uint64_t name = field_find(field.bytes, ANNOTATION_NAME).number;
        uint64_t word = field_find(field.bytes, ANNOTATION_STRING_ID).number;
        if (table_find(words, word_key(sequence, INTERNED_ANNOTATION_NAME, name), &(uint32_t){0}))
            table_find(words, word_key(sequence, INTERNED_STRING, word), &event->outcome);
    }
    /* Keys can coincide only in a damaged file. */
    return bytes.count == 0 && event->has_lane && event->category < CATEGORY_COUNT &&
           event->outcome < OUTCOME_UNFINISHED &&
           (event->type != TYPE_BEGIN ||
            (event->has_name && event->name < reader->traces->names.count));
}

/* Ends the innermost open slice. */
static struct slice *end_slice(struct lane *lane, int64_t time) {
    struct slice *slice = &lane->slices.at[lane->open.at[--lane->open.count]];
    slice->end = time;
    slice->next = lane->slices.count;
    return slice;
}

static bool add_event(struct traces *traces, const struct event *event, int64_t time) {
    struct lane *lane = &traces->lanes.at[event->lane];
    if (event->type == TYPE_BEGIN) {
        LIST_ADD(lane->open) = lane->slices.count;
        LIST_ADD(lane->slices) = (struct slice){.begin = time,
                                                .name = event->name,
                                                .category = (uint8_t)event->category,
                                                .outcome = OUTCOME_UNFINISHED};
    } else if (event->type == TYPE_END) {
        if (lane->open.count == 0 ||
            time < lane->slices.at[lane->open.at[lane->open.count - 1]].begin)
            return false;
        end_slice(lane, time)->outcome = (uint8_t)event->outcome;
    }
    struct process *process = &traces->processes.at[lane->process];
    process->last = time > process->last ? time : process->last;
    traces->last = time > traces->last ? time : traces->last;
    traces->first = !traces->first || time < traces->first ? time : traces->first;
    return true;
}

static bool read_packet(struct reader *reader, struct bytes packet) {
    uint64_t time = 0, sequence = 0;
    struct bytes event = {0}, interned = {0}, defaults = {0}, track = {0};
    for (struct field field; field_take(&packet, &field);) {
        time = field.id == PACKET_TIMESTAMP ? field.number : time;
        sequence = field.id == PACKET_SEQUENCE ? field.number : sequence;
        event = field.id == PACKET_EVENT ? field.bytes : event;
        interned = field.id == PACKET_INTERNED ? field.bytes : interned;
        defaults = field.id == PACKET_DEFAULTS ? field.bytes : defaults;
        track = field.id == PACKET_TRACK ? field.bytes : track;
    }
    struct bytes process = field_find(track, TRACK_PROCESS).bytes;
    if (packet.count || (process.at && !read_process(reader, process)) || !reader->has_process)
        return false;
    if ((track.at && !process.at && !read_lane(reader, track)) ||
        (defaults.at && !read_defaults(reader, sequence, defaults)) ||
        !read_interned(reader, sequence, interned))
        return false;
    struct event parsed;
    return !event.at ||
           (time > 0 && time <= INT64_MAX && parse_event(reader, sequence, event, &parsed) &&
            add_event(reader->traces, &parsed, (int64_t)time));
}

/* The bytes that it took from the file, or 0 if they are no packet. */
static size_t fetch_packet(FILE *file, unsigned char *room, struct bytes *packet) {
    size_t length = 0, taken = 1;
    for (int byte = 0x80; byte & 0x80; taken++) {
        if (taken > 4 || (byte = getc_unlocked(file)) == EOF)
            return 0;
        length |= (size_t)(byte & 0x7f) << 7 * (taken - 1);
    }
    *packet = (struct bytes){room, length};
    return length <= LARGEST_PACKET && fread(room, 1, length, file) == length ? taken + length : 0;
}

static const char *guess_kind(int first_byte) {
    switch (first_byte) {
    case EOF: return "it is empty";
    case 0x1f:
    case 'P':
    case 0x28:
    case 0xfd: return "if it is compressed, unpack it first";
    case 'd': return "if it is from RIGEL_GRAPH, draw it with Graphviz's dot";
    case PACKET_TAG: return "it lacks the first record, or is another program's";
    default: return "RIGEL_TRACE=FILE makes one";
    }
}

static enum reading read_file(struct reader *reader, FILE *file, const char *path) {
    unsigned char *room = must_have(malloc(LARGEST_PACKET));
    size_t offset = 0, taken;
    int tag;
    for (struct bytes packet; (tag = getc_unlocked(file)) == PACKET_TAG; offset += taken)
        if (!(taken = fetch_packet(file, room, &packet)) || !read_packet(reader, packet))
            break;
    int error = errno;
    free(room);
    if (ferror(file)) {
        fprintf(stderr, "rigel: cannot read %s: %s\n", path, strerror(error));
    } else if (reader->format > NEWEST_FORMAT) {
        fprintf(stderr, "rigel: %s is in trace format %ld, and this release reads up to %d\n", path,
                reader->format, NEWEST_FORMAT);
    } else if (!reader->has_process) {
        fprintf(stderr, "rigel: %s is not a trace of Rigel's; %s\n", path, guess_kind(tag));
    } else if (tag != EOF) {
        fprintf(stderr, "rigel: %s is %s at byte %zu; only what comes before is drawn\n", path,
                feof(file) ? "cut short" : "damaged", offset);
        return READ_PART;
    } else {
        return READ_WHOLE;
    }
    return READ_NOTHING;
}

bool is_trace(const char *path) {
    char start[1024];
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "rbe") : NULL;
    if (!file)
        return false;
    size_t length = fread(start, 1, sizeof start, file);
    fclose(file);
    return length && start[0] == PACKET_TAG &&
           memmem(start, length, FORMAT_LABEL, strlen(FORMAT_LABEL));
}

enum reading traces_read(struct traces *traces, const char *path) {
    FILE *file = fopen(path, "rbe");
    if (!file) {
        fprintf(stderr, "rigel: cannot read %s: %s\n", path, strerror(errno));
        return READ_NOTHING;
    }
    struct reader reader = {.traces = traces};
    enum reading result = read_file(&reader, file, path);
    fclose(file);
    forget_process(&reader);
    for (size_t i = 0; i < traces->lanes.count; i++) {
        struct lane *lane = &traces->lanes.at[i];
        while (lane->open.count)
            end_slice(lane, traces->processes.at[lane->process].last);
    }
    return result;
}

void traces_free(struct traces *traces) {
    for (size_t i = 0; i < traces->lanes.count; i++) {
        free(traces->lanes.at[i].slices.at);
        free(traces->lanes.at[i].open.at);
    }
    for (size_t i = 0; i < traces->names.count; i++)
        free(traces->names.at[i]);
    free(traces->lanes.at);
    free(traces->names.at);
    free(traces->processes.at);
    table_clear(&traces->name_numbers);
}
