/* What Rigel's threads call for a task: its body, and its callback. */
#include "task.hpp"
#include "turns.hpp"
#include "views.hpp"

#include <utility>

thread_local const rigel_call *running_call;

static Job &job_of(const rigel_call *call) {
    return **static_cast<Job *const *>(call->arg);
}

static void note_start(Job &job, const rigel_call *call) {
    job.worker = call->worker;
    job.started = Clock::now();
}

Py_ssize_t count_modules() {
    return PyDict_Size(PyImport_GetModuleDict());
}

/* ---- Python bodies --------------------------------------------------------------------------- */

/* Sets what a body runs under: the submitter's context variables, such as NumPy's error state. The
 * `cross` check runs a body twice, so the job keeps its arguments. */
class BodyScope {
  public:
    BodyScope(const rigel_call *call, nb::handle context)
        : context_(context ? nb::borrow(context) : nb::steal(PyContext_New())) {
        if (!context_ || PyContext_Enter(context_.ptr()))
            throw nb::python_error();
        running_call = call;
    }
    ~BodyScope() {
        running_call = nullptr;
        PyContext_Exit(context_.ptr());
    }

  private:
    nb::object context_;
};

/* The arrays that a body has been lent. If one is still referenced at the end, using it or a view
 * of it from then on is an error, since its memory may move or change. */
struct Loans {
    std::vector<nb::object> arrays;

    [[nodiscard]] bool are_referenced() const {
        for (const nb::object &array : arrays)
            if (Py_REFCNT(array.ptr()) > 1)
                return true;
        return false;
    }
    ~Loans() {
        for (const nb::object &array : arrays)
            if (Py_REFCNT(array.ptr()) > 1)
                set_type_with_views(array.ptr(), guarded_type);
    }
};

/* Calls the function with `lend(data, buffer, mode)` in place of each data, and with a future's
 * value in place of the future. `convert` makes an array of such a value, if the parameter has a
 * mode. */
template <typename Lend, typename Convert>
static nb::object call_function(nb::handle function, const Job &job, const rigel_call *call,
                                Lend lend, Convert convert) {
    const Plan &plan = *job.plan;
    const auto count = static_cast<Py_ssize_t>(plan.modes.size());
    const nb::object arguments = nb::steal(PyTuple_New(count));
    if (!arguments)
        throw nb::python_error();
    const rigel_buffer *buffer = call->data;
    for (Py_ssize_t i = 0; i < count; i++) {
        nb::object value = nb::borrow(PyTuple_GET_ITEM(job.values.ptr(), i));
        const unsigned mode = plan.modes[static_cast<size_t>(i)];
        if (as_handle(value)) {
            value = lend(value, *buffer++, mode);
        } else if (const Job *earlier = as_job(value)) {
            value = earlier->value();
            value = mode && !value.is_none() ? convert(value) : value;
        }
        PyTuple_SET_ITEM(arguments.ptr(), i, value.release().ptr());
    }
    const Py_ssize_t named = plan.keywords ? PyTuple_GET_SIZE(plan.keywords.ptr()) : 0;
    nb::object result =
        nb::steal(PyObject_Vectorcall(function.ptr(), PySequence_Fast_ITEMS(arguments.ptr()),
                                      static_cast<size_t>(count - named), plan.keywords.ptr()));
    if (!result)
        throw nb::python_error();
    return result;
}

static void run_on_cpu(Job &job, const rigel_call *call) {
    static thread_local Py_ssize_t modules_seen;
    if (const Py_ssize_t modules = count_modules(); modules != modules_seen && call->worker >= 0) {
        modules_seen = modules;
        package("rigel._threads", "limit_worker")();
    }
    Loans loans;
    const auto lend = [&](nb::handle data, const rigel_buffer &buffer, unsigned mode) {
        const bool is_writable = mode > RIGEL_READ || job.plan->gets_writable_arrays;
        return loans.arrays.emplace_back(as_handle(data)->array(data, buffer, is_writable));
    };
    job.result = call_function(job.plan->cpu, job, call, lend, [](nb::handle value) {
        return package("rigel._gpu", "on_host")(value);
    });
    if (!job.result.is_none() && loans.are_referenced()) /* the result may be a view of them */
        job.result = package("copy", "deepcopy")(job.result);
    job.ended = Clock::now();
    job.plan->is_brief.store(job.ended - job.started < Turn::BRIEF_BODY, std::memory_order_relaxed);
}

/* Making a library's array takes longer than a launch, and data seldom moves, so the last is kept.
 * A body may have changed its shape, though. */
static nb::object array_on_gpu(const Plan &plan, nb::handle data, const rigel_buffer &buffer) {
    static const nb::handle shape = PyUnicode_InternFromString("shape");
    Handle &handle = *as_handle(data);
    const nb::ft_object_guard against_other_gpus(data);
    Handle::GpuArray kept = handle.on_gpu;
    if (!kept.library.is(plan.library) || kept.buffer.ptr != buffer.ptr ||
        kept.buffer.ldy != buffer.ldy || kept.buffer.ldz != buffer.ldz ||
        (plan.lend.is_none() && nb::getattr(kept.array, shape).not_equal(nb::getattr(data, shape))))
        handle.on_gpu =
            kept = {plan.library, buffer, plan.library.attr("wrap")(data, handle.place(buffer))};
    return plan.lend.is_none() ? kept.array : plan.lend(kept.array);
}

