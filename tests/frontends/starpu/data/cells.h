/* Dense arrays of ints, of any kind, and tasks that check and change their cells.
 *
 * A test numbers the ints of an array's memory, gaps included. A box then says both which cells a
 * handle is to have and what is in them, wherever the handle's copy lies. */
#ifndef RIGEL_TESTS_CELLS_H
#define RIGEL_TESTS_CELLS_H

#include "../scene.h"

#include <rigel/ext.h>

#define BODY(name) static void name(void *buffers[], void *cl_arg STARPU_ATTRIBUTE_UNUSED)
#define KIND(name) STARPU_##name##_INTERFACE_ID

enum {
    MOST_RANK = 6,
    MARK = 1 << 24, /* above any cell's number */
    ON_CPU = 0,     /* the nodes */
    ON_DEVICE = 1
};

/* Cell (i, j, ...) is number first + i * ldn[0] + j * ldn[1] + ... */
struct box {
    enum starpu_data_interface_id kind;
    size_t rank;
    uint32_t nn[MOST_RANK], ldn[MOST_RANK];
    size_t first;
};

/* `gaps` has a bit for each axis whose stride is to be one larger than it need be. */
struct box box_of(enum starpu_data_interface_id kind, size_t rank, const uint32_t *nn,
                  unsigned gaps);
struct box narrowed(struct box box, size_t axis, uint32_t first, uint32_t length);

size_t cell_count(const struct box *box);
size_t cell_number(const struct box *box, size_t index);

/* Memory for the box, in which each int is its own number. Free it. */
int *numbered(const struct box *box);

/* NULL gives data with no home. */
starpu_data_handle_t register_box(struct box box, int *memory);

/* The box that an interface describes, with its cells numbered from `*ptr`. */
struct box box_in(void *interface, int **ptr);

/* Each of these checks that the interface has the box's kind and lengths. The first sets each cell
 * to its number and that many marks, and the second checks that it is so. */
void set_cells(void *interface, const struct box *box, int marks);
void check_cells(void *interface, const struct box *box, int marks);

/* The same as tasks on that node. The third checks the cells, and then adds a mark. */
void insert_set(unsigned node, starpu_data_handle_t handle, struct box box, int marks);
void insert_check(unsigned node, starpu_data_handle_t handle, struct box box, int marks);
void insert_mark(unsigned node, starpu_data_handle_t handle, struct box box, int marks);

/* Checks the cells in main memory, under an acquire. */
void acquire_and_check(starpu_data_handle_t handle, struct box box, int marks);

int worker_on(unsigned node);

/* The reduction adds, and its init codelet counts its calls. */
void set_sum_methods(starpu_data_handle_t handle);
extern _Atomic int init_calls;

#endif
