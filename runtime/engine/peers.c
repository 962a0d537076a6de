#include "engine/peers.h"

#include "base/log.h"
#include "data/transfer.h"

#include <stdlib.h>

/* Small copies can take another path in the driver, so the test copies 1 MiB if both hold that. */
static size_t words_to_test(const struct device *device, const struct device *peer) {
    size_t room = MIN(device->memory, peer->memory);
    return (MIN(room, (size_t)1 << 20) + sizeof(uint32_t) - 1) / sizeof(uint32_t);
}

static bool move(struct device *device, void *to, bool to_host, void *from, bool from_host,
                 size_t bytes) {
    struct copy copy = {{to, bytes, bytes, to_host}, {from, bytes, bytes, from_host}, bytes, 1, 1};
    return copy_now(device, LANE_IN, copy) == RIGEL_OK;
}

static uint32_t pattern_at(size_t index) {
    return (uint32_t)(index + 1) * 0x9e3779b9U;
}

/* A pair that corrupts one way is not trusted the other way. False if that has been found out
 * meanwhile by the peer's own test. */
static bool distrust_pair(const struct device *device, const struct device *peer) {
    LOCK_SCOPE(&data_lock);
    bool is_news = atomic_exchange(transfer_path(device, peer), PATH_THROUGH_HOST) == PATH_UNTESTED;
    atomic_store(transfer_path(peer, device), PATH_THROUGH_HOST);
    return is_news;
}

/* The target starts as zeros, since a broken copy often does nothing at all. */
static bool delivers(struct device *device, struct device *peer, void *near, void *far,
                     uint32_t *words, size_t count) {
    size_t bytes = count * sizeof *words;
    if (!move(device, near, false, words, true, bytes))
        return false;
    for (size_t i = 0; i < count; i++)
        words[i] = pattern_at(i);
    if (!move(device, far, false, words, true, bytes) ||
        !move(device, near, false, far, false, bytes) ||
        !move(device, words, true, near, false, bytes))
        return false;
    size_t wrong = 0;
    for (size_t i = 0; i < count; i++)
        wrong += words[i] != pattern_at(i);
    if (wrong && distrust_pair(device, peer))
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
    bool has_far = false;
    if (!device_make_current(peer)) {
        has_far = !driver->allocate(peer, bytes, &far);
        device_leave(peer);
    }
    bool has_near = !driver->allocate(device, bytes, &near);
    bool works = words && has_far && has_near && delivers(device, peer, near, far, words, count);
    if (has_near)
        driver->free(device, near);
    if (has_far && !device_make_current(peer)) {
        driver->free(peer, far);
        device_leave(peer);
    }
    free(words);
    return works;
}
