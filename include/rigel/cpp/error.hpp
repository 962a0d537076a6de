/* Part of rigel.hpp: statuses become exceptions, and a body's exception reaches the wait. */
#ifndef RIGEL_CPP_ERROR_HPP
#define RIGEL_CPP_ERROR_HPP

#include <rigel/ext.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <exception>
#include <mutex>
#include <stdexcept>
#include <string>
#include <vector>

namespace rigel {

/* A place in the program's source, for messages. As a default argument, here() is the caller's. */
struct site {
    const char *file, *function;
    int line;

    static constexpr site here(const char *in_file = __builtin_FILE(),
                               const char *in_function = __builtin_FUNCTION(),
                               int at_line = __builtin_LINE()) {
        return {in_file, in_function, at_line};
    }
};

/* Any failure but an exception from a body, which is thrown again as it is. */
class error : public std::runtime_error {
  public:
    error(rigel_status status, const std::string &message)
        : std::runtime_error(message), status_(status) {
    }
    rigel_status status() const noexcept {
        return status_;
    }

  private:
    rigel_status status_;
};

namespace detail {

/* Whether this thread has run a body. Only Rigel's own threads do, so it is never reset. */
inline thread_local bool runs_bodies = false;

/* The C library carries a failure as text. So a body's exception is kept here under a label with a
 * number, and the label goes into that text. A failure may come out of several calls, which is why
 * an exception stays after it has been thrown. */
class failure_log {
  public:
    /* Never destroyed, since global destructors may still fail. */
    static failure_log &get() {
        static failure_log &log = *new failure_log;
        return log;
    }

    /* Returns the exception's label. When the log is full, it drops one that has been thrown, or
     * else one from the middle: a wait returns the first failure, and a hold often the latest. */
    std::string keep(const std::exception_ptr &exception, const char *what) {
        kept_exception dropped; /* its destructor is the program's, and must not run locked */
        std::lock_guard<std::mutex> lock(mutex_);
        if (kept_.size() == CAPACITY) {
            auto old = std::find_if(kept_.begin(), kept_.end(),
                                    [](const kept_exception &kept) { return kept.was_thrown; });
            old = old == kept_.end() ? kept_.begin() + CAPACITY / 2 : old;
            dropped = std::move(*old);
            kept_.erase(old);
        }
        std::string label = "exception #" + std::to_string(++exception_count_) + ": " + what;
        kept_.push_back({label.substr(0, MATCHED_CHARS), exception, false});
        return label;
    }

    /* The exception that is the first cause in the message, or null. Notes that the program is
     * told of that message. */
    std::exception_ptr tell(const std::string &message) {
        std::lock_guard<std::mutex> lock(mutex_);
        if (!runs_bodies) { /* a parent that catches its child's failure fails all the same */
            if (told_.size() == CAPACITY)
                told_.erase(told_.begin());
            told_.push_back(message);
            told_count_++;
        }
        size_t start = message.find("exception #");
        if (start >= message.find("\n  also: "))
            return nullptr;
        for (kept_exception &kept : kept_)
            if (message.compare(start, kept.label.size(), kept.label) == 0) {
                kept.was_thrown = true;
                return kept.exception;
            }
        return nullptr;
    }

    size_t told_count() const {
        return told_count_.load(std::memory_order_relaxed);
    }

    /* Whether the task's failure in the message was told after told_count() was `since`. */
    bool has_told(const std::string &message, size_t since) {
        size_t start = message.find("task \"");
        if (start == std::string::npos)
            return false;
        std::string cause = message.substr(start, message.find('\n', start) - start);
        std::lock_guard<std::mutex> lock(mutex_);
        auto recent = static_cast<std::ptrdiff_t>(std::min(told_count() - since, told_.size()));
        return std::any_of(told_.end() - recent, told_.end(), [&](const std::string &told) {
            return told.find(cause) != std::string::npos;
        });
    }

    void forget_exceptions() {
        std::vector<kept_exception> dropped;
        std::lock_guard<std::mutex> lock(mutex_);
        dropped.swap(kept_);
    }

  private:
    static constexpr size_t CAPACITY = 256;
    static constexpr size_t MATCHED_CHARS = 64; /* the library cuts a long message short */

    struct kept_exception {
        std::string label;
        std::exception_ptr exception;
        bool was_thrown = false;
    };

    std::mutex mutex_;
    std::vector<kept_exception> kept_;
    std::vector<std::string> told_; /* the latest messages */
    size_t exception_count_ = 0;
    std::atomic<size_t> told_count_{0};
};

/* No std::string, which would be gone by the time that global destructors run. */
inline thread_local char last_raised[2048];

[[noreturn]] inline void raise(rigel_status status, const std::string &message) {
    last_raised[message.copy(last_raised, sizeof last_raised - 1)] = '\0';
    if (std::exception_ptr exception = failure_log::get().tell(message))
        std::rethrow_exception(exception);
    throw error(status, message);
}

[[noreturn]] inline __attribute__((cold)) void raise_latest(rigel_status status) {
    raise(status, rigel_error_message());
}

/* A message for a mistake that this layer finds, in the library's form. */
inline std::string message_at(const char *call, const site &where, const std::string &reason) {
    return std::string(call) + " at " + where.file + ":" + std::to_string(where.line) + ": " +
           reason;
}

/* For a handler of `...` around a body: fails the task, and gives what the body should return. */
inline __attribute__((cold)) int fail_with_current_exception() {
    std::exception_ptr exception = std::current_exception();
    if (!exception)
        throw; /* pthread_exit unwinds the stack this way, and must not be stopped */
    const char *what = "it is no std::exception";
    try {
        throw;
    } catch (const std::exception &thrown) {
        what = thrown.what();
    } catch (...) {
    }
    try {
        return rigel_fail(failure_log::get().keep(exception, what).c_str());
    } catch (const std::bad_alloc &) {
        return rigel_fail(what);
    }
}

/* A member of each class whose destructor can meet a failure. That failure is thrown, or printed
 * while another exception unwinds the stack. It is passed over only if it has been thrown already
 * in the object's life, so that a program which has handled it can go on. */
class destructor_report {
  public:
    explicit destructor_report(const site &made_at) : where(made_at) {
    }

    void report(rigel_status status, const std::string &message) const {
        if (failure_log::get().has_told(message, told_before_))
            return;
        if (std::uncaught_exceptions() == 0)
            raise(status, message);
        failure_log::get().tell(message);
        std::fprintf(stderr, "rigel: during another exception: %s\n", message.c_str());
    }

    /* For a call that ends something. That may be gone already, with its data or its runtime. */
    void report_unless_gone(rigel_status status) const {
        if (status == RIGEL_OK)
            return;
        std::string message = rigel_error_message();
        if (status != RIGEL_EINVAL && rigel_worker_count() > 0)
            report(status, message);
    }

    site where;

  private:
    size_t told_before_ = failure_log::get().told_count();
};

struct immovable {
    immovable() = default;
    immovable(const immovable &) = delete;
    immovable &operator=(const immovable &) = delete;
};

} // namespace detail

/* The library's message for the failure that this thread was last thrown. For an exception from a
 * body, this is what names the task and its place. */
inline const char *last_failure() {
    return detail::last_raised;
}

/* Throws if a call of the C API has failed: `rigel::check(rigel_prefetch(x.handle(), 0));` */
inline void check(rigel_status status) {
    if (status != RIGEL_OK)
        detail::raise_latest(status);
}

} // namespace rigel

#endif
