/* Part of rigel.hpp: how a lambda travels with its task.
 *
 * One that can be copied as bytes goes in the task's argument, and costs nothing more. Any other is
 * moved into a box, to which the argument points, and the task's callback destroys it. That
 * includes nvcc's __host__ __device__ lambdas, which own memory on the host. */
#ifndef RIGEL_CPP_CLOSURE_HPP
#define RIGEL_CPP_CLOSURE_HPP

#include <rigel/cpp/error.hpp>

#include <memory>
#include <new>
#include <utility>

namespace rigel::detail {

/* Memory for small boxes, which is reused and never freed. Workers give blocks back without a lock.
 * A submitter takes all of those at once, so no block can leave and return during a swap. */
class block_pool {
  public:
    static constexpr size_t BYTES = 128;

    static void *take() {
        std::lock_guard<std::mutex> lock(mutex_);
        if (!spare_)
            spare_ = returned_.exchange(nullptr, std::memory_order_acquire);
        return spare_ ? std::exchange(spare_, spare_->next) : new block;
    }

    static void give_back(void *memory) {
        block *freed = new (memory) block;
        freed->next = returned_.load(std::memory_order_relaxed);
        while (!returned_.compare_exchange_weak(freed->next, freed, std::memory_order_release,
                                                std::memory_order_relaxed)) {
        }
    }

  private:
    union block {
        block *next;
        alignas(std::max_align_t) char bytes[BYTES];
    };

    /* Workers write it, so it has a cache line to itself. */
    struct alignas(64) returned_blocks : std::atomic<block *> {
        constexpr returned_blocks() : std::atomic<block *>(nullptr) {
        }
    };

    static inline returned_blocks returned_;
    static inline std::mutex mutex_;
    static inline block *spare_ = nullptr; /* under `mutex_` */
};

/* Owns a lambda of any type. */
using boxed = std::unique_ptr<void, void (*)(void *)>;

template <typename Function> struct closure_box {
    static constexpr bool is_small = sizeof(Function) <= block_pool::BYTES;
    static constexpr bool is_pooled = is_small && alignof(Function) <= alignof(std::max_align_t);

    template <typename Given> static boxed make(Given &&given) {
        if constexpr (is_pooled) {
            boxed block(block_pool::take(), block_pool::give_back);
            new (block.get()) Function(std::forward<Given>(given));
            return {block.release(), destroy};
        } else {
            return {new Function(std::forward<Given>(given)), destroy};
        }
    }

    static void destroy(void *box) noexcept {
        if constexpr (is_pooled) {
            static_cast<Function *>(box)->~Function();
            block_pool::give_back(box);
        } else {
            delete static_cast<Function *>(box);
        }
    }

    /* A body that has passed its time limit may still be running, so its lambda must stay. */
    static void after_task(void *box, rigel_status status) noexcept {
        if (status != RIGEL_ETIMEOUT)
            destroy(box);
    }
};

template <typename Function>
inline constexpr bool travels_as_bytes = std::is_trivially_copyable_v<Function> &&
                                             std::is_copy_constructible_v<Function> &&
                                         sizeof(Function) <= 4096 && alignof(Function) <= 64;

/* On the host, nvcc wraps a __host__ __device__ lambda in a struct. That has the captures for the
 * device, and then `data`, which points to the real lambda with the same captures. */
template <typename Function, typename = void> inline constexpr bool points_to_lambda = false;
#ifdef __CUDACC_EXTENDED_LAMBDA__
template <typename Function>
inline constexpr bool points_to_lambda<Function, std::void_t<decltype(Function::data)>> =
    __nv_is_extended_host_device_lambda_closure_type(Function);
#endif

/* Gives RIGEL_SAVE_TASK the bytes of a boxed lambda. What its captures own is out of reach. */
template <typename Function>
void keep_captures(const Function &function, rigel_keep *keep, void *state) {
    keep(state, "the lambda's captures", std::addressof(function), sizeof function);
    if constexpr (points_to_lambda<Function>)
        keep(state, "the lambda's captures", function.data, sizeof function - sizeof(void *));
}

/* The boxes of a recording, whose tasks run many times. Each of those tasks also reads `token`, so
 * that handle ends only when no replay can call them any more. */
struct recorded_boxes {
    std::vector<boxed> boxes;
    rigel_handle token = {};
    char token_value = 0;
};

/* Of the rigel::recording that this thread is making. */
inline thread_local recorded_boxes *boxes_being_recorded = nullptr;

} // namespace rigel::detail

#endif
