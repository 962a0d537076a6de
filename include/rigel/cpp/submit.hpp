/* Part of rigel.hpp: turns accesses, options and a lambda into a codelet and a task of the C API.
 */
#ifndef RIGEL_CPP_SUBMIT_HPP
#define RIGEL_CPP_SUBMIT_HPP

#include <rigel/cpp/access.hpp>
#include <rigel/cpp/closure.hpp>

#include <cstring>

namespace rigel::detail {

/* A tuple that can be copied as bytes, which std::tuple cannot. */
template <size_t Number, typename T> struct slot { T value; };
/* These two take no room, so that a small argument stays within its task's cache line. */
struct no_extra {};
template <size_t Number, typename T> struct empty_slot {
    static constexpr T value = {};
    empty_slot(T) {
    }
};
template <size_t Number> struct slot<Number, no_extra> : empty_slot<Number, no_extra> {};
template <size_t Number> struct slot<Number, position<0>> : empty_slot<Number, position<0>> {};

template <typename Numbers, typename... Types> struct slots;
template <size_t... Numbers, typename... Types>
struct slots<std::index_sequence<Numbers...>, Types...> : slot<Numbers, Types>... {};
template <typename... Types> using plain_tuple = slots<std::index_sequence_for<Types...>, Types...>;

template <size_t Number, typename T> const T &item(const slot<Number, T> &found) {
    return found.value;
}

/* Calls use(items...). */
template <size_t... Numbers, typename... Types, typename Use>
void unpack([[maybe_unused]] const slots<std::index_sequence<Numbers...>, Types...> &tuple,
            const Use &use) {
    use(item<Numbers>(tuple)...);
}

struct codelet_options {
    const char *name = nullptr;
    int cores = 0;
    bool blocks = false, one_stream = false;
    double timeout = 0;
};

struct task_options {
    codelet_options codelet;
    int priority = 0, on = 0;
    rigel_scope scope = {};
    rigel_event *done = nullptr;
    std::vector<rigel_event> after;
};

/* A codelet, with a name such as "solve:42" for the function and the line if it was given none. */
struct named_codelet {
    named_codelet(const rigel_codelet &bodies, const codelet_options &options, const site &at)
        : codelet(bodies), file(at.file), line(at.line), has_given_name(options.name) {
        const char *slash = std::strrchr(at.file, '/');
        std::string place = at.function;
        place = place.substr(0, place.find('<'));
        if (place.empty() || place.rfind("operator", 0) == 0)
            place = slash ? slash + 1 : at.file;
        name = options.name ? options.name : place + ":" + std::to_string(at.line);
        codelet.name = name.c_str();
        codelet.cores = options.cores;
        codelet.blocks = options.blocks;
        codelet.one_stream = options.one_stream;
        codelet.timeout = options.timeout;
    }

    bool matches(const codelet_options &options, const site &at) const {
        return (options.name ? has_given_name && name == options.name
                             : line == at.line && file == at.file && !has_given_name) &&
               codelet.cores == options.cores && codelet.blocks == options.blocks &&
               codelet.one_stream == options.one_stream && codelet.timeout == options.timeout;
    }

    rigel_codelet codelet;
    const char *file;
    int line;
    bool has_given_name;
    std::string name;
};

/* The codelets of one kind of body: nearly always one, since each lambda has its own type. The
 * library finds a codelet fastest at a fixed address, so the first few stay for good. */
class codelet_cache {
  public:
    const rigel_codelet *find(const codelet_options &options, const site &where) const {
        for (const auto &entry : entries_) {
            const named_codelet *named = entry.load(std::memory_order_acquire);
            if (!named || named->matches(options, where))
                return named ? &named->codelet : nullptr;
        }
        return nullptr;
    }

    /* If there is no room, `made` owns the new codelet. The parameters are copies, so that the
     * caller's own can stay in registers. */
    __attribute__((cold, noinline)) const rigel_codelet *add(rigel_codelet (*bodies)(),
                                                             codelet_options options, site where,
                                                             std::unique_ptr<named_codelet> &made) {
        made = std::make_unique<named_codelet>(bodies(), options, where);
        for (auto &entry : entries_) {
            const named_codelet *none = nullptr;
            if (entry.compare_exchange_strong(none, made.get()))
                return &made.release()->codelet;
        }
        return &made->codelet;
    }

