#include "sched/peers.h"

#include "base/log.h"
#include "data/transfer.h"

#include <stdlib.h>

enum {
    TEST_WORDS = 1 << 18 /* 1 MiB: small copies can take another path in the driver */
};

static const size_t TEST_BYTES = TEST_WORDS * sizeof(uint32_t);

static bool copy_now(struct device *device, struct copy_end to, struct copy_end from) {
    return !device->driver->copy(device, LANE_IN, &(struct copy){to, from, TEST_BYTES, 1, 1}) &&
           !device->driver->drain(device, LANE_IN);
}

static struct copy_end end_at(void *ptr, bool on_host) {
    return (struct copy_end){ptr, TEST_BYTES, TEST_BYTES, on_host};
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
                     uint32_t *words) {
    if (!copy_now(device, end_at(near, false), end_at(words, true)))
        return false;
    for (size_t i = 0; i < TEST_WORDS; i++)
        words[i] = pattern_at(i);
    if (!copy_now(device, end_at(far, false), end_at(words, true)) ||
        !copy_now(device, end_at(near, false), end_at(far, false)) ||
        !copy_now(device, end_at(words, true), end_at(near, false)))
        return false;
    size_t wrong = 0;
    for (size_t i = 0; i < TEST_WORDS; i++)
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
    uint32_t *words = calloc(1, TEST_BYTES);
    bool has_far = !driver->attach(peer) && !driver->allocate(peer, TEST_BYTES, &far);
    bool has_near = !driver->attach(device) && !driver->allocate(device, TEST_BYTES, &near);
    bool works = words && has_far && has_near && delivers(device, peer, near, far, words);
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
