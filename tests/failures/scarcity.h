/* Stands between the library and the allocator, through the linker's --wrap. */
#ifndef RIGEL_TESTS_FAILURES_SCARCITY_H
#define RIGEL_TESTS_FAILURES_SCARCITY_H

#include <stdbool.h>

/* Refuses the nth allocation or thread from now on, and if `lasting` all later ones. 0: none. */
void refuse_request(long nth, bool lasting);
bool was_refused(void);

/* Blocks not freed and threads not joined. */
long resources_held(void);

#endif
