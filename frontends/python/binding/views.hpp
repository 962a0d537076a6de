/* Knows every NumPy view of an array's memory, wherever the program keeps it.
 *
 * NumPy links a view to its base, but no base to its views, and the garbage collector does not see
 * arrays at all. So the type ndarray gets functions to allocate and free that also keep a list. */
#ifndef RIGEL_PYTHON_VIEWS_HPP
#define RIGEL_PYTHON_VIEWS_HPP

#include "numpy.hpp"

#include <string>

/* Lists each plain ndarray that is made from now on. */
void start_listing_arrays();

/* The same for a subclass written in Python, which has an allocator of its own. False if nothing
 * has changed. */
bool start_listing_subclass(PyTypeObject *type);

/* For an array that is older than those calls, and its bases. False if they were listed already, or
 * are of no type that the calls cover. */
bool list_array(PyObject *value);
void unlist_array(PyObject *array);

/* The last in the chain of bases that is an array, a bytearray, an array.array or an mmap; or else
 * the value itself. */
PyObject *owner_of(PyObject *value);
/* The last that is a plain ndarray, for a value that is one. */
PyObject *last_plain_base(PyObject *array);

/* Gives that type to the plain ones among an owner and its views. Returns the name of the type of
 * another of them that the program can reach, or "". The caller has one reference to the owner. */
std::string set_type_with_views(PyObject *owner, PyTypeObject *type);

/* Comes with each submit. While another thread was guarding an array, this one may have made views
 * of it, which must not be left as they are. */
void guard_new_views();

#endif
