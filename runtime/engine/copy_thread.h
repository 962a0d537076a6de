/* A copy thread performs the copies of one lane of a device, and wakes what was parked on them. A
 * copy from pageable memory blocks its caller, so the device thread must not make it: with threads
 * of their own, all copies can overlap kernels. No lock is held during a copy. */
#ifndef RIGEL_ENGINE_COPY_THREAD_H
#define RIGEL_ENGINE_COPY_THREAD_H

/* `arg` is a struct copy_thread. */
void copy_thread_main(void *arg);

#endif
