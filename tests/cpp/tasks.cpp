/* rigel.hpp without nvcc: data, captures, failures and the objects that end things. */
#include <thread>

#include "common.hpp"
#include "support/shell.h"

#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

using rigel::view;
using std::vector;

static thread_local size_t allocations;

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
__attribute__((noinline)) void *operator new(size_t size) {
    allocations++;
    if (void *memory = malloc(size ? size : 1))
        return memory;
    throw std::bad_alloc();
}
__attribute__((noinline)) void operator delete(void *memory) noexcept {
    free(memory);
}
__attribute__((noinline)) void operator delete(void *memory, size_t) noexcept {
    free(memory);
}
#endif

namespace {

struct singular : std::runtime_error {
    explicit singular(int at) : std::runtime_error("the pivot is zero"), row(at) {
    }
    int row;
};

const char *const ON_A_DEVICE = "RIGEL_NCPU=0 RIGEL_SIM=sm_90:64M:jitter=30us";

void add(const rigel::piece<int> &x, int amount) {
    rigel::task(update(x)).run([amount](view<int> values) {
        for (int &value : values)
            value += amount;
    });
}

void spoil(const rigel::piece<int> &x, int row = 7) {
    rigel::task(update(x)).name("factor").run([row](view<int>) { throw singular(row); });
}

/* Its capture is a share of `token`, so the count of those tells whether that has been destroyed.
 */
auto holding(const std::shared_ptr<int> &token) {
    return [token](view<int> x) { x[0] += *token; };
}

} // namespace

void add_one_from_the_host_file(const rigel::data<int> &x) {
    rigel::task(update(x)).parallel_for(x, add_one());
}

/* ---- Data ------------------------------------------------------------------------------------ */

TEST(data_in_a_file_is_there_once_its_object_has_ended) {
    RUNTIME(ON_A_DEVICE);
    enter_scratch_folder();
    {
        rigel::data<int> fresh(rigel::in_new_file("numbers", 8), 3);
        rigel::task(write(fresh)).run([](view<int> x) { x[0] = x[1] = x[2] = 5; });
    }
    add(rigel::data<int>(rigel::in_file("numbers", 12), 2), 1);
    rigel::data<const int, 2> all(rigel::in_file("numbers", 8), {1, 3});
    rigel::hold held(read(all));
    assert_true(held(0, 0) == 5 && held(0, 1) == 6 && held(0, 2) == 6);
    must_throw(rigel::error, rigel::data<int>(rigel::in_file("absent"), 1), "tasks.cpp:", "absent");
}

TEST(data_comes_from_vectors_arrays_pointers_and_variables) {
    RUNTIME(ON_A_DEVICE);
    vector<int> line = {1, 2}, flat(6), empty;
    const vector<int> constant = {5};
    std::array<int, 2> pair = {3, 4};
    int cube[2][3][4] = {}, raw[2] = {6, 7}, one = 8;
    cube[1][2][3] = 9;
    {
        rigel::data a(line), b(pair), c(raw + 0, 2), none(empty);
        rigel::data d(constant);
        rigel::data e(cube);
        rigel::data f(one, "one");
        rigel::data g(flat, rigel::extents(2, 3));
        rigel::data owned(vector<int>{10});
        rigel::data<int, 2> temporary({1, 2});
        rigel::task(write(temporary)).run([](auto t) { t(0, 0) = t(0, 1) = 11; });
        rigel::task(read(a), read(b), read(c), read(d), read(e), update(f), update(g), read(owned),
                    read(temporary), read(none))
            .run(
                [](auto a, auto b, auto c, auto d, auto e, auto f, auto g, auto h, auto t, auto n) {
                    static_assert(std::is_same_v<decltype(e), view<const int, 3>>);
                    assert_true(e.extent(0) == 2 && e.extent(2) == 4 && n.size() == 0);
                    *f += a[1] + b[1] + c[1] + d[0] + e(1, 2, 3) + h[0] + t(0, 1);
                    g(1, 0) = 12;
                });
    }
    assert_int_equal(one, 8 + 2 + 4 + 7 + 5 + 9 + 10 + 11);
    assert_int_equal(flat[3], 12);
    rigel::data fixed(std::as_const(pair));
    assert_int_equal(rigel::hold(read(fixed))[1], 4);
    assert_true(value_of(rigel::scalar<double>(0)) == 0 && value_of(rigel::scalar<bool>(true)));
}

