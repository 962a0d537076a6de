/* Tests a pair of devices before their first direct copy, since on some boards and virtual machines
 * such a copy succeeds and delivers wrong bytes. For the copy thread of the receiving device's
 * inward lane, with no lock held. */
#ifndef RIGEL_ENGINE_PEERS_H
#define RIGEL_ENGINE_PEERS_H

#include "device/device.h"

/* Whether direct copies from `peer` into `device` exist and deliver the right bytes. */
bool peers_test(struct device *device, struct device *peer);

#endif
