/* The records of a task file, which write.c writes and load.c reads. In their order:
 *
 * - a struct task_record;
 * - texts: the executable's name, the codelet's spelled name, the submit's file, the worker's name;
 * - the parts, as parts.c writes them. The argument is the first;
 * - for each operand, a struct operand_record. Unless it repeats an earlier operand, there follow
 *   its name and then either its elements without gaps, or the rigel_array and rigel_type lists of
 *   its layout and each of those arrays. Contents that the task does not read are empty records.
 *
 * A change here needs a new FORMAT in records.c. */
#ifndef RIGEL_TASKFILE_CONTENTS_H
#define RIGEL_TASKFILE_CONTENTS_H

#include "taskfile/binaries.h"

#include <rigel.h>

enum {
    KEPT_ALIGNMENT = 256 /* an operand keeps its address modulo this, as cudaMalloc aligns */
};

enum worker_kind {
    WORKER_CPU,
    WORKER_GPU,
    WORKER_SIMULATED
};

struct task_record {
    uint64_t executable;      /* its fingerprint */
    struct binary_place body; /* the CPU body, or else the CUDA body */
    uint64_t namesake;        /* see graph/identity.h */
    uint64_t context_part;    /* has the context if that is the task's own; otherwise 0 */
    uint64_t worker_kind;
    uint64_t device; /* its index, unless the worker was a CPU */
    uint64_t fp_mode;
    uint64_t line; /* of the submit */
    uint64_t operand_count;
};

struct operand_record {
    uint64_t same_as; /* the first operand with this handle. If that is another, the rest is 0. */
    uint64_t mode;    /* RIGEL_READ, RIGEL_WRITE, both, or RIGEL_SCRATCH_SPACE */
    rigel_handle handle; /* as the program knew it */
    uint64_t type;
    double tolerance;

    /* Of plain data. It lies at `offset` in a block of `block_size` bytes. Operands that overlap
     * share a block, which is named by the first of them. */
    uint64_t nx, ny, nz, ldy, ldz, element_size;
    uint64_t block, offset, block_size;

    /* Of custom data: the part that is its descriptor. The next one has the layout's `used`. */
    uint64_t descriptor_part;
    uint64_t array_count; /* 0 for plain data */
};

#endif
