#include "handle.hpp"

#include "numpy.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

PyTypeObject *handle_type;

/* ---- The end of a handle --------------------------------------------------------------------- */

/* Unregisters a whole, or ends the view that a piece belongs to. */
struct Ending : Deferred {
    rigel_handle value;
    unsigned made_in = epoch;
    bool is_view;

    Ending(rigel_handle value, bool is_view) : value(value), is_view(is_view) {
    }
    void run() noexcept override {
        if (made_in == epoch) {
            Call scope("the end of a rigel.Data");
            if ((is_view ? rigel_unpartition_at : rigel_unregister_async_at)(value, nullptr, 0))
                rigel_error_message(); /* as after a fork; once read, it is not printed */
            scope.put_off_interruption();
        }
        delete this;
    }
};

/* Shared by the pieces of one view, which keep their whole's alive. */
struct Registration {
    std::shared_ptr<Registration> whole;
    std::unique_ptr<Ending> ending;

    Registration(rigel_handle value, std::shared_ptr<Registration> of)
        : whole(std::move(of)), ending(new Ending(value, whole != nullptr)) {
    }
    ~Registration() {
        if (Call::is_in_hook) {
            ending.release()->defer();
        } else {
            const nb::error_scope keeps_exception;
            ending.release()->run();
            run_deferred();
        }
    }
};

/* Calls a function once nothing touches the handle's memory any more. */
struct Ended : Deferred {
    nb::object function;

    void run() noexcept override {
        try {
            function();
        } catch (nb::python_error &error) {
            error.discard_as_unraisable(function);
        }
        delete this;
    }
};

static void adopt(Handle &handle, rigel_handle value, std::shared_ptr<Registration> registration) {
    handle.value = value;
    handle.made_in = epoch;
    handle.registration = std::move(registration);
}

/* ---- Making handles -------------------------------------------------------------------------- */

using Triple = std::array<size_t, 3>;

static void register_memory(Handle &handle, const std::optional<std::string> &name, int device,
                            uintptr_t address, Triple lengths, Triple strides) {
    const rigel_buffer buffer = {reinterpret_cast<void *>(address),
                                 lengths[0],
                                 lengths[1],
                                 lengths[2],
                                 strides[1] / strides[0],
                                 strides[2] / strides[0],
                                 strides[0]};
    const char *text = name ? name->c_str() : nullptr;
    rigel_handle value;
    if (device == RIGEL_HOST)
        call("rigel.data", rigel_register_at, &value, text, buffer.ptr, buffer.nx, buffer.ny,
             buffer.nz, buffer.ldy, buffer.ldz, buffer.element_size);
    else
        call("rigel.data", rigel_register_on_device_at, &value, text, device, &buffer);
    adopt(handle, value, std::make_shared<Registration>(value, nullptr));
}

static void call_at_end(Handle &handle, nb::object function) {
    auto ended = std::make_unique<Ended>();
    ended->function = std::move(function);
    call_without_site(
        "rigel.data", rigel_set_end_callback, handle.value,
        +[](void *work) { static_cast<Ended *>(work)->defer(); }, ended.get());
    static_cast<void>(ended.release()); /* Rigel has it */
}

static void partition(Handle &whole, const std::vector<Handle *> &pieces,
                      const std::array<std::vector<size_t>, 3> &lengths) {
    rigel_grid grid = {};
    for (size_t i = 0; i < lengths.size(); i++) {
        grid.parts[i] = lengths[i].size();
        grid.lengths[i] = lengths[i].empty() ? nullptr : lengths[i].data();
    }
    std::vector<rigel_handle> values(pieces.size());
    call("Data.partition", rigel_partition_at, whole.value, values.data(),
         values.size() * sizeof(rigel_handle), &grid, sizeof grid);
    const auto view = std::make_shared<Registration>(values.at(0), whole.registration);
    for (size_t i = 0; i < pieces.size(); i++)
        adopt(*pieces[i], values[i], view);
}

static void surround(Handle &halo, const Handle &piece, Triple widths) {
    rigel_handle value;
    call("Data.halo", rigel_halo_at, &value, piece.value, widths[0], widths[1], widths[2]);
    adopt(halo, value, std::make_shared<Registration>(value, piece.registration));
}

/* ---- Buffers as arrays ----------------------------------------------------------------------- */

char *Handle::locate(const rigel_buffer &buffer, Py_ssize_t *strides) const {
    const size_t elements[] = {1, buffer.ldy, buffer.ldz};
    char *first = static_cast<char *>(buffer.ptr);
    for (const Axis &axis : axes) {
        *strides = axis.step * static_cast<Py_ssize_t>(elements[axis.along] * buffer.element_size);
        first -= axis.step < 0 ? (axis.length - 1) * *strides : 0;
        strides++;
    }
    return first;
}

nb::object Handle::array(nb::handle self, const rigel_buffer &buffer, bool is_writable) const {
    npy_intp shape[NPY_MAXDIMS], strides[NPY_MAXDIMS];
    for (size_t i = 0; i < axes.size(); i++)
        shape[i] = axes[i].length;
    static char nothing; /* for empty data; given NULL, NumPy would allocate */
    char *first = locate(buffer, strides);
    return array_over(first ? first : &nothing, reinterpret_cast<PyArray_Descr *>(dtype.ptr()),
                      static_cast<int>(axes.size()), shape, strides, is_writable, self);
}

