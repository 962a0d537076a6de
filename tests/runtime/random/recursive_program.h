/* Seeded random programs whose tasks have children, which check themselves against a sequential
 * run.
 *
 * All that a body does follows from its seed and the shapes of its operands. The program first runs
 * as plain calls, and notes a digest of the data wherever a body may look at it. As tasks, it must
 * find the same digests. */
#ifndef RIGEL_TESTS_RECURSIVE_PROGRAM_H
#define RIGEL_TESTS_RECURSIVE_PROGRAM_H

#include <stdint.h>

/* Rigel must be running, and has no task or handle left afterwards. Each thread of the program
 * takes that many steps. */
void run_recursive_program(uint64_t seed, int steps);

#endif
