#include "viewer.h"

#include <unistd.h>

enum {
    MOST_LANES = 256,
    MOST_SEQUENCES = 16,
    MOST_WORDS = 1 << 14,
    ARENA = 256 << 20
};

struct viewer viewer;

/* Never freed: a test is a process. */
static void *take(size_t size) {
    static char *arena;
    static size_t used;
    arena = arena ? arena : calloc(1, ARENA);
    used += (size + 15) / 16 * 16;
    assert_true(arena && used <= ARENA);
    return arena + used - (size + 15) / 16 * 16;
}

static char *kept(const char *text) {
    return memcpy(take(strlen(text) + 1), text, strlen(text));
}

struct bytes {
    const unsigned char *at, *end;
};

struct field {
    uint64_t id, number;
    struct bytes bytes;
};

static uint64_t varint(struct bytes *bytes) {
    uint64_t value = 0;
    for (int shift = 0;; shift += 7) {
        if (bytes->at >= bytes->end || shift >= 64)
            abort();
        value |= (uint64_t)(*bytes->at & 0x7f) << shift;
        if (*bytes->at++ < 0x80)
            return value;
    }
}

static bool next(struct bytes *bytes, struct field *field) {
    if (bytes->at == bytes->end)
        return false;
    uint64_t tag = varint(bytes);
    assert_true((tag & 7) <= 2);
    *field = (struct field){.id = tag >> 3, .number = (tag & 7) == 1 ? 8 : varint(bytes)};
    if ((tag & 7) == 0)
        return true;
    assert_true(field->number <= (uint64_t)(bytes->end - bytes->at));
    field->bytes = (struct bytes){bytes->at, bytes->at + field->number};
    bytes->at = field->bytes.end;
    if ((tag & 7) == 1)
        memcpy(&field->number, field->bytes.at, 8);
    return true;
}

static struct field find(struct bytes bytes, uint64_t id) {
    for (struct field field; next(&bytes, &field);)
        if (field.id == id)
            return field;
    return (struct field){0};
}

static const char *text_of(struct field field) {
    return format("%.*s", (int)field.number, field.bytes.at ? (const char *)field.bytes.at : "");
}

static struct lane {
    uint64_t uuid;
    const char *name;
    struct slice *open;
    uint64_t rank;       /* 0 unless its parent sorts by rank */
    bool ranks_children; /* which the track of a process never does */
} lanes[MOST_LANES];
static size_t lane_count;

static struct sequence {
    uint64_t default_lane;
    struct word {
        uint64_t field;
        const char *text;
    } * words;
} sequences[MOST_SEQUENCES];

static struct event {
    int64_t time;
    size_t place; /* in the file */
    struct sequence sequence;
    struct bytes bytes;
} * events;
static size_t event_count;

static struct flow {
    uint64_t id;
    const struct slice *last;
} * flows;
static size_t flow_room;

static struct lane *lane_with(uint64_t uuid) {
    for (size_t i = 0; i < lane_count; i++)
        if (lanes[i].uuid == uuid)
            return &lanes[i];
    abort();
}

static const char *word(const struct sequence *sequence, uint64_t field, uint64_t id) {
    if (id >= MOST_WORDS || !sequence->words || sequence->words[id].field != field)
        abort();
    return sequence->words[id].text;
}

static void read_packet(struct bytes packet) {
    struct field track = find(packet, 60);
    if (track.id) {
        struct field process = find(track.bytes, 3);
        if (process.id)
            viewer.process = kept(text_of(find(process.bytes, 6)));
        bool is_ranked = !process.id && lane_with(find(track.bytes, 5).number)->ranks_children;
        viewer.process_count += process.id != 0;
        assert_true(lane_count < MOST_LANES);
        lanes[lane_count++] =
            (struct lane){.uuid = find(track.bytes, 1).number,
                          .name = kept(text_of(find(track.bytes, 2))),
                          .rank = is_ranked ? find(track.bytes, 12).number : 0,
                          .ranks_children = !process.id && find(track.bytes, 11).number == 3};
        return;
    }
    assert_in_range(find(packet, 10).number, 1, MOST_SEQUENCES - 1);
    struct sequence *sequence = &sequences[find(packet, 10).number];
    if (find(packet, 13).number & 1)
        *sequence = (struct sequence){find(find(find(packet, 59).bytes, 11).bytes, 11).number,
                                      take(MOST_WORDS * sizeof(struct word))};
    if (!sequence->words)
        abort();
    struct bytes interned = find(packet, 12).bytes;
    for (struct field entry; next(&interned, &entry);) {
        uint64_t id = find(entry.bytes, 1).number;
        const char *text = text_of(find(entry.bytes, 2));
        assert_true(id > 0 && id < MOST_WORDS && !sequence->words[id].field);
        if (entry.id == 4)
            text = format("%s:%d", text, (int)find(entry.bytes, 4).number);
        sequence->words[id] = (struct word){entry.id, kept(text)};
    }
    if (find(packet, 11).id) {
        struct field lane = find(find(packet, 11).bytes, 11); /* it must be described by now */
        lane_with(lane.id ? lane.number : sequence->default_lane);
        events[event_count] = (struct event){(int64_t)find(packet, 8).number, event_count,
                                             *sequence, find(packet, 11).bytes};
        event_count++;
    }
}

