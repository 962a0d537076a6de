#include "data/host_limit.h"

#include "base/settings.h"
#include "data/handle.h"
#include "device/host.h"

enum {
    MARGINS_IN_QUOTA = 64, /* one is left for page tables, stacks and what comes between looks */
    LOOKS_IN_QUOTA = 256   /* the cgroup is asked each time that the use grows by one such step */
};

struct host_usage host_usage;

static struct {
    size_t quota; /* of the cgroup, if the limit follows that; otherwise 0 */
    size_t ceiling, now, target;
    size_t least_used; /* since the last look */
} limit;

void host_limit_open(void) {
    struct host_memory memory = host_memory();
    size_t share =
        (memory.quota ? memory.quota : memory.physical) / (size_t)MAX(host_share.quota.count, 1);
    bool is_number = settings.host_memory && settings.host_memory != SIZE_MAX;
    host_usage = (struct host_usage){0};
    limit.quota = settings.host_memory ? 0 : memory.quota;
    limit.ceiling = limit.now = is_number     ? settings.host_memory
                                : limit.quota ? limit.quota - limit.quota / MARGINS_IN_QUOTA
                                              : SIZE_MAX;
    limit.target = is_number ? settings.host_memory : share / 4 * 3;
    limit.least_used = 0;
}

size_t host_limit_ceiling(void) {
    return limit.ceiling;
}

bool host_limit_follows_cgroup(void) {
    return limit.quota > 0;
}

size_t host_limit(void) {
    assert_held(&data_lock);
    return limit.now;
}

/* What Rigel has, and what the cgroup has left. It is always one step at least, so that a program
 * whose own memory fills the cgroup can still have a few small temporaries. */
static size_t ask_cgroup(size_t used) {
    size_t most = used + limit.ceiling;
    return MAX(most - MIN(most, host_memory_taken()), limit.quota / LOOKS_IN_QUOTA);
}

/* Memory that is counted may have no pages yet, and the cgroup's answer is then too high. So here
 * the limit only falls. */
void host_limit_expect(size_t before, size_t after) {
    assert_held(&data_lock);
    limit.least_used = MIN(limit.least_used, before);
    if (!limit.quota || after - limit.least_used <= limit.quota / LOOKS_IN_QUOTA)
        return;
    size_t answer = ask_cgroup(before);
    limit.now = MIN(limit.now, answer);
    limit.least_used = after;
}

void host_limit_look_afresh(void) {
    assert_held(&data_lock);
    if (limit.quota)
        limit.now = ask_cgroup(host_used());
}

/* What cannot be evicted must not squeeze out all that can. */
size_t host_limit_target(void) {
    assert_held(&data_lock);
    return MIN(limit.now, MAX(limit.target, host_usage.resident + limit.target / 4));
}

struct phrase host_limit_label(void) {
    if (!limit.quota)
        return phrase_of("RIGEL_HOST_MEMORY allows %s", bytes_of(limit.now).chars);
    return phrase_of("the cgroup's limit of %s leaves Rigel %s", bytes_of(limit.quota).chars,
                     bytes_of(limit.now).chars);
}
