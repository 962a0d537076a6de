/* Submitting a task, and the calls on its future. */
#include "task.hpp"
#include "views.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>

PyTypeObject *job_type;

static std::atomic<bool> is_tracing;
/* count_modules when the threaded libraries were limited, or 0 while they are not. */
static std::atomic<Py_ssize_t> limited_at;

/* ---- Plans ----------------------------------------------------------------------------------- */

/* For each of rigel._gpu's libraries, a bit for each device on which it works. */
static std::atomic<uint64_t> working_devices[3];

template <size_t Library> static bool accepts(const rigel_device_info *device) {
    return device->cuda_ordinal < 0 || (working_devices[Library] >> device->index % 64 & 1);
}

static void construct(Plan *self, std::string name, std::vector<unsigned> modes,
                      const nb::tuple &keywords, int priority, int on, bool blocks, bool one_stream,
                      double timeout) {
    /* It has no function, so RIGEL_SAVE_TASK leaves these tasks alone. */
    static const rigel_packing packing = {sizeof packing, nullptr, nullptr};
    Plan &plan = *new (self) Plan;
    plan.name = std::move(name);
    plan.modes = std::move(modes);
    if (keywords.size())
        plan.keywords = keywords;
    plan.priority = priority;
    plan.on = on;
    plan.codelet.name = plan.name.c_str();
    plan.codelet.blocks = blocks;
    plan.codelet.one_stream = one_stream;
    plan.codelet.timeout = timeout;
    plan.codelet.no_children = true;
    plan.codelet.packing = &packing;
}

static void set_cpu(Plan &plan, nb::object function, bool is_compiled, bool gets_writable_arrays) {
    plan.cpu = std::move(function);
    plan.gets_writable_arrays = gets_writable_arrays;
    plan.codelet.cpu = is_compiled ? body_compiled : body_on_cpu;
}

static void set_gpu(Plan &plan, nb::object function, const nb::object &library, uint64_t devices) {
    const auto number = nb::cast<size_t>(library.attr("number"));
    plan.codelet.accepts = std::array{accepts<0>, accepts<1>, accepts<2>}.at(number);
    working_devices[number] = devices;
    plan.gpu = std::move(function);
    plan.library = library;
    plan.enter = library.attr("enter");
    plan.lend = library.attr("lend");
    plan.codelet.cuda = &body_on_gpu;
}

/* ---- Submitting ------------------------------------------------------------------------------ */

static void submit(nb::handle_t<Plan> owner, nb::handle_t<Job> future, const nb::tuple &values,
                   int on) {
    const Plan &plan = *nb::inst_ptr<Plan>(owner);
    Job *job = as_job(future);
    if (values.size() != plan.modes.size() || job->plan)
        throw nb::value_error("the plan, the future and the values do not go together");
    run_deferred();
    guard_new_views();
    if (const Py_ssize_t modules = count_modules(); modules != limited_at) {
        package("rigel._threads", "limit")();
        limited_at = modules;
    }

    rigel_task task = {};
    std::vector<rigel_access> more;
    std::vector<rigel_event> after;
    for (size_t i = 0, count = 0; i < values.size(); i++) {
        const nb::handle value = values[i];
        const unsigned mode = plan.modes[i] & REDUCING_MODES ? unsigned{RIGEL_REDUCTION}
                              : plan.modes[i]                ? plan.modes[i]
                                                             : unsigned{RIGEL_READ};
        if (const Handle *handle = as_handle(value))
            (count < RIGEL_INLINE_DATA ? task.data[count++] : more.emplace_back()) = {
                handle->value, static_cast<rigel_mode>(mode)};
        else if (const Job *earlier = as_job(value); earlier && earlier->made_in == epoch)
            after.push_back(earlier->done);
    }
    task.size = sizeof task;
    task.codelet_size = sizeof plan.codelet;
    task.codelet = &plan.codelet;
    task.more_data = more.data();
    task.more_count = more.size();
    task.arg = {&job, sizeof job};
    task.priority = plan.priority;
    task.on = on;
    task.after = after.data();
    task.after_count = after.size();
    task.done = &job->done;
    task.callback = end_job;
    task.callback_arg = job;

    job->site = caller();
    nb::object context = nb::steal(PyContext_CopyCurrent());
    if (!context)
        throw nb::python_error();
    if (nb::len(context))
        job->context = std::move(context);
    /* Rigel keeps these alive until the task has ended, so the collector would visit in vain. */
    PyObject_GC_UnTrack(future.ptr());
    if (values.size())
        PyObject_GC_UnTrack(values.ptr());
    job->plan = &plan;
    job->plan_owner = nb::borrow(owner);
    job->values = values;
    job->made_in = epoch;
    job->self = future.inc_ref();
    tasks_submitted++;
    Call scope(plan.codelet.name);
    const rigel_status status = rigel_submit_at(&task, job->site.file, job->site.line);
    if (status) {
        tasks_submitted--;
        job->defer();
    }
    scope.finish(status);
}

/* Whether a list or a tuple has data or a future, among its first items or as its last. A list of
 * arrays stays as it is, since the body may be meant to add to it. */
static bool has_nested_operand(nb::handle value) {
    constexpr size_t first_items = 64;
    const bool is_tuple = PyTuple_CheckExact(value.ptr());
    const size_t length = is_tuple || PyList_CheckExact(value.ptr()) ? nb::len(value) : 0;
    for (size_t i = 0; i < length; i = i + 1 == first_items ? std::max(i + 1, length - 1) : i + 1) {
        const nb::object item = value[i];
        if (as_handle(item) || as_job(item) || (is_tuple && is_plain_or_guarded_array(item)))
            return true;
    }
    return false;
}

