/* Lets brief bodies take the GIL in long runs on one worker.
 *
 * Such bodies cannot run side by side anyway. If every worker asked for the GIL, each task would
 * wake a thread and move the interpreter's state to another core, at several times the task's own
 * cost. So a brief body first takes the turn. The worker that had it last may take it again at
 * once, and the next in line only once it has lain free for a moment, or after a millisecond. */
#ifndef RIGEL_PYTHON_TURNS_HPP
#define RIGEL_PYTHON_TURNS_HPP

#include "interpreter.hpp"

class Turn {
  public:
    static constexpr std::chrono::microseconds BRIEF_BODY{20};

    /* Waits for the turn, if it `is_wanted`. Call it without the GIL. */
    explicit Turn(bool is_wanted);
    /* The body has got the GIL. If it now keeps the turn for long, it may be waiting for another
     * body, so the next in line takes the turn away. */
    void begin() const;
    ~Turn();
    Turn(const Turn &) = delete;
    Turn &operator=(const Turn &) = delete;

  private:
    uint64_t number_ = 0; /* 0 if it was not wanted */
};

#endif
