/* Part of rigel.hpp: the runtime, waits, events and scopes. */
#ifndef RIGEL_CPP_CONTROL_HPP
#define RIGEL_CPP_CONTROL_HPP

#include <rigel/cpp/error.hpp>

namespace rigel {

/* Rigel runs for as long as one of these exists; see rigel_init. The destructor waits for the
 * tasks, brings all data home, and throws a failure that nothing else has. */
class runtime : detail::immovable {
  public:
    explicit runtime(const rigel_config *config = nullptr, site where = site::here())
        : ending_(where) {
        check(rigel_init_at(config, sizeof *config, where.file, where.line));
    }
    explicit runtime(const rigel_config &config, site where = site::here())
        : runtime(&config, where) {
    }
    ~runtime() noexcept(false) {
        struct at_end {
            ~at_end() {
                if (rigel_worker_count() == 0)
                    detail::failure_log::get().forget_exceptions();
            }
        } forgets;
        if (rigel_status status = rigel_shutdown_at(ending_.where.file, ending_.where.line))
            ending_.report(status, rigel_error_message());
    }

  private:
    detail::destructor_report ending_;
};

/* Waits for all tasks, or in a body for its children, and throws their first failure. Data may stay
 * on a GPU, so read it through a hold. */
inline void wait(site where = site::here()) {
    check(detail::runs_bodies ? rigel_wait_children_at(where.file, where.line)
                              : rigel_wait_all_at(where.file, where.line));
}

/* The end of a task, or a promise's signal. A new one counts as complete. */
struct event {
    rigel_event c = {};

    /* These two throw the failure, if it has failed. */
    void wait(site where = site::here()) const {
        check(rigel_wait_at(c, where.file, where.line));
    }
    bool is_complete(site where = site::here()) const {
        return !is_busy(rigel_try_wait_at(c, where.file, where.line));
    }
    /* Cancels the event's task. False if that has started already. */
    bool cancel(site where = site::here()) const {
        return !is_busy(rigel_cancel_at(c, where.file, where.line));
    }

  private:
    static bool is_busy(rigel_status status) {
        check(status == RIGEL_EBUSY ? RIGEL_OK : status);
        return status == RIGEL_EBUSY;
    }
};

/* An event that the program signals. If this object ends first, what waits for it fails. */
class promise : public event, detail::immovable {
  public:
    explicit promise(const char *name = nullptr, site where = site::here()) : ending_(where) {
        check(rigel_event_create_at(&c, name, where.file, where.line));
    }
    ~promise() noexcept(false) {
        if (is_signalled_)
            return;
        std::string message =
            detail::message_at("rigel::promise", ending_.where, "it ended without being signalled");
        ending_.report_unless_gone(rigel_event_signal_with(c, RIGEL_ECANCELED, message.c_str()));
    }

    void signal(site where = site::here()) {
        is_signalled_ = true; /* first, since whoever waits may then destroy this object */
        check(rigel_event_signal_at(c, RIGEL_OK, where.file, where.line));
    }

  private:
    std::atomic<bool> is_signalled_{false};
    detail::destructor_report ending_;
};

/* A group of tasks with its own wait and its own failures; see rigel_scope_create. The destructor
 * waits for them. */
class scope : detail::immovable {
  public:
    /* Unless `workers` is empty, the tasks run only on those. */
    explicit scope(const char *name = nullptr, const std::vector<int> &workers = {},
                   site where = site::here())
        : ending_(where) {
        check(rigel_scope_create_at(&c_, name, workers.empty() ? nullptr : workers.data(),
                                    workers.size(), where.file, where.line));
    }
    ~scope() noexcept(false) {
        const site &where = ending_.where;
        rigel_status status = rigel_scope_wait_for_at(c_, RIGEL_NO_LIMIT, where.file, where.line);
        std::string message = status == RIGEL_OK ? "" : rigel_error_message();
        if (rigel_scope_free_at(c_, where.file, where.line) != RIGEL_OK)
            rigel_error_message(); /* it has ended with the runtime */
        else if (status != RIGEL_OK && !(status == RIGEL_ECANCELED && is_cancelled_))
            ending_.report(status, message);
    }

    void wait(site where = site::here()) const {
        check(rigel_scope_wait_for_at(c_, RIGEL_NO_LIMIT, where.file, where.line));
    }
    /* Cancels the tasks that have not started. The destructor takes that for no failure. */
    void cancel(site where = site::here()) {
        is_cancelled_ = true;
        check(rigel_scope_cancel_at(c_, where.file, where.line));
    }
    /* For the C API. */
    rigel_scope handle() const {
        return c_;
    }

  private:
    rigel_scope c_ = {};
    std::atomic<bool> is_cancelled_{false};
    detail::destructor_report ending_;
};

} // namespace rigel

#endif
