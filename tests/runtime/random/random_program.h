/* Seeded random programs, which check themselves against a sequential run.
 *
 * Several threads submit at once. Each has data of its own, with a model that it updates as it
 * submits; all of them also read one shared table, whole or in pieces, and add into one shared
 * total.
 */
#ifndef RIGEL_TESTS_RANDOM_PROGRAM_H
#define RIGEL_TESTS_RANDOM_PROGRAM_H

#include <stdint.h>

/* How the data comes home. */
enum ending {
    BY_SHUTDOWN,
    BY_UNREGISTERING
};

/* Rigel must be running. Returns how many CUDA graphs its devices had launched by the end. */
uint64_t run_random_program(uint64_t seed, int steps, enum ending ending);

#endif
