/* What rigel/_guard.py cannot do in Python: give an ndarray another type for a while, and look at
 * the array meanwhile. The two types have the same layout, and neither is ever freed. */
#include "handle.hpp"
#include "views.hpp"

#include <nanobind/stl/string.h>

PyTypeObject *guarded_type;

static PyArrayObject *fields_of(nb::handle array) {
    if (!is_plain_or_guarded_array(array))
        throw nb::type_error("expected a numpy.ndarray");
    return reinterpret_cast<PyArrayObject *>(array.ptr());
}

/* It is not listed, so it is never guarded. */
static nb::object plain_view(nb::handle array) {
    PyArrayObject *fields = fields_of(array);
    nb::object view = array_over(PyArray_DATA(fields), PyArray_DESCR(fields), PyArray_NDIM(fields),
                                 PyArray_DIMS(fields), PyArray_STRIDES(fields),
                                 PyArray_ISWRITEABLE(fields), last_plain_base(array.ptr()));
    unlist_array(view.ptr());
    Py_SET_TYPE(view.ptr(), &PyArray_Type);
    return view;
}

/* numpy.asarray comes this way, and so do most extensions. The buffer is that of a new view, or
 * else `a = numpy.asarray(a)` in a loop would make an ever longer chain of bases. */
static int get_buffer(PyObject *array, Py_buffer *buffer, int flags) {
    try {
        const nb::object usable =
            package("rigel._guard", "take_back_for_buffer")(nb::handle(array));
        return PyObject_GetBuffer(plain_view(usable).ptr(), buffer, flags);
    } catch (nb::python_error &error) {
        error.restore();
        return -1;
    }
}

/* If an array is guarded while another thread is in NumPy with it, NumPy makes the result of the
 * array's type. */
static PyObject *allocate_plain(PyTypeObject * /*type*/, Py_ssize_t items) {
    return PyArray_Type.tp_alloc(&PyArray_Type, items);
}

static PyTypeObject *make_guarded_type() {
    PyType_Slot slots[] = {{Py_tp_dealloc, reinterpret_cast<void *>(PyArray_Type.tp_dealloc)},
                           {Py_tp_alloc, reinterpret_cast<void *>(allocate_plain)},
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

void bind_guards(nb::module_ &module) {
    start_listing_arrays();
    guarded_type = make_guarded_type();
    module.attr("GuardedArray") = nb::handle(reinterpret_cast<PyObject *>(guarded_type));
    module.def("set_guarded", [](nb::handle array, bool is_guarded) {
        Py_SET_TYPE(fields_of(array), is_guarded ? guarded_type : &PyArray_Type);
    });
    module.def("guard_owner", [](const Gate &gate, bool is_guarded) {
        return set_type_with_views(gate.owner.ptr(), is_guarded ? guarded_type : &PyArray_Type);
    });
    module.def("end_loan", [](nb::handle lent) { set_type_with_views(lent.ptr(), guarded_type); });
    module.def(
        "list_array", [](nb::handle value) { return list_array(value.ptr()); }, nb::arg().none());
    module.def("start_listing_subclass", [](const nb::type_object &type) {
        return start_listing_subclass(reinterpret_cast<PyTypeObject *>(type.ptr()));
    });
    module.def("owner_of", [](nb::handle value) { return nb::borrow(owner_of(value.ptr())); });
    module.def("plain_view", plain_view);
    module.def("base_of", [](nb::handle array) {
        PyObject *base = PyArray_BASE(fields_of(array));
        return nb::borrow(base ? base : Py_None);
    });
}
