/* What rigel/_guard.py cannot do in Python: give an ndarray another type for a while, and look at
 * the array meanwhile. The two types have the same layout, and neither is ever freed. */
#include "views.hpp"

#include <nanobind/stl/string.h>

PyTypeObject *guarded_type;

static PyArrayObject *fields_of(nb::handle array) {
    if (!is_plain_or_guarded_array(array))
        throw nb::type_error("expected a numpy.ndarray");
    return reinterpret_cast<PyArrayObject *>(array.ptr());
}

/* numpy.asarray comes this way, and so do most extensions. */
static int get_buffer(PyObject *array, Py_buffer *buffer, int flags) {
    try {
        return PyObject_GetBuffer(
            package("rigel._guard", "take_back_for_buffer")(nb::handle(array)).ptr(), buffer,
            flags);
    } catch (nb::python_error &error) {
        error.restore();
        return -1;
    }
}

static PyTypeObject *make_guarded_type() {
    PyType_Slot slots[] = {{Py_tp_dealloc, reinterpret_cast<void *>(PyArray_Type.tp_dealloc)},
                           {Py_bf_getbuffer, reinterpret_cast<void *>(get_buffer)},
                           {0, nullptr}};
    PyType_Spec spec = {"rigel.ArrayInUseByTasks", static_cast<int>(PyArray_Type.tp_basicsize), 0,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    auto *type = reinterpret_cast<PyTypeObject *>(PyType_FromSpec(&spec));
    if (!type)
        throw nb::python_error();
    type->tp_weaklistoffset = PyArray_Type.tp_weaklistoffset;
    return type;
}

static nb::object owner_of_array(nb::handle array) {
    return nb::borrow(owner_of(reinterpret_cast<PyObject *>(fields_of(array))));
}

/* It is not listed, so it is never guarded. */
static nb::object plain_view(nb::handle array) {
    PyArrayObject *fields = fields_of(array);
    nb::object view = array_over(PyArray_DATA(fields), PyArray_DESCR(fields), PyArray_NDIM(fields),
                                 PyArray_DIMS(fields), PyArray_STRIDES(fields),
                                 PyArray_ISWRITEABLE(fields), owner_of_array(array));
    unlist_array(view.ptr());
    Py_SET_TYPE(view.ptr(), &PyArray_Type);
    return view;
}

void bind_guards(nb::module_ &module) {
    start_listing_arrays();
    guarded_type = make_guarded_type();
    module.attr("GuardedArray") = nb::handle(reinterpret_cast<PyObject *>(guarded_type));
    module.def("set_guarded", [](nb::handle array, bool is_guarded) {
        Py_SET_TYPE(fields_of(array), is_guarded ? guarded_type : &PyArray_Type);
    });
    module.def("set_guarded_with_views", [](nb::handle array, bool is_guarded) {
        return set_type_with_views(owner_of_array(array).ptr(),
                                   is_guarded ? guarded_type : &PyArray_Type);
    });
    module.def(
        "list_array", [](nb::handle value) { return list_array(value.ptr()); }, nb::arg().none());
    module.def("start_listing_subclass", [](nb::type_object type) {
        return start_listing_subclass(reinterpret_cast<PyTypeObject *>(type.ptr()));
    });
    module.def("owner_of", owner_of_array);
    module.def("plain_view", plain_view);
    module.def("base_of", [](nb::handle array) {
        PyObject *base = PyArray_BASE(fields_of(array));
        return nb::borrow(base ? base : Py_None);
    });
}
