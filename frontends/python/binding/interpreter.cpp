#include "interpreter.hpp"

#include <iterator>
#include <pthread.h>
#include <utility>

using namespace std::chrono_literals;

std::atomic<unsigned> epoch;
std::atomic<uint64_t> tasks_submitted, tasks_ended;
std::atomic<bool> is_closed;

nb::object package(const char *module, const char *name) {
    return nb::module_::import_(module).attr(name);
}

/* ---- The caller's line ----------------------------------------------------------------------- */

/* The file's name as bytes that are never freed, or None for a file of the package. */
static nb::handle kept_name(nb::handle file) {
    static const nb::handle names = nb::dict().release();
    if (PyObject *known = PyDict_GetItem(names.ptr(), file.ptr()))
        return known;
    return names.attr("setdefault")(file, package("rigel._errors", "name_for_reports")(file));
}

/* Finding a line takes a search through its function's table, so each thread remembers some. */
static Site site_of(PyFrameObject *frame) {
    static thread_local struct {
        PyCodeObject *code; /* a reference, so that no other gets its address */
        int instruction;
        Site site;
    } recent[61];
    PyCodeObject *code = PyFrame_GetCode(frame);
    const int instruction = PyFrame_GetLasti(frame);
    const uintptr_t hash = (reinterpret_cast<uintptr_t>(code) >> 4) + unsigned(instruction) / 2;
    auto &entry = recent[hash % std::size(recent)];
    if (entry.code != code || entry.instruction != instruction) {
        const nb::handle name = kept_name(code->co_filename);
        const char *file = name.is_none() ? nullptr : PyBytes_AS_STRING(name.ptr());
        entry.site = {file, PyFrame_GetLineNumber(frame)};
        entry.instruction = instruction;
        std::swap(entry.code, code);
    }
    const Site site = entry.site;
    Py_XDECREF(code);
    return site;
}

Site caller() {
    nb::object frame = nb::borrow(reinterpret_cast<PyObject *>(PyEval_GetFrame()));
    while (frame) {
        auto *at = reinterpret_cast<PyFrameObject *>(frame.ptr());
        if (const Site site = site_of(at); site.file)
            return site;
        frame = nb::steal(reinterpret_cast<PyObject *>(PyFrame_GetBack(at)));
    }
    return {nullptr, 0};
}

/* ---- The GIL --------------------------------------------------------------------------------- */

/* Python 3.14 takes a thread's guard area for a part of its stack. Rigel's guards are larger than
 * its stacks, so Python would think the stack full, and put off freeing objects for ever. */
static void describe_stack() {
#if PY_VERSION_HEX >= 0x030e0000
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes))
        return;
    void *lowest = nullptr;
    size_t size = 0;
    pthread_attr_getstack(&attributes, &lowest, &size);
    pthread_attr_destroy(&attributes);
    if (PyUnstable_ThreadState_SetStackProtection(PyThreadState_Get(), lowest, size))
        PyErr_WriteUnraisable(nullptr);
#endif
}

/* Python would make and destroy a thread's state each time that it takes the GIL. That is slow, and
 * would lose what libraries keep for each thread. So this keeps one use of it until the end. */
struct KeptState {
    KeptState() {
        PyGILState_Ensure();
        describe_stack();
        state = PyEval_SaveThread();
    }
    ~KeptState() {
        if (is_closed)
            return;
        PyEval_RestoreThread(state);
        PyGILState_Release(PyGILState_UNLOCKED);
    }
    PyThreadState *state;
};

Gil::Gil() {
    if (!PyGILState_GetThisThreadState()) {
        static thread_local const KeptState kept;
    }
    state_ = PyGILState_Ensure();
}

Gil::~Gil() {
    PyGILState_Release(state_);
}

/* ---- Calls ----------------------------------------------------------------------------------- */

thread_local Call *Call::current_;
thread_local bool Call::is_in_hook;

Call::Call(const char *name, bool may_give_up)
    : outer_(std::exchange(current_, this)), outer_name_(rigel_set_call_name(name)),
      may_give_up_(may_give_up) {
}

void Call::drop_gil() {
    released_ = PyEval_SaveThread();
    blocked_at_ = looked_at_ = Clock::now();
}

void Call::leave() {
    if (released_)
        PyEval_RestoreThread(std::exchange(released_, nullptr));
    if (current_ == this) {
        current_ = outer_;
        rigel_set_call_name(outer_name_);
    }
}

Call::~Call() {
    leave();
}

void Call::finish(rigel_status status) {
    leave();
    const nb::bytes message(status ? rigel_error_message() : "");
    if (shows_progress_)
        package("rigel._progress", "end")();
    if (interruption_)
        throw std::move(*interruption_);
    if (status)
        package("rigel._errors", "raise_status")(rigel_status_name(status), message);
}

void Call::put_off_interruption() {
    leave();
    if (interruption_ && interruption_->matches(PyExc_KeyboardInterrupt))
        PyErr_SetInterrupt();
    else if (interruption_)
        interruption_->discard_as_unraisable("a signal handler");
}

/* Lets Python handle its signals, and shows the progress of a long wait. */
void Call::look_up() {
    PyEval_RestoreThread(released_);
    is_in_hook = true;
    try {
        if (PyErr_CheckSignals())
            throw nb::python_error();
        const std::chrono::duration<double> waited = looked_at_ - blocked_at_;
        if (waited > 1s) {
            shows_progress_ = true;
            package("rigel._progress", "show")(waited.count());
        }
    } catch (nb::python_error &error) {
        interruption_.emplace(std::move(error));
    }
    is_in_hook = false;
    released_ = PyEval_SaveThread();
}

bool Call::nap_hook() {
    Call *call = current_;
    if (!call)
        return false;
    const Clock::time_point now = Clock::now();
    if (!call->released_) {
        call->drop_gil();
    } else if (now - call->looked_at_ > 50ms && !call->interruption_) {
        call->looked_at_ = now;
        call->look_up();
    }
    return call->interruption_ && call->may_give_up_;
}

/* ---- Deferred work --------------------------------------------------------------------------- */

static std::atomic<Deferred *> deferred;

void Deferred::defer() {
    next = deferred.load(std::memory_order_relaxed);
    while (!deferred.compare_exchange_weak(next, this, std::memory_order_release,
                                           std::memory_order_relaxed)) {
    }
}

void run_deferred() {
    while (deferred.load(std::memory_order_relaxed) && !Call::is_in_hook)
        for (Deferred *work = deferred.exchange(nullptr, std::memory_order_acquire); work;)
            std::exchange(work, work->next)->run();
}
