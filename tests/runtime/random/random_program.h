/* Seeded random programs, which check themselves against a sequential run.
 *
 * Several threads submit at once. Each has data of its own, with a model that it updates as it
 * submits; all of them also read one shared table, whole or in pieces, and add into one shared
 * total.
 *
 * The model also tracks poison by cell. What Rigel hands out must equal it, and what it knows to be
 * poisoned must be refused. Unless a device fails, nothing else may be. */
#ifndef RIGEL_TESTS_RANDOM_PROGRAM_H
#define RIGEL_TESTS_RANDOM_PROGRAM_H

#include <stdint.h>

/* How the data comes home. */
enum ending {
    BY_SHUTDOWN,
    BY_UNREGISTERING
};

enum faults {
    NO_FAULTS,
    FAILING_BODIES,
    FAILING_DEVICES /* besides bodies, as RIGEL_SIM has it; that needs a CPU worker */
};

struct tally {
    uint64_t graph_launches;
    uint64_t good_reads, failed_reads; /* under holds */
    uint64_t lost_devices;
};

/* Rigel must be running. Adds to the tally. */
void run_random_program(uint64_t seed, int steps, enum ending ending, enum faults faults,
                        struct tally *tally);

#endif
