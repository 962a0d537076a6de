#include "turns.hpp"

#include <mutex>
#include <thread>
#include <utility>

using namespace std::chrono_literals;

/* Odd while a worker has the turn. It only grows, so a worker knows its turn by its number. */
static std::atomic<uint64_t> state;
static std::atomic<uint64_t> begun; /* the last turn whose body has got the GIL */
static std::mutex line;             /* the next in line holds it, and the others sleep on it */
static thread_local uint64_t left_at;

static uint64_t try_to_take(uint64_t seen) {
    const uint64_t next = (seen + 1) | 1;
    return state.compare_exchange_strong(seen, next) ? next : 0;
}

static uint64_t wait_in_line() {
    const std::lock_guard is_next(line);
    const Clock::time_point start = Clock::now();
    Clock::time_point changed = start;
    for (uint64_t seen = state;;) {
        const Clock::time_point last_look = Clock::now();
        if (last_look - changed > 100us) /* as while the submitter has the GIL */
            std::this_thread::sleep_for(100us);
        while (Clock::now() - last_look < 3us) {
        }
        const uint64_t before = std::exchange(seen, state);
        const Clock::time_point now = Clock::now();
        changed = seen == before ? changed : now;
        const bool is_due = seen % 2 ? begun == seen && now - changed > 2 * Turn::BRIEF_BODY
                                     : seen == before || now - start > 1ms;
        if (const uint64_t number = is_due ? try_to_take(seen) : 0)
            return number;
    }
}

Turn::Turn(bool is_wanted) {
    if (is_wanted && !(number_ = try_to_take(left_at)))
        number_ = wait_in_line();
}

void Turn::begin() const {
    if (number_)
        begun.store(number_, std::memory_order_relaxed);
}

Turn::~Turn() {
    if (number_ && state.compare_exchange_strong(number_, number_ + 1))
        left_at = number_ + 1;
}