nb::object Handle::place(const rigel_buffer &buffer) const {
    Py_ssize_t strides[NPY_MAXDIMS] = {};
    const char *first = locate(buffer, strides);
    nb::list place;
    place.append(reinterpret_cast<uintptr_t>(first));
    for (size_t i = 0; i < axes.size(); i++)
        place.append(strides[i]);
    return nb::tuple(place);
}

static nb::object acquire(nb::handle_t<Handle> self, const char *name, unsigned mode) {
    const Handle &handle = *as_handle(self);
    const Site site = caller();
    rigel_buffer buffer;
    Call scope(name);
    const rigel_status status = rigel_acquire_at(handle.value, static_cast<rigel_mode>(mode),
                                                 &buffer, site.file, site.line);
    if (!status && scope.was_interrupted())
        rigel_release_at(handle.value, site.file, site.line);
    scope.finish(status);
    return handle.array(self, buffer, mode & RIGEL_WRITE);
}

/* For memory that the program has on a device: waits for a task there that writes nothing, which
 * leaves the only copy in that memory. */
static void return_to(const Handle &handle, int device) {
    static const rigel_cuda_body nothing = gpu_body_of([](const rigel_call *) { return 0; });
    rigel_codelet codelet = {};
    codelet.name = "the use of an array that tasks have";
    codelet.cuda = &nothing;
    rigel_event done;
    rigel_task task = {};
    task.size = sizeof task;
    task.codelet_size = sizeof codelet;
    task.codelet = &codelet;
    task.data[0] = {handle.value, RIGEL_READ_WRITE};
    task.on = RIGEL_ON_DEVICE(device);
    task.done = &done;
    call(codelet.name, rigel_submit_at, &task);
    call(codelet.name, rigel_wait_at, done);
}

/* What a DLPack capsule says of its array, with an object that keeps the memory alive. */
static nb::tuple read_capsule(const nb::ndarray<nb::ro> &array) {
    nb::list shape, strides;
    for (size_t i = 0; i < array.ndim(); i++) {
        shape.append(array.shape(i));
        strides.append(array.stride(i) * static_cast<int64_t>(array.itemsize()));
    }
    using Kept = nb::ndarray<nb::ro>;
    const nb::capsule keeper(new Kept(array),
                             [](void *kept) noexcept { delete static_cast<Kept *>(kept); });
    return nb::make_tuple(reinterpret_cast<uintptr_t>(array.data()), nb::tuple(shape),
                          nb::tuple(strides), array.dtype().code, array.itemsize(), keeper);
}

static void construct(Handle *self, nb::object dtype,
                      const std::vector<std::tuple<Py_ssize_t, int, Py_ssize_t>> &axes,
                      nb::object watch) {
    if (!PyArray_DescrCheck(dtype.ptr()) || axes.size() > NPY_MAXDIMS)
        throw nb::type_error("expected a dtype, and no more axes than NumPy allows");
    Gate *gate = nb::cast<Gate *>(watch);
    new (self) Handle;
    self->gate = gate;
    self->dtype = std::move(dtype);
    self->watch = std::move(watch);
    for (const auto &[length, along, step] : axes)
        self->axes.push_back({length, along, step});
}

template <typename Class> static void bind_modes(nb::class_<Class> &type, const char *name) {
    type.def_prop_rw(
        name, [](const Class &self) { return self.modes.load(); },
        [](Class &self, unsigned modes) { self.modes = modes; });
}

void bind_handles(nb::module_ &module) {
    auto gate = nb::class_<Gate>(module, "Gate")
                    .def("__init__",
                         [](Gate *self, nb::object owner) { new (self) Gate{std::move(owner)}; })
                    .def_ro("owner", &Gate::owner)
                    .def("other_references",
                         [](const Gate &self) { return Py_REFCNT(self.owner.ptr()) - 1; });
    bind_modes(gate, "modes");

    auto handle =
        nb::class_<Handle>(module, "Handle")
            .def("__init__", construct, nb::arg(), nb::arg(), nb::arg().none())
            .def_ro("_epoch", &Handle::made_in)
            .def_ro("_watch", &Handle::watch)
            .def_ro("dtype", &Handle::dtype)
            .def("_register", register_memory, nb::arg().none(), nb::arg(), nb::arg(), nb::arg(),
                 nb::arg())
            .def("_call_at_end", call_at_end)
            .def("_partition", partition)
            .def("_surround", surround)
            .def("_acquire", acquire)
            .def("_return_to", return_to)
            .def("_release",
                 [](Handle &self) { call("the end of a hold", rigel_release_at, self.value); })
            .def("_discard",
                 [](Handle &self) { call("Data.discard", rigel_discard_at, self.value); })
            .def("_set_type",
                 [](Handle &self, int type) {
                     call("rigel.data", rigel_set_type_at, self.value,
                          static_cast<rigel_type>(type));
                 })
            .def("_set_reduction", [](Handle &self, int operation, int type) {
                call("a reduction", rigel_set_reduction_at, self.value,
                     static_cast<rigel_operation>(operation), static_cast<rigel_type>(type));
            });
    bind_modes(handle, "_modes");
    handle_type = reinterpret_cast<PyTypeObject *>(handle.ptr());
    module.def("read_capsule", read_capsule, nb::arg().noconvert());
}
