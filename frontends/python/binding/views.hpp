/* Knows every NumPy view of an array's memory, wherever the program keeps it.
 *
 * NumPy links a view to its base, but no base to its views, and the garbage collector does not see
 * arrays at all. So the type ndarray is given functions to allocate and free that also keep a list.
 */
#ifndef RIGEL_PYTHON_VIEWS_HPP
#define RIGEL_PYTHON_VIEWS_HPP

#include "numpy.hpp"

#include <string>

/* Lists each plain ndarray that is made from now on. */
void start_listing_arrays();

/* The same for a subclass written in Python, which has an allocator of its own. False if nothing
 * has changed. */
bool start_listing_subclass(PyTypeObject *type);

/* For an array that is older than those calls. False if it was listed already, or is of no type
 * that they cover. */
bool list_array(PyObject *value);
void unlist_array(PyObject *array);

/* The last plain ndarray in the chain of bases, or else the array itself. */
PyObject *owner_of(PyObject *array);

/* Gives that type to an owner and to its plain views. Returns the name of another view's type, or
 * "" if all are plain. */
std::string set_type_with_views(PyObject *owner, PyTypeObject *type);

#endif
