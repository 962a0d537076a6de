/* Codelets for tests, on uint32_t data of any shape. Those in the first group run on every kind of
 * worker. */
#ifndef RIGEL_TESTS_CODELETS_H
#define RIGEL_TESTS_CODELETS_H

#include "arithmetic.h"
#include "harness.h"

extern const rigel_codelet fill;        /* W; sets every element to the uint32_t argument */
extern const rigel_codelet add;         /* RW; adds the argument */
extern const rigel_codelet copy;        /* R, W */
extern const rigel_codelet mix;         /* any operands; see arithmetic.h */
extern const rigel_codelet dawdle;      /* any operands, untouched; takes the int argument's ms */
extern const rigel_codelet failing;     /* any operands; returns 7 */
extern const rigel_codelet gate_waiter; /* any operands, untouched; runs until its gate is 1 */

extern const rigel_codelet nothing; /* CPU only */
extern const rigel_codelet blocker; /* CPU only; its argument is a pointer to a latch */

struct latch {
    atomic_int entered;
    atomic_bool open;
};

/* clang-format off */
#define NUMBER(value) {&(uint32_t){value}, sizeof(uint32_t)}
#define MILLISECONDS(value) {&(int){value}, sizeof(int)}
#define POINTER(value) {&(void *){value}, sizeof(void *)}
/* clang-format on */

/* The argument that POINTER passed. */
void *pointer_in(const rigel_call *call);

/* The POINTER for `gate_waiter`, whose kernel gives up after 9 s. rigel_free frees it. */
atomic_int *closed_gate(void);

/* Registers `count` numbers; `values` may be NULL. */
rigel_handle numbers(const char *name, uint32_t *values, size_t count);

/* Acquires, checks that all elements are alike, releases, and returns their value. */
uint32_t value_of(rigel_handle handle);

#endif
