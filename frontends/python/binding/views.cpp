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
    nb::ft_mutex mutex; /* for those below; it is taken before a nursery's */
    std::unordered_map<PyObject *, PyObject *> owners;
    std::unordered_map<PyObject *, Arrays> views; /* by owner */
    Arrays guarded_owners;
};

static List *list;                        /* never freed, since arrays outlive this module */
static thread_local bool has_made_arrays; /* since it last sorted the nurseries */
static allocfunc numpys_allocate;
static destructor numpys_free;
/* The base of what as_strided and sliding_window_view give. Its attribute `base` is the array. */
static PyTypeObject *stride_trick_type;
static PyTypeObject *mmap_type, *array_array_type;

static Nursery &nursery_of(PyObject *array) {
    constexpr int page_bits = 16; /* a thread allocates from pages of its own */
    return list
        ->nurseries[(reinterpret_cast<uintptr_t>(array) >> page_bits) % list->nurseries.size()];
}

static PyArrayObject_fields *fields_of(PyObject *array) {
    return reinterpret_cast<PyArrayObject_fields *>(array);
}

static bool is_array(PyObject *value) {
    return Py_IS_TYPE(value, guarded_type) || PyArray_Check(value);
}

/* What the value has its memory from; NULL if that is unknown, or itself. */
static PyObject *base_of(PyObject *value) {
    if (is_array(value))
        return fields_of(value)->base;
    if (PyMemoryView_Check(value))
        return reinterpret_cast<PyMemoryViewObject *>(value)->flags & _Py_MEMORYVIEW_RELEASED
                   ? nullptr
                   : PyMemoryView_GET_BASE(value);
    if (PyArray_IsScalar(value, Void)) /* a record of a structured array */
        return reinterpret_cast<PyVoidScalarObject *>(value)->base;
    return Py_IS_TYPE(value, stride_trick_type) ? nb::getattr(value, "base", nb::none()).ptr()
                                                : nullptr;
}

PyObject *owner_of(PyObject *value) {
    for (PyObject *link = value; link; link = base_of(link))
        if (is_array(link) || PyByteArray_Check(link) || PyObject_TypeCheck(link, mmap_type) ||
            PyObject_TypeCheck(link, array_array_type))
            value = link;
    return value;
}

PyObject *last_plain_base(PyObject *array) {
    for (PyObject *link = array; link; link = base_of(link))
        if (is_plain_or_guarded_array(link))
            array = link;
    return array;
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
    list->guarded_owners.erase(array);
    if (const auto others = list->views.find(entry.mapped()); others != list->views.end()) {
        others->second.erase(array);
        if (others->second.empty())
            list->views.erase(others);
    }
}

/* These two need the list's mutex. */
static void sort_nursery(Nursery &nursery) {
    const nb::ft_lock_guard lock(nursery.mutex);
    for (auto next = nursery.arrays.begin(); next != nursery.arrays.end();) {
        PyObject *array = *next;
        if (!has_gil && !fields_of(array)->base && !fields_of(array)->mem_handler) {
            ++next; /* another thread may still be making it */
            continue;
        }
        PyObject *owner = list->owners[array] = owner_of(array);
        if (owner != array)
            list->views[owner].insert(array);
        if (PyArray_CheckExact(array) && list->guarded_owners.count(owner))
            Py_SET_TYPE(array, guarded_type);
        next = nursery.arrays.erase(next);
    }
}

static void sort_nurseries() {
    has_made_arrays = false;
    for (Nursery &nursery : list->nurseries)
        sort_nursery(nursery);
}

void guard_new_views() {
    if (!has_made_arrays)
        return;
    const nb::ft_lock_guard lock(list->mutex);
    sort_nurseries();
}

/* The program can reach what has more references than the views that are based on it. An mmap is
 * left out: whoever made it keeps it, as numpy.memmap and SharedMemory do, but seldom reads it. */
static const char *find_reachable_other(PyObject *owner, const Arrays &views) {
    std::unordered_map<PyObject *, Py_ssize_t> others; /* each with its known references */
    if (!is_plain_or_guarded_array(owner) && !PyObject_TypeCheck(owner, mmap_type))
        others[owner] = 1;
    for (PyObject *view : views)
        if (!is_plain_or_guarded_array(view))
            others[view] = 0;
    for (auto view = views.begin(); !others.empty() && view != views.end(); ++view) {
        PyObject *base = base_of(*view);
        const auto found = others.find(base && PyMemoryView_Check(base) ? base_of(base) : base);
        if (found != others.end())
            found->second++;
    }
    for (const auto &[other, known] : others)
        if (Py_REFCNT(other) > known)
            return Py_TYPE(other)->tp_name;
    return "";
}

std::string set_type_with_views(PyObject *owner, PyTypeObject *type) {
    const nb::ft_lock_guard lock(list->mutex);
    sort_nurseries();
    if (type == guarded_type)
        list->guarded_owners.insert(owner);
    else
        list->guarded_owners.erase(owner);
    const Arrays none;
    const auto found = list->views.find(owner);
    const Arrays &views = found == list->views.end() ? none : found->second;
    if (is_plain_or_guarded_array(owner))
        Py_SET_TYPE(owner, type);
    for (PyObject *view : views)
        if (is_plain_or_guarded_array(view))
            Py_SET_TYPE(view, type);
    return type == guarded_type ? find_reachable_other(owner, views) : "";
}

static PyObject *list_new(PyObject *array) noexcept {
    if (!array)
        return nullptr;
    fields_of(array)->base = nullptr;
    fields_of(array)->mem_handler = nullptr;
    try {
        add_to_nursery(array);
        has_made_arrays = true;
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
    const nb::ft_lock_guard lock(list->mutex);
    bool has_new = false;
    for (PyObject *link = value; link; link = base_of(link))
        if (is_plain_or_guarded_array(link) || Py_TYPE(link)->tp_alloc == allocate_of_subclass)
            has_new |= !list->owners.count(link) && add_to_nursery(link);
    return has_new;
}

static PyTypeObject *type_from(const char *module, const char *name) {
    nb::object type = nb::module_::import_(module).attr(name);
    return reinterpret_cast<PyTypeObject *>(type.release().ptr());
}

void start_listing_arrays() {
    const nb::object trick = nb::module_::import_("numpy.lib.stride_tricks").attr("as_strided")(0);
    stride_trick_type = Py_TYPE(fields_of(trick.ptr())->base);
    mmap_type = type_from("mmap", "mmap");
    array_array_type = type_from("array", "array");
    list = new List;
    numpys_allocate = PyArray_Type.tp_alloc;
    numpys_free = PyArray_Type.tp_dealloc;
    /* In this order, so that no array is listed and then freed unseen. */
    PyArray_Type.tp_dealloc = free_array;
    PyArray_Type.tp_alloc = allocate_array;
}
