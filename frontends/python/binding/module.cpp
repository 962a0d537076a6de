/* The module rigel._core. interpreter.hpp is the place to start reading. */
#define DEFINES_NUMPY_TABLE
#include "numpy.hpp"

NB_MODULE(_core, module) {
    if (PyArray_ImportNumPyAPI() < 0)
        throw nb::python_error();
    nb::set_leak_warnings(false); /* a program's globals may well outlast the module */
    bind_runtime(module);
    bind_guards(module);
    bind_handles(module);
    bind_tasks(module);
    bind_store(module);
}
