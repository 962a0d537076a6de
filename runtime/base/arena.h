/* Memory that lasts from rigel_init to shutdown, such as the tables with an entry for each device
 * or worker. Modules allocate here as they open, and so need no code to free it. Only the thread
 * that starts and stops Rigel calls this module, so it has no lock. */
#ifndef RIGEL_BASE_ARENA_H
#define RIGEL_BASE_ARENA_H

#include <rigel.h>

/* Points `pointer` at `count` zeroed objects of its type, aligned to a cache line. Returns a
 * status. The pointer itself must last until arena_free, which sets it to NULL. */
#define ARENA_ALLOC(pointer, count) arena_alloc(&(pointer), (size_t)(count), sizeof *(pointer))

rigel_status arena_alloc(void *pointer, size_t count, size_t size);
void arena_free(void);

#endif
