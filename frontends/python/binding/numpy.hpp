/* NumPy's C interface. Its table of functions is defined in module.cpp. */
#ifndef RIGEL_PYTHON_NUMPY_HPP
#define RIGEL_PYTHON_NUMPY_HPP

#include "interpreter.hpp"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL rigel_numpy_table
#ifndef DEFINES_NUMPY_TABLE
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>
#include <numpy/arrayscalars.h>

/* An array over memory that `owner` keeps alive. */
inline nb::object array_over(void *ptr, PyArray_Descr *dtype, int ndim, const npy_intp *shape,
                             const npy_intp *strides, bool is_writable, nb::handle owner) {
    Py_INCREF(dtype);
    nb::object array =
        nb::steal(PyArray_NewFromDescr(&PyArray_Type, dtype, ndim, shape, strides, ptr,
                                       is_writable ? NPY_ARRAY_WRITEABLE : 0, nullptr));
    if (!array || PyArray_SetBaseObject(reinterpret_cast<PyArrayObject *>(array.ptr()),
                                        owner.inc_ref().ptr()))
        throw nb::python_error();
    return array;
}

/* The type that an ndarray has while tasks use its memory: see rigel/_guard.py. */
extern PyTypeObject *guarded_type;

inline bool is_plain_or_guarded_array(nb::handle value) {
    return PyArray_CheckExact(value.ptr()) || Py_IS_TYPE(value.ptr(), guarded_type);
}

#endif
