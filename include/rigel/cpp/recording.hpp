/* Part of rigel.hpp: record and replay. */
#ifndef RIGEL_CPP_RECORDING_HPP
#define RIGEL_CPP_RECORDING_HPP

#include <rigel/cpp/closure.hpp>

namespace rigel {

/* Keeps the tasks that a function submits, without running them; see rigel_record_begin.
 *
 *     rigel::recording step([&] { submit_one_step(); });
 *     step.replay();
 *
 * Their data must be made before and outlast the replays. Captures keep the values that they had,
 * and are destroyed once this object and its last replay have ended. */
class recording : detail::immovable {
  public:
    template <typename Submit>
    explicit recording(Submit &&submit, site where = site::here()) : kept_(where) {
        check(rigel_record_begin_at(where.file, where.line));
        detail::boxes_being_recorded = kept_.boxes.get();
        try {
            std::forward<Submit>(submit)();
        } catch (...) {
            if (stop(where) != RIGEL_OK)
                rigel_error_message(); /* the exception says more */
            throw;
        }
        check(stop(where));
    }

    void replay(site where = site::here()) const {
        check(rigel_replay_at(kept_.c, where.file, where.line));
    }

  private:
    /* A member, so that it also ends if the constructor throws. */
    struct kept {
        using share = std::shared_ptr<detail::recorded_boxes>;

        explicit kept(const site &where) : ending(where) {
            auto token_share = std::make_unique<share>(boxes);
            auto drop = [](void *arg) { delete static_cast<share *>(arg); };
            check(rigel_register_at(&boxes->token, "the captures of a recording",
                                    &boxes->token_value, 1, 1, 1, 0, 0, 1, where.file, where.line));
            check(rigel_set_end_callback(boxes->token, drop, token_share.release()));
            check(rigel_set_type_at(boxes->token, RIGEL_BYTE, where.file, where.line));
        }
        ~kept() noexcept(false) {
            const site &where = ending.where;
            if (c.id)
                ending.report_unless_gone(rigel_recording_free_at(c, where.file, where.line));
            ending.report_unless_gone(
                rigel_unregister_async_at(boxes->token, where.file, where.line));
        }

        share boxes = std::make_shared<detail::recorded_boxes>();
        rigel_recording c = {};
        detail::destructor_report ending;
    };

    rigel_status stop(const site &where) {
        detail::boxes_being_recorded = nullptr;
        return rigel_record_end_at(&kept_.c, where.file, where.line);
    }

    kept kept_;
};

} // namespace rigel

#endif