static void run_on_gpu(Job &job, const rigel_call *call) {
    const Plan &plan = *job.plan;
    plan.enter(reinterpret_cast<uintptr_t>(call->stream));
    job.result = call_function(
        plan.gpu, job, call,
        [&](nb::handle data, const rigel_buffer &buffer, unsigned) {
            return array_on_gpu(plan, data, buffer);
        },
        [&](nb::handle value) { return plan.library.attr("convert")(value); });
    if (job.result.is_none())
        return;
    nb::list operands;
    for (const nb::handle value : nb::borrow<nb::tuple>(job.values))
        if (const Handle *handle = as_handle(value))
            operands.append(nb::make_tuple(value, handle->place(call->data[operands.size()])));
    job.result = plan.library.attr("own")(job.result, operands);
}

static int run_python(void (*run)(Job &, const rigel_call *), const rigel_call *call) {
    if (is_closed)
        return rigel_fail("the interpreter has ended");
    Job &job = job_of(call);
    const Turn turn(has_gil && run == run_on_cpu && job.plan->is_brief);
    const Gil gil;
    turn.begin();
    note_start(job, call);
    try {
        try {
            const BodyScope scope(call, job.context);
            run(job, call);
            return 0;
        } catch (nb::python_error &error) {
            const nb::object frames = error.traceback();
            const nb::object text = package("rigel._errors", "keep")(
                error.value(), frames ? frames : nb::none(), job.plan->name.c_str(),
                nb::bytes(job.site.file ? job.site.file : ""), job.site.line);
            return rigel_fail(nb::cast<nb::bytes>(text).c_str());
        }
    } catch (const std::exception &error) {
        return rigel_fail(error.what());
    }
}

int body_on_cpu(const rigel_call *call) {
    return run_python(run_on_cpu, call);
}

const rigel_cuda_body body_on_gpu =
    gpu_body_of([](const rigel_call *call) { return run_python(run_on_gpu, call); });

/* ---- Compiled bodies ------------------------------------------------------------------------- */

/* On x86-64 and AArch64, integers and pointers are passed apart from real numbers, each kind in its
 * own order, and a function ignores what it did not ask for. So one call suits every signature, as
 * long as the reals fit their eight registers. */
template <typename Result, size_t... Words, size_t... Reals>
static Result call_with(const CompiledCall &call, std::index_sequence<Words...>,
                        std::index_sequence<Reals...>) {
    using Function = Result(decltype(Words * uint64_t{})..., decltype(Reals * 1.0)...);
    return reinterpret_cast<Function *>(call.function)(call.words[Words]..., call.reals[Reals]...);
}

int body_compiled(const rigel_call *call) {
    Job &job = job_of(call);
    CompiledCall &compiled = *job.compiled;
    note_start(job, call);
    for (size_t i = 0; i < call->count; i++)
        compiled.words[compiled.pointers[i]] = reinterpret_cast<uintptr_t>(call->data[i].ptr);
    constexpr auto words = std::make_index_sequence<CompiledCall::MOST_WORDS>();
    constexpr auto reals = std::make_index_sequence<CompiledCall::MOST_REALS>();
    if (compiled.returns_real)
        compiled.real_result = call_with<double>(compiled, words, reals);
    else
        compiled.word_result = call_with<uint64_t>(compiled, words, reals);
    compiled.has_run = true;
    return 0;
}

nb::object Job::value() const {
    if (!compiled || !compiled->has_run)
        return result;
    return compiled->decode(compiled->word_result, compiled->real_result);
}

/* ---- The end of a task ----------------------------------------------------------------------- */

/* A GPU task's arguments last until here, when its kernels have ended. So a library's pool cannot
 * give their memory to another stream too early. */
void Job::run() noexcept {
    plan_owner.reset();
    values.reset();
    context.reset();
    if (!result.is_none())
        PyObject_GC_Track(self.ptr());
    self.dec_ref();
}

void end_job(void *arg, rigel_status status) {
    Job &job = *static_cast<Job *>(arg);
    if (job.ended < job.started)
        job.ended = Clock::now();
    job.status = status;
    if (status)
        job.message = rigel_error_message();
    tasks_ended++;
    if (job.state.exchange(Job::ENDED) == Job::WATCHED && !is_closed) {
        const Gil gil;
        try {
            job.self.attr("_notify")();
        } catch (nb::python_error &error) {
            error.discard_as_unraisable(job.self);
        }
    }
    /* After these two, the body may still be running, so its job is never freed. */
    if (status != RIGEL_ETIMEOUT && status != RIGEL_EDEVICE)
        job.defer();
}