/* Ties go against the order of the file, which nothing may rely on. */
static int by_time(const void *a, const void *b) {
    const struct event *one = a, *other = b;
    if (one->time != other->time)
        return one->time < other->time ? -1 : 1;
    return one->place < other->place ? 1 : -1;
}

static void follow_flow(uint64_t id, const struct slice *slice) {
    size_t at = (id * 0x9e3779b97f4a7c15U >> 32) % flow_room;
    while (flows[at].last && flows[at].id != id)
        at = (at + 1) % flow_room;
    if (flows[at].last)
        viewer.arrows[viewer.arrow_count++] = (struct arrow){flows[at].last, slice};
    flows[at] = (struct flow){id, slice};
}

static void add_fields(const struct event *event, struct slice *slice) {
    const struct sequence *sequence = &event->sequence;
    static char notes[1 << 14];
    char *end = stpcpy(notes, slice->notes ? slice->notes : "");
    struct bytes bytes = event->bytes;
    for (struct field field; next(&bytes, &field);) {
        if (field.id == 47)
            follow_flow(field.number, slice);
        if (field.id == 34)
            end += sprintf(end, "site=%s;", word(sequence, 4, field.number));
        if (field.id != 4)
            continue;
        const char *name = word(sequence, 3, find(field.bytes, 1).number);
        struct field number = find(field.bytes, 3), text = find(field.bytes, 6);
        if (strcmp(name, "serial") == 0)
            slice->serial = number.number;
        end += sprintf(end, "%s=%s;", name,
                       number.id ? format("%llu", (unsigned long long)number.number)
                       : text.id ? text_of(text)
                                 : word(sequence, 29, find(field.bytes, 17).number));
    }
    slice->notes = kept(notes);
}

static void play(const struct event *event) {
    struct field track = find(event->bytes, 11);
    struct lane *lane = lane_with(track.id ? track.number : event->sequence.default_lane);
    uint64_t type = find(event->bytes, 9).number;
    if (type == 1) {
        struct slice *slice = &viewer.slices[viewer.slice_count++];
        *slice = (struct slice){.lane = lane->name,
                                .category = word(&event->sequence, 1, find(event->bytes, 3).number),
                                .name = word(&event->sequence, 2, find(event->bytes, 10).number),
                                .begin = event->time,
                                .parent = lane->open};
        lane->open = slice;
    }
    if (!lane->open) /* an end without a begin, or an arrow from outside any slice */
        abort();
    add_fields(event, lane->open);
    if (type == 2) {
        lane->open->end = event->time;
        lane->open = lane->open->parent;
    }
}

void view(const char *path) {
    size_t size;
    const unsigned char *start = (const unsigned char *)read_file(path, &size);
    flow_room = size / 8 + 1;
    flows = take(flow_room * sizeof *flows);
    events = take(size / 20 * sizeof *events);
    viewer = (struct viewer){.slices = take(size / 25 * sizeof *viewer.slices),
                             .arrows = take(size / 10 * sizeof *viewer.arrows)};
    lane_count = event_count = 0;
    struct bytes file = {start, start + size};
    for (struct field packet; next(&file, &packet);) {
        assert_int_equal(packet.id, 1);
        read_packet(packet.bytes);
    }
    qsort(events, event_count, sizeof *events, by_time);
    for (size_t i = 0; i < event_count; i++)
        play(&events[i]);
}

const char *lane_at_rank(uint64_t rank) {
    for (size_t i = 0; i < lane_count; i++)
        if (lanes[i].rank == rank)
            return lanes[i].name;
    return "none";
}

static bool matches(const struct slice *slice, const char *lane, const char *name) {
    bool is_second =
        strcmp(slice->category, "launch") == 0 || strcmp(slice->category, "occupied") == 0;
    return (lane ? strcmp(slice->lane, lane) == 0 : !is_second) &&
           (!name || strcmp(slice->name, name) == 0);
}

size_t count_slices(const char *lane, const char *name) {
    size_t count = 0;
    for (size_t i = 0; i < viewer.slice_count; i++)
        count += matches(&viewer.slices[i], lane, name);
    return count;
}

const struct slice *nth_slice(const char *lane, const char *name, size_t index) {
    for (size_t i = 0; i < viewer.slice_count; i++)
        if (matches(&viewer.slices[i], lane, name) && index-- == 0)
            return &viewer.slices[i];
    printf("too few slices named %s on %s, among:\n", name ? name : "anything",
           lane ? lane : "any lane");
    for (size_t i = 0; i < viewer.slice_count && i < 100; i++)
        printf("%s: %s: %s\n", viewer.slices[i].lane, viewer.slices[i].name,
               viewer.slices[i].notes);
    abort();
}

const struct slice *only_slice(const char *name) {
    const struct slice *slice = nth_slice(NULL, name, 0);
    assert_int_equal(count_slices(NULL, name), 1);
    return slice;
}

bool has_arrow(const struct slice *from, const struct slice *to) {
    for (size_t i = 0; i < viewer.arrow_count; i++)
        if (viewer.arrows[i].from == from && viewer.arrows[i].to == to)
            return true;
    return false;
}