TEST(wrong_shapes_are_refused_with_the_place) {
    RUNTIME("");
    vector<int> six(6);
    must_throw(rigel::error, (rigel::data<int, 2>(six, {2, 4})), "tasks.cpp:", "has 8 elements");
    must_throw(rigel::error, (rigel::data<int, 2>(six, {-2, -3})), "negative");
    must_throw(rigel::error, rigel::data<int>(static_cast<int *>(nullptr), 3), "null");
    rigel::data x(six);
    must_throw(rigel::error, rigel::piece<double>(x.handle()), "other elements");
    assert_int_equal(rigel::piece<int>(x.handle()).size(), 6);
    must_throw(rigel::error, rigel::partition(x, 0), "1 to 2^20 parts");
    must_throw(rigel::error, rigel::partition(x, 2)[2], "no such piece");
    must_throw(rigel::error, rigel::partition(x, 2).halo(0), "no border");
}

TEST(moved_data_keeps_its_tasks_and_the_old_object_is_refused) {
    RUNTIME(ON_A_DEVICE);
    vector<int> first = {1}, second = {2};
    vector<rigel::data<int>> all;
    rigel::data x(first);
    add(x, 10);
    all.push_back(std::move(x));
    all.emplace_back(second);
    must_throw(rigel::error, add(x, 1), "never registered"); // NOLINT(bugprone-use-after-move)
    std::swap(all[0], all[1]);
    add(all[0], 20);
    all[1] = rigel::data(vector<int>{3});
    assert_int_equal(first[0], 11);
    all.clear();
    assert_int_equal(second[0], 22);
}

TEST(a_vector_that_is_resized_gives_an_error_and_is_not_written) {
    RUNTIME(ON_A_DEVICE);
    vector<int> values = {1};
    auto resize = [&] {
        rigel::data x(values);
        add(x, 1);
        rigel::wait();
        values.resize(1000);
        must_throw(rigel::error, rigel::hold(read(x)), "tasks.cpp:", "resized");
    };
    must_throw(rigel::error, resize(), "resized");
}

TEST(objects_may_outlive_the_runtime) {
    vector<int> values = {1, 2};
    set_environment(format("RIGEL_NCUDA=0 %s", ON_A_DEVICE));
    capture_stderr();
    auto token = std::make_shared<int>(1);
    for (int restarts = 0; restarts < 2; restarts++) {
        std::unique_ptr<rigel::runtime> next, runtime = std::make_unique<rigel::runtime>();
        rigel::data x(values), owned(vector<int>{1});
        rigel::data<int> temporary(1);
        rigel::partition halves(x, 2);
        rigel::scope group;
        rigel::recording step([&] { rigel::task(update(x)).run(holding(token)); });
        step.replay();
        runtime.reset();
        assert_int_equal(values[0], 2 + restarts);
        must_throw(rigel::error, add(x, 1), "not running");
        next = restarts ? std::make_unique<rigel::runtime>() : nullptr;
    }
    assert_int_equal(token.use_count(), 1);
    assert_string_equal(captured(), "");
}

TEST(global_objects_end_after_main) {
    static vector<int> values = {1};
    static struct last {
        ~last() {
            if (values[0] != 3)
                _exit(EXIT_FAILURE);
        }
    } checks;
    set_environment(format("RIGEL_NCUDA=0 %s", ON_A_DEVICE));
    static rigel::runtime runtime;
    static rigel::data x(values);
    rigel::task(update(x)).run(holding(std::make_shared<int>(2)));
}

