/* A hold without sequential consistency. Rigel's holds always keep their place in the order, so a
 * loose or bypassing task stands in: its body grants the hold, and its end waits for the release.
 */
#ifndef RIGEL_STARPU_STAND_IN_H
#define RIGEL_STARPU_STAND_IN_H

#include "data/handle.h"

/* These give 0 or a negative errno. The callback gets no buffer. */
int stand_in_acquire(call_site site, data_record *handle, rigel_mode mode);
int stand_in_acquire_async(call_site site, data_record *handle, rigel_mode mode, bool bypasses,
                           rigel_acquired *callback, void *arg);

/* How many holds from stand_in_acquire the program has now. Rigel counts each as a pending task. */
size_t stand_in_count(void);

/* Ends such a hold, or only its right to write. False if the handle has none. */
bool stand_in_release(call_site site, data_record *handle, bool ends);

#endif
