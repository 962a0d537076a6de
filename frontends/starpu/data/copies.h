#ifndef RIGEL_STARPU_DATA_COPIES_H
#define RIGEL_STARPU_DATA_COPIES_H

#include "base/layer.h"

/* Copies between two interfaces of one kind, plain or not. Returns as a body does. */
int copy_interface(const struct starpu_data_interface_ops *ops, void *from, unsigned from_node,
                   void *to, unsigned to_node);

bool can_copy(const struct starpu_data_copy_methods *methods, unsigned from_node, unsigned to_node);

int fail_interface(const struct starpu_data_interface_ops *ops, const char *what, int number);

#endif
