#include "views.hpp"

#include <array>
#include <unordered_map>
#include <unordered_set>

using Arrays = std::unordered_set<PyObject *>;

/* An array has no base yet when it is allocated, and most are freed before anyone asks. So it
 * starts in a nursery, and is sorted by its owner at the next question, if it is still alive.
 * Without a GIL there are many nurseries, so that threads which make arrays seldom meet. */
struct alignas(64) Nursery {
    nb::ft_mutex mutex;
    Arrays arrays;
};

struct List {
    std::array<Nursery, has_gil ? 1 : 64> nurseries;
    nb::ft_mutex mutex; /* for the two below; it is taken before a nursery's */
    std::unordered_map<PyObject *, PyObject *> owners;
    std::unordered_map<PyObject *, Arrays> views; /* by owner */
};

static List *list; /* never freed, since arrays outlive this module */
static allocfunc numpys_allocate;
static destructor numpys_free;
/* The base of what as_strided and sliding_window_view give. Its attribute `base` is the array. */
static PyTypeObject *stride_trick_type;

static Nursery &nursery_of(PyObject *array) {
    constexpr int page_bits = 16; /* a thread allocates from pages of its own */
    return list
        ->nurseries[(reinterpret_cast<uintptr_t>(array) >> page_bits) % list->nurseries.size()];
}

static PyArrayObject_fields *fields_of(PyObject *array) {
    return reinterpret_cast<PyArrayObject_fields *>(array);
}

PyObject *owner_of(PyObject *array) {
    PyObject *owner = array;
    for (;;) {
        PyObject *base = fields_of(array)->base;
        if (base && PyMemoryView_Check(base))
            base = PyMemoryView_GET_BASE(base);
        else if (base && Py_IS_TYPE(base, stride_trick_type))
            base = nb::getattr(base, "base", nb::none()).ptr();
        if (base && is_plain_or_guarded_array(base))
            owner = base;
        else if (!base || !PyArray_Check(base))
            return owner;
        array = base;
    }
}

static bool add_to_nursery(PyObject *array) {
    Nursery &nursery = nursery_of(array);
    const nb::ft_lock_guard lock(nursery.mutex);
    return nursery.arrays.insert(array).second;
}

static bool remove_from_nursery(PyObject *array) {
    Nursery &nursery = nursery_of(array);
    const nb::ft_lock_guard lock(nursery.mutex);
    return nursery.arrays.erase(array);
}

void unlist_array(PyObject *array) {
    if (remove_from_nursery(array))
        return;
    const nb::ft_lock_guard lock(list->mutex);
    const auto entry = list->owners.extract(array);
    if (!entry)
        return;
    list->views.erase(array);
    if (const auto others = list->views.find(entry.mapped()); others != list->views.end()) {
        others->second.erase(array);
        if (others->second.empty())
            list->views.erase(others);
    }
}

/* Needs the list's mutex. */
static void sort_nursery(Nursery &nursery) {
    const nb::ft_lock_guard lock(nursery.mutex);
    for (auto next = nursery.arrays.begin(); next != nursery.arrays.end();) {
        PyObject *array = *next;
        if (!has_gil && !fields_of(array)->base && !(fields_of(array)->flags & NPY_ARRAY_OWNDATA)) {
            ++next; /* another thread may still be making it */
            continue;
        }
        PyObject *owner = list->owners[array] = owner_of(array);
        if (owner != array)
            list->views[owner].insert(array);
        next = nursery.arrays.erase(next);
    }
}

std::string set_type_with_views(PyObject *owner, PyTypeObject *type) {
    const nb::ft_lock_guard lock(list->mutex);
    for (Nursery &nursery : list->nurseries)
        sort_nursery(nursery);
    Py_SET_TYPE(owner, type);
    const auto found = list->views.find(owner);
    if (found == list->views.end())
        return "";
    const char *other = "";
    for (PyObject *view : found->second) {
        if (is_plain_or_guarded_array(view))
            Py_SET_TYPE(view, type);
        else
            other = Py_TYPE(view)->tp_name;
    }
    return other;
}

static PyObject *list_new(PyObject *array) noexcept {
    if (!array)
        return nullptr;
    fields_of(array)->base = nullptr;
    fields_of(array)->flags = 0;
    try {
        add_to_nursery(array);
        return array;
    } catch (const std::bad_alloc &) {
        Py_TYPE(array)->tp_free(array);
        return PyErr_NoMemory();
    }
}

static PyObject *allocate_array(PyTypeObject *type, Py_ssize_t items) noexcept {
    PyObject *array = numpys_allocate(type, items);
    return type == &PyArray_Type ? list_new(array) : array;
}

static PyObject *allocate_of_subclass(PyTypeObject *type, Py_ssize_t items) noexcept {
    return list_new(PyType_GenericAlloc(type, items));
}

static void free_array(PyObject *array) noexcept {
    unlist_array(array);
    if (Py_IS_TYPE(array, guarded_type)) /* last, since another thread may guard what is listed */
        Py_SET_TYPE(array, &PyArray_Type);
    numpys_free(array);
}

bool start_listing_subclass(PyTypeObject *type) {
    if (type->tp_alloc != PyType_GenericAlloc)
        return false;
    /* Only a class written in Python, as the stride trick's is, is sure to reach free_array. */
    for (const PyTypeObject *each = type; each != &PyArray_Type; each = each->tp_base)
        if (each->tp_dealloc != stride_trick_type->tp_dealloc)
            return false;
    type->tp_alloc = allocate_of_subclass;
    return true;
}

bool list_array(PyObject *value) {
    if (!is_plain_or_guarded_array(value) && Py_TYPE(value)->tp_alloc != allocate_of_subclass)
        return false;
    const nb::ft_lock_guard lock(list->mutex);
    return !list->owners.count(value) && add_to_nursery(value);
}

void start_listing_arrays() {
    const nb::object trick = nb::module_::import_("numpy.lib.stride_tricks").attr("as_strided")(0);
    stride_trick_type = Py_TYPE(fields_of(trick.ptr())->base);
    list = new List;
    numpys_allocate = PyArray_Type.tp_alloc;
    numpys_free = PyArray_Type.tp_dealloc;
    /* In this order, so that no array is listed and then freed unseen. */
    PyArray_Type.tp_dealloc = free_array;
    PyArray_Type.tp_alloc = allocate_array;
}
