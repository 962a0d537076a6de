/* The base class of rigel.Data: a handle, and how an array's axes lie in its buffers. */
#ifndef RIGEL_PYTHON_HANDLE_HPP
#define RIGEL_PYTHON_HANDLE_HPP

#include "interpreter.hpp"

#include <rigel/cuda_body.h>

#include <memory>
#include <vector>

/* The values of rigel._modes.Mode are Rigel's modes, except for the three reductions. */
enum : unsigned {
    NO_MODE = 0,
    REDUCING_MODES = 32 | 64 | 128
};

/* The base class of rigel._guard.Watch, for the memory of one of the program's arrays. */
struct Gate {
    nb::object owner;
    std::atomic<unsigned> modes{0}; /* in which tasks have used it since the program last did */
};

/* As rigel._layout.Axis: one step along the array's axis is `step` along the buffer's x, y or z. */
struct Axis {
    Py_ssize_t length;
    int along;
    Py_ssize_t step;
};

struct Registration;

struct Handle {
    rigel_handle value{};
    unsigned made_in = 0; /* an epoch */
    std::shared_ptr<Registration> registration;
    nb::object dtype, watch;
    Gate *gate = nullptr; /* within `watch`, unless that is None */
    std::vector<Axis> axes;
    std::atomic<unsigned> modes{0}; /* in which any task may use it, with no check in Python */

    struct GpuArray {
        nb::object library;
        rigel_buffer buffer{};
        nb::object array;
    } on_gpu; /* what a GPU body got last */

    [[nodiscard]] bool is_ready_for(unsigned mode) const {
        return made_in == epoch && !(mode & ~modes) && !(gate && (mode & ~gate->modes));
    }
    /* Fills in the strides, and gives the address of the array's first element. */
    char *locate(const rigel_buffer &buffer, Py_ssize_t *strides) const;
    [[nodiscard]] nb::object array(nb::handle self, const rigel_buffer &buffer,
                                   bool is_writable) const;
    /* That address and the strides, in a tuple. */
    [[nodiscard]] nb::object place(const rigel_buffer &buffer) const;
};

/* A body whose libraries report their own errors, by exceptions. */
inline rigel_cuda_body gpu_body_of(rigel_body *function) noexcept {
    rigel_cuda_body body = {};
    body.size = sizeof body;
    body.body = function;
    body.kernel_names = "";
    body.take_error = [] { return 0; };
    body.error_text = [](int) { return "see cudaError_t"; };
    return body;
}

extern PyTypeObject *handle_type;

/* NULL if the value is no rigel.Data. */
inline Handle *as_handle(nb::handle value) {
    return PyObject_TypeCheck(value.ptr(), handle_type) ? nb::inst_ptr<Handle>(value) : nullptr;
}

#endif
