/* Copying between two interfaces with their own copy methods, and the starpu_interface_copy calls
 * that those methods make.
 *
 * Any thread may copy, and waits until the copy is complete. The only state is thread-local. */
#ifndef RIGEL_STARPU_DATA_COPIES_H
#define RIGEL_STARPU_DATA_COPIES_H

#include "data/strided.h"

/* Copies between two interfaces of one kind, plain or managed. Returns as a body does. */
int copy_interface(const struct starpu_data_interface_ops *ops, void *from, unsigned from_node,
                   void *to, unsigned to_node);

/* Copies between two arrays of one shape. Gives 0 or a negative errno. */
int copy_strided(const struct strided *from, unsigned from_node, const struct strided *to,
                 unsigned to_node);

/* Whether there is a method for that direction. `methods` may be NULL. */
bool can_copy(const struct starpu_data_copy_methods *methods, unsigned from_node, unsigned to_node);

/* Fails a body with a message that names the interface, then `what` and the number. */
int fail_interface(const struct starpu_data_interface_ops *ops, const char *what, int number);

#endif
