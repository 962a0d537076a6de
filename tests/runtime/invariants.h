/* What is true of the task graph and of the replicas at every moment. */
#ifndef RIGEL_TESTS_INVARIANTS_H
#define RIGEL_TESTS_INVARIANTS_H

/* The first invariant that does not hold, or NULL. Rigel must be running, and may be busy: this
 * takes the graph lock and the data lock. The program must link the library's objects, not
 * librigel.so. */
const char *broken_invariant(void);

/* How often to recount before a difference in the graph's counts is taken to be lasting. */
extern int invariant_patience;

#endif
