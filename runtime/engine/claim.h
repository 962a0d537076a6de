/* Takes the best task from the device's queue, and claims its data: reserves its memory and starts
 * its copies. If all is there, it goes on to issue the task. For the device thread. */
#ifndef RIGEL_ENGINE_CLAIM_H
#define RIGEL_ENGINE_CLAIM_H

#include "engine/engine.h"

/* Moves one queued task a step on. False if none can move. No lock held. */
bool advance_one(struct engine *engine);

#endif
