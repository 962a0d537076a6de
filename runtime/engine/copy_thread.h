/* The thread that performs the copies of one lane of a device, and wakes what was parked on them. A
 * copy from pageable memory blocks its caller, so it cannot be made by the device thread: this is
 * what lets every copy overlap kernels. */
#ifndef RIGEL_ENGINE_COPY_THREAD_H
#define RIGEL_ENGINE_COPY_THREAD_H

/* `arg` is a struct copy_thread. */
void copy_thread_main(void *arg);

#endif