TEST(memory_that_cannot_be_given_back_stops_the_program) {
    capture_stderr();
    pid_t child = fork();
    if (child == 0) {
        signal(SIGABRT, [](int) { _exit(42); });
        RUNTIME("");
        int value = 0;
        auto x = std::make_unique<rigel::scalar<int>>(value);
        rigel::hold held(read(*x));
        x.reset();
        _exit(0);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(WEXITSTATUS(status), 42);
    must_have(captured(), {"cannot give its memory back", "deadlock", "tasks.cpp:"});
}

/* ---- Captures -------------------------------------------------------------------------------- */

TEST(captures_travel_with_the_task) {
    RUNTIME("");
    rigel::data x(vector<int>{0});
    rigel::promise go;
    std::array<int, 3000> large = {};
    struct alignas(256) aligned {
        int value;
    } wide = {1000};
    large.back() = 100;
    rigel::task(update(x)).after(go).run([n = 0](view<int> v) mutable { v[0] += ++n; });
    rigel::task(update(x)).run([own = std::make_unique<int>(10)](view<int> v) mutable {
        v[0] += *std::exchange(own, nullptr);
    });
    rigel::task(update(x)).run([large](view<int> v) { v[0] += large.back(); });
    rigel::task(update(x)).run([wide](view<int> v) {
        v[0] += reinterpret_cast<uintptr_t>(&wide) % alignof(aligned) ? 0 : wide.value;
    });
    rigel::data moved(vector<int>{10000});
    // NOLINTNEXTLINE(bugprone-use-after-move): the list is made before the lambda
    rigel::task(update(x), read(moved)).run([kept = std::move(moved)](auto v, auto more) {
        v[0] += more[0];
    });
    large.back() = 0;
    go.signal();
    assert_int_equal(rigel::hold(read(x))[0], 11111);
}

TEST(captures_are_destroyed_however_the_task_ends) {
    RUNTIME("");
    auto token = std::make_shared<int>(1);
    rigel::data x(vector<int>{0}), y(vector<int>{0});
    rigel::task(update(x)).run(holding(token));
    rigel::wait();
    assert_int_equal(token.use_count(), 1);

    must_throw(rigel::error, rigel::task(update(x)).on(rigel::gpu).run(holding(token)), "GPU");
    assert_int_equal(token.use_count(), 1);

    rigel::promise go;
    rigel::event cancelled;
    rigel::task(update(x)).after(go).done(cancelled).run(holding(token));
    rigel::task(update(x)).run(holding(token)); /* it is skipped */
    rigel::task(update(y)).after(go).after(cancelled).run(holding(token));
    assert_true(token.use_count() == 4 && cancelled.cancel() && !cancelled.is_complete());
    go.signal();
    must_throw(rigel::error, rigel::wait(), "cancelled");
    rigel::task().run([token] { throw singular(1); });
    must_throw(singular, rigel::wait(), "pivot");
    assert_int_equal(token.use_count(), 1);
}

TEST(a_body_that_times_out_keeps_its_captures) {
    static std::atomic<int> stage;
    static std::weak_ptr<int> seen;
    static void *box; /* for the leak checker */
    RUNTIME("");
    auto token = std::make_shared<int>(1);
    seen = token;
    rigel::task().timeout(0.02).run([token = std::move(token)]() mutable {
        box = &token;
        await(stage == 1);
        stage = 1 + *token;
    });
    must_throw(rigel::error, rigel::wait(), "limit");
    assert_false(seen.expired());
    stage = 1;
    await(stage == 2 && box);
    for (rigel_status status = RIGEL_ETIMEOUT; status; sleep_ms(1)) { /* until it has returned */
        rigel_shutdown();
        status = rigel_init(nullptr);
        rigel_error_message();
    }
}

TEST(small_captures_allocate_nothing) {
    if (SANITIZED)
        skip_test("the sanitizer has the allocator");
    RUNTIME("");
    rigel::data x(vector<int>{0});
    auto token = std::make_shared<int>(1);
    size_t before = 0;
    for (int round = 0; round < 3; round++) {
        before = allocations;
        {
            rigel::hold pause(read(x));
            for (int i = 0; i < 100; i++) {
                add(x, 1);
                rigel::task(update(x)).run(holding(token));
            }
        }
        rigel::wait();
    }
    assert_int_equal(allocations, before);
    assert_int_equal(rigel::hold(read(x))[0], 600);
}

TEST(threads_submit_lambdas_of_one_type_at_once) {
    RUNTIME("");
    auto token = std::make_shared<int>(1);
    rigel::data x(vector<int>{0});
    std::thread threads[3];
    for (std::thread &thread : threads)
        thread = std::thread([&] {
            for (int i = 0; i < 2000; i++)
                rigel::task(commute(x)).name(format("task %d", i % 20)).run(holding(token));
        });
    for (std::thread &thread : threads)
        thread.join();
    rigel::wait();
    assert_int_equal(rigel::hold(read(x))[0], 6000);
    assert_int_equal(token.use_count(), 1);
}

TEST(a_recording_keeps_its_captures_until_the_last_replay_has_ended) {
    RUNTIME("");
    auto token = std::make_shared<int>(1);
    rigel::data x(vector<int>{0});
    auto submit = [&] { rigel::task(update(x)).run(holding(token)); };
    {
        rigel::hold pause(read(x));
        {
            rigel::recording step([&] { submit(), add(x, 10); });
            for (int i = 0; i < 3; i++)
                step.replay();
        }
        assert_int_equal(token.use_count(), 2);
    }
    rigel::wait();
    assert_int_equal(rigel::hold(read(x))[0], 33);
    must_throw(singular, rigel::recording([&] { submit(), throw singular(0); }), "pivot");
    must_throw(rigel::error, rigel::recording([] { rigel::wait(); }), "recording");
    rigel_recording from_c;
    rigel::check(rigel_record_begin());
    must_throw(rigel::error, submit(), "rigel::recording");
    rigel::check(rigel_record_end(&from_c));
    rigel::wait();
    assert_int_equal(token.use_count(), 1);
}

/* ---- Failures -------------------------------------------------------------------------------- */

TEST(an_exception_comes_out_of_each_wait_as_it_was_thrown) {
    capture_stderr();
    {
        RUNTIME("");
        vector<int> values(1);
        rigel::data x(values);
        spoil(x, 7);
        for (int i = 0; i < 1000; i++)
            rigel::task(read(x)).run([](auto) { abort(); });
        try {
            rigel::wait();
            fail();
        } catch (const singular &thrown) {
            assert_int_equal(thrown.row, 7);
            must_have(rigel::last_failure(), {"\"factor\"", "tasks.cpp:", "pivot"});
        }
        must_throw(singular, rigel::hold(read(x)), "pivot");
        rigel::task().run([] { throw 5; });
        try {
            rigel::wait();
            fail();
        } catch (int thrown) {
            assert_int_equal(thrown, 5);
        }
    }
    assert_string_equal(captured(), ""); /* and no destructor has thrown it again */
}

TEST(the_first_of_many_exceptions_is_kept) {
    RUNTIME("");
    rigel::data x(vector<int>{0});
    rigel::event first;
    rigel::task().done(first).run([] { throw std::out_of_range(std::string(10000, 'x')); });
    await(rigel_try_wait(first.c) != RIGEL_EBUSY);
    for (int i = 0; i < 1000; i++)
        rigel::task(write(x)).run([](auto) { throw singular(0); });
    must_throw(std::out_of_range, rigel::wait(), "xxx");
    must_throw(singular, rigel::hold(read(x)), "pivot");
}

TEST(destructors_throw_a_new_failure_and_print_it_during_another) {
    vector<int> values(1);
    capture_stderr();
    auto never_waits = [] {
        RUNTIME("");
        rigel::data x(vector<int>{0});
        spoil(x);
    };
    must_throw(singular, never_waits(), "pivot");

    RUNTIME("");
    for (int i = 0; i < 2; i++)
        must_throw(singular, spoil(rigel::data(values)), "pivot");
    capture_stderr();
    must_throw(std::logic_error, (spoil(rigel::data(values)), throw std::logic_error("own")),
               "own");
    must_have(captured(), {"during another exception", "\"factor\"", "pivot"});
    must_throw(singular, rigel::task().in(rigel::scope()).run([] { throw singular(0); }), "pivot");
}

TEST(a_promise_that_is_dropped_fails_its_tasks) {
    RUNTIME("");
    rigel::task().after(rigel::promise()).run([] { abort(); });
    must_throw(rigel::error, rigel::wait(), "tasks.cpp:", "without being signalled");
}

TEST(a_body_may_end_its_thread) {
    RUNTIME("");
    rigel::task().run([] { pthread_exit(nullptr); });
    must_throw(rigel::error, rigel::wait(), "pthread_exit");
}

TEST(a_task_is_named_for_its_function_and_line) {
    RUNTIME("");
    rigel::data<int> unwritten(1, "unwritten");
    void (*function)() = [] { rigel_fail("no"); };
    for (int i = 0; i < 2; i++) {
        const int line = __LINE__ + 2 + 2 * i;
        if (i == 0)
            rigel::task().run(function);
        if (i == 1)
            rigel::task().run(function);
        must_throw(rigel::error, rigel::wait(), format("\"%s:%d\"", __func__, line),
                   format("tasks.cpp:%d)", line));
    }
    must_throw(rigel::error, add(unwritten, 1), "tasks.cpp:", "\"unwritten\"");
}

TEST(tasks_with_one_stream_share_the_first) {
    RUNTIME("RIGEL_NCPU=0 RIGEL_SIM=sm_90");
    for (int i = 0; i < 16; i++)
        rigel::task().one_stream().run([] { sleep_ms(1); });
    rigel::wait();
    rigel_worker_info first;
    assert_int_equal(rigel_get_worker(0, &first), RIGEL_OK);
    assert_int_equal(first.tasks, 16);
}

TEST(options_reach_the_library) {
    RUNTIME("RIGEL_NCPU=2 RIGEL_SIM=sm_90");
    vector<int> order;
    auto note = [&order](int what) { return [&order, what] { order.push_back(what); }; };
    rigel::task().on(rigel::worker(1)).run([] { assert_int_equal(rigel_this_cpu_worker(), 1); });
    rigel::task().blocks().on(rigel::cpu).run([] {
        assert_int_equal(rigel_this_cpu_worker(), -1);
    });
    must_throw(rigel::error, rigel::task().cores(2).blocks().run(note(0)), "cannot ask for 2");
    rigel::task().on(rigel::device(0)).run(note(1));
    rigel::wait();
    assert_int_equal(tasks_run_on(0), 1);

    rigel::scope group("group", {0});
    rigel::promise go;
    rigel::task().in(group).after(go).run(note(2));
    group.cancel();
    go.signal();
    must_throw(rigel::error, group.wait(), "cancelled");
    rigel::task().in(group).run([note] {
        rigel::task().run(note(4));
        rigel::task().priority(1).run(note(3));
        rigel::task().priority(-1).run(note(5));
    });
    group.wait();
    assert_true(order.size() == 4 && order[1] == 3 && order[3] == 5);
}

/* ---- Children -------------------------------------------------------------------------------- */

static void sort(const rigel::piece<int> &part) {
    rigel::task(update(part)).run([part](view<int> values) {
        if (values.size() <= 50)
            return std::sort(values.begin(), values.end());
        rigel::partition halves(part, 2);
        for (const auto &half : halves)
            sort(half);
        rigel::wait();
        std::inplace_merge(values.begin(), values.begin() + halves[0].size(), values.end());
    });
}

TEST(bodies_cut_their_data_and_wait_for_children) {
    RUNTIME("RIGEL_NCPU=3");
    uint64_t seed = 20;
    vector<int> values(1001);
    for (int &value : values)
        value = static_cast<int>(random_below(&seed, 5000));
    vector<int> wanted = values;
    std::sort(wanted.begin(), wanted.end());
    sort(rigel::data(values));
    assert_true(values == wanted);

    rigel::task().run([] {
        vector<int> local = {1};
        add(rigel::data(local), 1);
        assert_int_equal(local[0], 2);
        add(rigel::data(vector<int>{1}), 1);
    });
    rigel::wait();
}

TEST(a_child_s_exception_reaches_the_parent_and_the_program) {
    RUNTIME("");
    vector<int> values(1);
    auto run = [&] {
        rigel::data x(values);
        rigel::task(update(x)).run([whole = x.whole()](view<int>) {
            spoil(whole);
            must_throw(singular, rigel::wait(), "pivot");
        });
    };
    must_throw(singular, run(), "pivot");
}
