#ifndef RIGEL_ENGINE_PEERS_H
#define RIGEL_ENGINE_PEERS_H

#include "device/device.h"

/* Whether direct copies from `peer` into `device` exist and deliver the right bytes. On some boards
 * and virtual machines they succeed and do not. For the thread of the device's inward lane. */
bool peers_test(struct device *device, struct device *peer);

#endif
