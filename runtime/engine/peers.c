#include "engine/peers.h"

#include "base/log.h"
#include "data/transfer.h"

#include <stdlib.h>

/* Small copies can take another path in the driver, so this is 1 MiB if both devices hold that. */
static size_t words_to_test(const struct device *device, const struct device *peer) {
    size_t room = MIN(device->memory, peer->memory);
    return (MIN(room, (size_t)1 << 20) + sizeof(uint32_t) - 1) / sizeof(uint32_t);
}

static bool copy_now(struct device *device, struct copy_end to, struct copy_end from,
                     size_t bytes) {
    return !device->driver->copy(device, LANE_IN, &(struct copy){to, from, bytes, 1, 1}) &&
           !device->driver->drain(device, LANE_IN);
}

static struct copy_end end_at(void *ptr, size_t bytes, bool on_host) {
    return (struct copy_end){ptr, bytes, bytes, on_host};
}

static uint32_t pattern_at(size_t index) {
    return (uint32_t)(index + 1) * 0x9e3779b9U;
}

/* A pair that corrupts one way is not trusted the other way. False if that has been found out
 * meanwhile by the peer's own test. */
static bool condemn(const struct device *device, const struct device *peer) {
    lock_take(&data_lock);
    bool is_news = atomic_exchange(transfer_path(device, peer), PATH_THROUGH_HOST) == PATH_UNTESTED;
    atomic_store(transfer_path(peer, device), PATH_THROUGH_HOST);
    lock_drop(&data_lock);
    return is_news;
}

/* The target starts as zeros, since a broken copy often does nothing at all. */
static bool delivers(struct device *device, struct device *peer, void *near, void *far,
                     uint32_t *words, size_t count) {
    size_t bytes = count * sizeof *words;
    struct copy_end here = end_at(near, bytes, false), there = end_at(far, bytes, false);
    struct copy_end host = end_at(words, bytes, true);
    if (!copy_now(device, here, host, bytes))
        return false;
    for (size_t i = 0; i < count; i++)
        words[i] = pattern_at(i);
    if (!copy_now(device, there, host, bytes) || !copy_now(device, here, there, bytes) ||
        !copy_now(device, host, here, bytes))
        return false;
    size_t wrong = 0;
    for (size_t i = 0; i < count; i++)
        wrong += words[i] != pattern_at(i);
    if (wrong && condemn(device, peer))
        log_line(LOG_WARNING,
                 "a direct copy from %s to %s succeeded but delivered wrong bytes, so their data "
                 "goes through the host; "
                 "the usual cause is the IOMMU or PCIe ACS",
                 peer->name, device->name);
    return wrong == 0;
}

bool peers_test(struct device *device, struct device *peer) {
    const struct driver *driver = device->driver;
    if (!driver->connect(device, peer)) {
        log_line(LOG_INFO, "%s cannot copy straight from %s, so their data goes through the host",
                 device->name, peer->name);
        return false;
    }
    void *near = NULL, *far = NULL;
    size_t count = words_to_test(device, peer), bytes = count * sizeof(uint32_t);
    uint32_t *words = calloc(1, bytes);
    bool has_far = !driver->attach(peer) && !driver->allocate(peer, bytes, &far);
    bool has_near = !driver->attach(device) && !driver->allocate(device, bytes, &near);
    bool works = words && has_far && has_near && delivers(device, peer, near, far, words, count);
    if (has_near)
        driver->free(device, near);
    if (has_far) {
        driver->attach(peer);
        driver->free(peer, far);
        driver->attach(device);
    }
    free(words);
    return works;
}
