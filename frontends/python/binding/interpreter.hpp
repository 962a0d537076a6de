/* How the binding lives with the interpreter: the GIL, the caller's line, calls into Rigel that may
 * block, and work that Rigel's threads leave for a thread that has the GIL.
 *
 * The binding has only what each task passes through, and what Python cannot express. Checks and
 * messages are in the package's Python files. */
#ifndef RIGEL_PYTHON_INTERPRETER_HPP
#define RIGEL_PYTHON_INTERPRETER_HPP

#include <nanobind/nanobind.h>
#include <rigel/ext.h>

#include <atomic>
#include <chrono>
#include <optional>

namespace nb = nanobind;

using Clock = std::chrono::steady_clock;

#ifdef Py_GIL_DISABLED
inline constexpr bool has_gil = false;
#else
inline constexpr bool has_gil = true;
#endif

/* Counts starts and shutdowns, so that what an earlier run has left behind is recognised. */
extern std::atomic<unsigned> epoch;
extern std::atomic<uint64_t> tasks_submitted, tasks_ended;
/* The interpreter is ending, so Rigel's threads must stay out of it. */
extern std::atomic<bool> is_closed;

/* A function of one of the package's modules, such as ("rigel._errors", "from_status"). */
nb::object package(const char *module, const char *name);

/* A status as rigel._errors takes it: its name, and its message as bytes. */
inline nb::tuple outcome_of(rigel_status status, const char *message) {
    return nb::make_tuple(rigel_status_name(status), nb::bytes(message));
}

struct Site {
    const char *file; /* lasts as long as the process */
    int line;
};

/* The innermost line outside the package. */
Site caller();

/* Has the GIL while it lives, on any thread. One of Rigel's keeps its Python state in between. */
class Gil {
  public:
    Gil();
    ~Gil();
    Gil(const Gil &) = delete;
    Gil &operator=(const Gil &) = delete;

  private:
    PyGILState_STATE state_;
};

/* One call into Rigel, by a thread that has the GIL. It keeps the GIL unless the call blocks, since
 * handing that to a worker and back costs more than a task. While it blocks, Python's signal
 * handlers run, and progress is shown. */
class Call {
  public:
    explicit Call(const char *name, bool may_give_up = true);
    ~Call();
    Call(const Call &) = delete;
    Call &operator=(const Call &) = delete;

    void drop_gil();
    /* Takes the GIL back. Throws what a signal handler has raised, or else the status's error. */
    void finish(rigel_status status);
    /* In place of `finish`, where nothing can be raised. Ctrl-C takes effect a little later. */
    void put_off_interruption();
    [[nodiscard]] bool was_interrupted() const {
        return interruption_.has_value();
    }

    static bool nap_hook();
    /* Whether this thread is running Python code from a hook, in the middle of a call of Rigel's.
     * Rigel would refuse another call then. */
    static thread_local bool is_in_hook;

  private:
    void look_up();
    void leave();

    static thread_local Call *current_;
    Call *outer_;
    const char *outer_name_;
    bool may_give_up_, shows_progress_ = false;
    PyThreadState *released_ = nullptr;
    Clock::time_point blocked_at_, looked_at_;
    std::optional<nb::python_error> interruption_;
};

/* call("rigel.wait", rigel_wait_all_at) passes the caller's file and line after the arguments. */
template <typename Function, typename... Arguments>
void call(const char *name, Function function, Arguments... arguments) {
    const Site site = caller();
    Call scope(name);
    scope.finish(function(arguments..., site.file, site.line));
}

/* The same for a function that takes no line. */
template <typename Function, typename... Arguments>
void call_without_site(const char *name, Function function, Arguments... arguments) {
    Call scope(name);
    scope.finish(function(arguments...));
}

/* Work that needs the GIL. Any thread may defer it, without a lock. */
struct Deferred {
    virtual ~Deferred() = default;
    virtual void run() noexcept = 0;
    void defer();
    Deferred *next = nullptr;
};

/* Does the deferred work, with the GIL. Submits and waits call it. */
void run_deferred();

void bind_runtime(nb::module_ &module);
void bind_handles(nb::module_ &module);
void bind_guards(nb::module_ &module);
void bind_tasks(nb::module_ &module);
void bind_store(nb::module_ &module);

#endif
