/* Tasks. submit.cpp hands them to Rigel, and bodies.cpp has what Rigel calls back. */
#ifndef RIGEL_PYTHON_TASK_HPP
#define RIGEL_PYTHON_TASK_HPP

#include "handle.hpp"

#include <string>

/* The base class of rigel._task.Plan: a task's function, as it is called with one shape of
 * arguments. Only `is_brief` changes once it is made. */
struct Plan {
    std::string name;
    rigel_codelet codelet{};
    unsigned made_in = epoch;
    std::vector<unsigned> modes; /* of each argument; NO_MODE without an annotation */
    nb::object keywords;         /* the names of the last arguments, in a tuple; or null */
    nb::object cpu, gpu;
    nb::object library, enter, lend; /* a rigel._gpu.Library, and those two of its members */
    bool gets_writable_arrays = false;
    int priority = 0, on = 0;
    mutable std::atomic<bool> is_brief{false}; /* its last body on a CPU was: see turns.hpp */
};

/* A call of a C function whose arguments are numbers and pointers: see rigel/_compiled.py. */
struct CompiledCall {
    enum {
        MOST_WORDS = 16,
        MOST_REALS = 8
    };
    uintptr_t function = 0;
    bool returns_real = false, has_run = false;
    uint64_t words[MOST_WORDS] = {}, word_result = 0;
    double reals[MOST_REALS] = {}, real_result = 0;
    std::vector<size_t> pointers; /* the word for each operand */
    nb::object decode;            /* makes the task's result of the two above */
};

/* The base class of rigel.Future: one submitted task. Rigel has a reference from the submit until
 * the deferred work that the task's callback leaves.
 *
 * The submitter fills it, the body sets `result`, and the callback sets `status` and then `state`.
 * Other threads read those two only once the state is ENDED. */
struct Job : Deferred {
    enum State {
        PENDING,
        WATCHED, /* pending, and the callback is to tell Python */
        ENDED
    };
    std::atomic<State> state{PENDING};
    rigel_status status = RIGEL_OK;
    std::string message;
    nb::object result = nb::none();

    nb::handle self;
    const Plan *plan = nullptr;
    nb::object plan_owner, values;
    nb::object context; /* the submitter's context variables; null if it has none */
    std::unique_ptr<CompiledCall> compiled;
    Site site{};
    rigel_event done{};
    unsigned made_in = 0;

    int worker = -1;
    Clock::time_point started, ended;

    /* The result of a task that has ended, also if its body was compiled. */
    [[nodiscard]] nb::object value() const;
    void run() noexcept override;
};

extern PyTypeObject *job_type;

/* NULL if the value is no rigel.Future. */
inline Job *as_job(nb::handle value) {
    return PyObject_TypeCheck(value.ptr(), job_type) ? nb::inst_ptr<Job>(value) : nullptr;
}

/* The call of the Python body that this thread is in, or NULL. */
extern thread_local const rigel_call *running_call;

int body_on_cpu(const rigel_call *call);
int body_compiled(const rigel_call *call);
extern const rigel_cuda_body body_on_gpu;
void end_job(void *job, rigel_status status);

/* Changes when a module is imported, which may have brought a threaded library. */
Py_ssize_t count_modules();

#endif
