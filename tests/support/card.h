/* What a program does to a device behind Rigel's back. A simulated one's memory is the host's. */
#ifndef RIGEL_TESTS_CARD_H
#define RIGEL_TESTS_CARD_H

#include "support/codelets.h"

void *card_allocate(size_t bytes);
void card_free(void *ptr);

/* In either direction; finished on return. */
void card_copy(void *to, const void *from, size_t bytes);

/* These are false and 0 without a real GPU. */
bool card_has_pinned(const void *ptr);
size_t card_free_bytes(void);

/* Captures a memset on a stream of the program's, in CUDA's default mode. The end checks that the
 * capture was not spoilt, and that this thread still has that mode. */
void card_begin_capture(void);
void card_end_capture(void);

#endif