static bool is_ready(nb::handle value, unsigned mode) {
    if (const Handle *handle = as_handle(value))
        return handle->is_ready_for(mode ? mode : unsigned{RIGEL_READ});
    if (const Job *job = as_job(value))
        return mode <= RIGEL_READ && job->made_in == epoch;
    return mode == NO_MODE && !is_plain_or_guarded_array(value) && !has_nested_operand(value);
}

/* The fast path. False if Python must look at the call first. */
static bool try_submit(nb::handle_t<Plan> owner, nb::handle_t<Job> future,
                       const nb::tuple &values) {
    const Plan &plan = *nb::inst_ptr<Plan>(owner);
    if (running_call || is_tracing || plan.made_in != epoch || plan.codelet.cpu == body_compiled)
        return false;
    for (size_t i = 0; i < values.size(); i++)
        if (!is_ready(values[i], plan.modes.at(i)))
            return false;
    submit(owner, future, values, plan.on);
    return true;
}

/* ---- Futures --------------------------------------------------------------------------------- */

static void set_compiled(Job &job, uintptr_t function, const std::vector<uint64_t> &words,
                         const std::vector<double> &reals, std::vector<size_t> pointers,
                         bool returns_real, nb::object decode) {
    if (words.size() > CompiledCall::MOST_WORDS || reals.size() > CompiledCall::MOST_REALS)
        throw nb::value_error("too many arguments");
    job.compiled = std::make_unique<CompiledCall>();
    job.compiled->function = function;
    std::copy(words.begin(), words.end(), job.compiled->words);
    std::copy(reals.begin(), reals.end(), job.compiled->reals);
    job.compiled->pointers = std::move(pointers);
    job.compiled->returns_real = returns_real;
    job.compiled->decode = std::move(decode);
}

/* False if the time is up. A task's own failure is left to `_outcome`. */
static bool wait_for_end(const Job &job, double seconds) {
    /* Waiting for a failed task tells Rigel that the program has seen the failure. */
    if (job.state == Job::ENDED && (!job.status || job.made_in != epoch))
        return true;
    const Site site = caller();
    Call scope("Future.result");
    const rigel_status status = rigel_wait_for_at(job.done, seconds, site.file, site.line);
    const bool has_ended = job.state == Job::ENDED;
    rigel_error_message();
    scope.finish(has_ended || status == RIGEL_EBUSY ? RIGEL_OK : status);
    return has_ended;
}

static bool cancel(const Job &job) {
    if (job.state == Job::ENDED)
        return job.status == RIGEL_ECANCELED;
    const rigel_status status = rigel_cancel_at(job.done, nullptr, 0);
    rigel_error_message();
    return status == RIGEL_OK;
}

/* A result may refer to its own future. */
static int traverse(PyObject *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE(self));
    if (nb::inst_ready(self))
        Py_VISIT(nb::inst_ptr<Job>(self)->result.ptr());
    return 0;
}

static int clear(PyObject *self) {
    nb::inst_ptr<Job>(self)->result = nb::none();
    return 0;
}

static void bind_futures(nb::module_ &module) {
    const auto seconds = [](Clock::time_point time) {
        return std::chrono::duration<double>(time.time_since_epoch()).count();
    };
    static PyType_Slot slots[] = {{Py_tp_traverse, reinterpret_cast<void *>(traverse)},
                                  {Py_tp_clear, reinterpret_cast<void *>(clear)},
                                  {0, nullptr}};
    auto job =
        nb::class_<Job>(module, "Job", nb::type_slots(slots))
            .def(nb::init<>())
            .def("done", [](const Job &self) { return self.state == Job::ENDED; })
            .def("_wait", wait_for_end)
            .def("_cancel", cancel)
            .def("_value", &Job::value)
            .def("_outcome",
                 [](const Job &self) { return outcome_of(self.status, self.message.c_str()); })
            .def("_watch",
                 [](Job &self) {
                     Job::State found = Job::PENDING;
                     return self.state.compare_exchange_strong(found, Job::WATCHED) ||
                            found == Job::WATCHED;
                 })
            .def(
                "_end_with",
                [](Job &self, nb::object result) {
                    self.result = std::move(result);
                    self.state = Job::ENDED;
                },
                nb::arg().none())
            .def("_set_compiled", set_compiled)
            .def("_timing", [seconds](const Job &self) {
                return nb::make_tuple(self.worker, seconds(self.started), seconds(self.ended));
            });
    job.def_ro("_epoch", &Job::made_in);
    job_type = reinterpret_cast<PyTypeObject *>(job.ptr());
}

void bind_tasks(nb::module_ &module) {
    bind_futures(module);
    nb::class_<Plan>(module, "Plan")
        .def("__init__", construct)
        .def_ro("epoch", &Plan::made_in)
        .def("set_cpu", set_cpu)
        .def("set_gpu", set_gpu)
        .def("submit", submit)
        .def("try_submit", try_submit);
    module.attr("MOST_WORDS") = static_cast<int>(CompiledCall::MOST_WORDS);
    module.attr("MOST_REALS") = static_cast<int>(CompiledCall::MOST_REALS);
    module.def("has_nested_operand", has_nested_operand, nb::arg().none());
    module.def("set_tracing", [](bool is_on) { is_tracing = is_on; });
    module.def("forget_limits", [] { limited_at = 0; });
    module.def("is_in_body", [] { return running_call != nullptr; });
    module.def("device", [] { return running_call ? running_call->device : -1; });
    module.def("stream",
               [] { return reinterpret_cast<uintptr_t>(running_call ? running_call->stream : 0); });
}
