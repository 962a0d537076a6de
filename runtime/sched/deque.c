#include "sched/deque.h"

#include <sys/mman.h>

#define DEQUE_BYTES (DEQUE_ROOM * sizeof(struct deque_entry))

rigel_status deque_open(struct deque *deque) {
    void *memory =
        mmap(NULL, DEQUE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return fail(RIGEL_ENOMEM, "out of memory for the queues of the workers");
    deque->entries = memory;
    return RIGEL_OK;
}

void deque_close(struct deque *deque) {
    if (deque->entries)
        munmap(deque->entries, DEQUE_BYTES);
    deque->entries = NULL;
}
