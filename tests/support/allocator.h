/* Stands between the library and the allocator, in the suites that are linked with WRAP_ALLOCATOR.
 * It does not see what shared libraries allocate, such as the CUDA driver. */
#ifndef RIGEL_TESTS_ALLOCATOR_H
#define RIGEL_TESTS_ALLOCATOR_H

#include <stdbool.h>

/* Refuses the nth allocation or thread from now on, and if `lasting` all later ones. 0: none. */
void refuse_request(long nth, bool lasting);
bool was_refused(void);

/* Blocks not freed and threads not joined. */
long resources_held(void);
long bytes_held(void); /* in those blocks */

#endif