  private:
    std::atomic<const named_codelet *> entries_[8] = {};
};

/* A task's argument. `Extra` is what its kind of body needs besides, such as a loop's bounds. */
template <typename Function, typename Extra, typename... Accesses> struct argument {
    static constexpr bool is_boxed = !travels_as_bytes<Function>;

    plain_tuple<std::conditional_t<is_boxed, Function *, Function>, Extra,
                position<Accesses::rank>...>
        parts;

    const Extra &extra() const {
        return item<1>(parts);
    }

    static const argument &of(const rigel_call *call) {
        return *static_cast<const argument *>(call->arg);
    }

    /* A box is the task's own, so its lambda may change. */
    decltype(auto) function() const {
        if constexpr (is_boxed)
            return *item<0>(parts);
        else
            return item<0>(parts);
    }

    /* For the codelet. RIGEL_SAVE_TASK must be told of a box. */
    static const rigel_packing *packing() {
        static constexpr rigel_packing with_box = {sizeof(rigel_packing), pack, nullptr};
        return is_boxed ? &with_box : nullptr;
    }
    static const char *pack(const rigel_call *call, rigel_keep *keep, void *state) {
        keep(state, "the argument", call->arg, call->arg_size);
        keep_captures(of(call).function(), keep, state);
        return nullptr;
    }

    /* Returns use(views...). */
    template <typename Use> decltype(auto) with_views(const rigel_call *call, Use &&use) const {
        return with_views(call, use, std::index_sequence_for<Accesses...>());
    }
    template <typename Use, size_t... Numbers>
    decltype(auto) with_views([[maybe_unused]] const rigel_call *call, Use &use,
                              std::index_sequence<Numbers...>) const {
        return use(typename Accesses::view_type(call->data[Numbers], item<2 + Numbers>(parts))...);
    }
};

/* Makes a body for the C API, out of which no exception comes. */
template <int (*Body)(const rigel_call *)> int guarded(const rigel_call *call) {
    runs_bodies = true;
    try {
        return Body(call);
    } catch (...) {
        return fail_with_current_exception();
    }
}

/* Calls a lambda that may be `mutable`, for which one in the task's argument must be copied. */
template <typename Function, typename... Values>
int call_lambda(Function &function, Values &...values) {
    if constexpr (std::is_invocable_v<Function &, Values &...>) {
        function(values...);
    } else {
        std::remove_const_t<Function> copy = function;
        copy(values...);
    }
    return 0;
}

/* Submits a task whose argument points to `box`, and sees to it that the box is destroyed. There is
 * room for one more access at `spare`, which is the end of the task's list. */
inline void submit_boxed(rigel_task &task, rigel_access *spare, boxed box,
                         rigel_callback *after_task, const site &where) {
    if (recorded_boxes *recorded = boxes_being_recorded) {
        *spare = {recorded->token, RIGEL_READ};
        task.more_count += task.more_data != nullptr;
        recorded->boxes.push_back(std::move(box));
    } else if (rigel_is_recording()) {
        throw error(RIGEL_ESTATE, message_at("rigel::task", where,
                                             "its captures need a rigel::recording to keep them, "
                                             "and not rigel_record_begin"));
    } else {
        task.callback = after_task;
        task.callback_arg = box.get();
    }
    check(rigel_submit_at(&task, where.file, where.line));
    static_cast<void>(box.release());
}

/* Copying a constant takes a few vector moves. To clear this many bytes, GCC would use a string
 * instruction, which is slow to start; so submit hides from it that they are all zero. */
inline constexpr rigel_task blank_task = {};

/* Accesses that the lambda does not see. They follow those that it does. */
using hidden_accesses = std::array<rigel_access, 2>;

/* `Kind` has a type `Argument`, a `hidden_count`, and bodies(), which gives a nameless codelet. */
template <typename Kind> rigel_codelet codelet_of() {
    rigel_codelet codelet = Kind::bodies();
    codelet.packing = Kind::Argument::packing();
    return codelet;
}

template <typename Kind, typename Given, typename Extra, typename... Accesses>
inline __attribute__((always_inline)) void
submit(const task_options &options, const site &where, Given &&function, const Extra &extra,
       const hidden_accesses &hidden, const Accesses &...accesses) {
    using Argument = typename Kind::Argument;
    static codelet_cache cache;
    std::unique_ptr<named_codelet> made;
    const rigel_task *blank = &blank_task;
    __asm__("" : "+r"(blank));
    rigel_task task = *blank;
    task.size = sizeof task;
    task.codelet_size = sizeof(rigel_codelet);
    if (!(task.codelet = cache.find(options.codelet, where)))
        task.codelet = cache.add(codelet_of<Kind>, options.codelet, where, made);
    task.priority = options.priority;
    task.on = options.on;
    task.scope = options.scope;
    task.done = options.done;
    task.after = options.after.empty() ? nullptr : options.after.data();
    task.after_count = options.after.size();

    constexpr size_t most = sizeof...(Accesses) + Kind::hidden_count + Argument::is_boxed;
    constexpr bool is_long = most > RIGEL_INLINE_DATA;
    rigel_access long_list[is_long ? most + 1 : 1], *end = is_long ? long_list : task.data;
    ((*end++ = accesses.c), ...);
    for (size_t i = 0; i != Kind::hidden_count; i++)
        *end++ = hidden[i];
    task.more_data = is_long ? long_list : nullptr;
    task.more_count = is_long ? most - Argument::is_boxed : 0;

    if constexpr (Argument::is_boxed) {
        using Function = std::decay_t<Given>;
        boxed box = closure_box<Function>::make(std::forward<Given>(function));
        const Argument value = {
            {{static_cast<Function *>(box.get())}, {extra}, {accesses.position}...}};
        task.arg = {&value, sizeof value};
        submit_boxed(task, end, std::move(box), closure_box<Function>::after_task, where);
    } else {
        const Argument value = {{{function}, {extra}, {accesses.position}...}};
        task.arg = {&value, sizeof value};
        check(rigel_submit_at(&task, where.file, where.line));
    }
}

/* A task that calls its lambda on a CPU. */
template <typename Function, typename... Accesses> struct host_task {
    using Argument = argument<Function, no_extra, Accesses...>;
    static constexpr size_t hidden_count = 0;

    static int run(const rigel_call *call) {
        const Argument &given = Argument::of(call);
        return given.with_views(
            call, [&](auto... views) { return call_lambda(given.function(), views...); });
    }

    static rigel_codelet bodies() {
        rigel_codelet codelet = {};
        codelet.cpu = guarded<run>;
        return codelet;
    }
};

} // namespace rigel::detail

#endif
