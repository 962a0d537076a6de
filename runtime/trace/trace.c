#include "trace/trace.h"

#include "base/arena.h"
#include "base/lock.h"
#include "base/settings.h"
#include "base/thread.h"

#include <errno.h>
#include <sys/random.h>
#include <unistd.h>

/* The number changes only if a reader of the old format would go wrong. */
#define FORMAT_LABEL "Rigel trace format 1"

/* The numbers, for trace_unique, of the two tracks that are not lanes. */
#define PROCESS_TRACK 0
#define GROUP_TRACK (1ULL << 32)

struct trace trace;

static struct output output = {.setting = "RIGEL_TRACE", .ending = ""};
static struct lock shared_writer_lock;

/* The packets that describe lanes. Their buffer is opened before those of the writers, so in the
 * file each lane precedes its slices, whichever writer has those. */
static struct {
    struct lock lock;
    struct trace_buffer buffer;
    uint32_t count;
} lanes;

static uint32_t run; /* counts the runs, so that trace_own_lane forgets the lanes of earlier ones */

/* A random number that is not 0, and is small enough that trace_unique cannot overflow. */
static uint64_t draw_salt(void) {
    uint64_t salt;
    if (getrandom(&salt, sizeof salt, GRND_NONBLOCK) != sizeof salt)
        salt = ((uint64_t)ticks_from_clock(clock_now()) ^ (uint64_t)getpid() << 40) *
               0x9e3779b97f4a7c15U;
    return salt >> 2 | 1;
}

static char *put_process(char *at) {
    struct phrase name = phrase_of("%.100s", program_invocation_short_name);
    if (output_rank() >= 0)
        name = phrase_of("%.100s, rank %d", name.chars, output_rank());
    char *packet = wire_open(at, TRACE_PACKET), *track = wire_open(packet, PACKET_TRACK);
    char *process =
        wire_open(wire_number(track, TRACK_UUID, trace_unique(PROCESS_TRACK)), TRACK_PROCESS);
    at = wire_text(process, PROCESS_LABEL, FORMAT_LABEL);
    at = wire_number(at, PROCESS_PID, (uint64_t)getpid());
    at = wire_text(at, PROCESS_NAME, plain_of(name.chars).chars);
    return wire_close(packet, wire_close(track, wire_close(process, at)));
}

/* Perfetto sorts the children of a process's track by name, whatever that track asks for. So the
 * lanes are the children of a plain track within the process, which has them sorted by rank. */
static char *put_group(char *at) {
    char *packet = wire_open(at, TRACE_PACKET), *track = wire_open(packet, PACKET_TRACK);
    at = wire_number(track, TRACK_UUID, trace_unique(GROUP_TRACK));
    at = wire_number(at, TRACK_PARENT, trace_unique(PROCESS_TRACK));
    at = wire_number(at, TRACK_CHILD_ORDERING, ORDERING_EXPLICIT);
    return wire_close(packet, wire_close(track, wire_text(at, TRACK_NAME, "Rigel")));
}

static rigel_status write_opening(void) {
    char bytes[LARGEST_RECORD];
    return output_begin(&output, bytes, (size_t)(put_group(put_process(bytes)) - bytes));
}

rigel_status trace_open(int cpu_workers) {
    ticks_open();
    run++;
    trace.worker_count = cpu_workers;
    trace_salt = draw_salt();
    rigel_status status = ARENA_ALLOC(trace.writers, cpu_workers + 1);
    if (!status && settings.trace)
        status = output_open(&output, settings.trace);
    if (!status && settings.trace)
        status = write_opening();
    if (!status && settings.trace)
        status = trace_buffer_open(&lanes.buffer, &output);
    for (uint32_t i = 0; !status && i <= (uint32_t)cpu_workers; i++)
        status = writer_open(&trace.writers[i], settings.trace ? &output : NULL, i + 1,
                             i < (uint32_t)cpu_workers ? i + 1 : 0);
    return status;
}

void trace_close(void) {
    lanes.count = 0;
    output_close(&output);
}

static void describe_lane(uint32_t lane, const char *name) {
    char *packet = wire_open(trace_buffer_reserve(&lanes.buffer), TRACE_PACKET);
    char *track = wire_open(packet, PACKET_TRACK);
    char *at = wire_number(track, TRACK_UUID, trace_unique(lane));
    at = wire_number(at, TRACK_PARENT, trace_unique(GROUP_TRACK));
    at = wire_number(at, TRACK_RANK, lane);
    at = wire_text(at, TRACK_NAME, plain_of(name).chars);
    trace_buffer_commit(&lanes.buffer, wire_close(packet, wire_close(track, at)));
}

uint32_t trace_add_lane(const char *name) {
    LOCK_SCOPE(&lanes.lock);
    uint32_t lane = ++lanes.count;
    if (settings.trace)
        describe_lane(lane, name);
    return lane;
}

uint32_t trace_own_lane(void) {
    static _Thread_local uint32_t lane, lane_run;
    if (this_thread.trace_writer && !this_thread.is_guest)
        return this_thread.trace_writer->lane;
    if (lane_run == run)
        return lane;
    struct phrase name =
        thread_id() == getpid() ? phrase_of("main thread") : phrase_of("thread %d", thread_id());
    if (this_thread.is_ours)
        pthread_getname_np(pthread_self(), name.chars, sizeof name.chars);
    lane_run = run;
    return lane = trace_add_lane(name.chars);
}

struct trace_writer *trace_take_shared_writer(void) {
    lock_take(&shared_writer_lock);
    return &trace.writers[trace.worker_count];
}

struct trace_writer *trace_take_writer(void) {
    return this_thread.trace_writer ? this_thread.trace_writer : trace_take_shared_writer();
}

void trace_end_own_slice(const char *failure) {
    if (!settings.trace)
        return;
    struct trace_writer *writer = trace_take_writer();
    writer_end(writer, trace_own_lane(), failure ? OUTCOME_FAILED : NO_STRING, failure);
    trace_drop_writer(writer);
}

void trace_drop_writer(struct trace_writer *writer) {
    if (!writer->lane)
        lock_drop(&shared_writer_lock);
}
