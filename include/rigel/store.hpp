/* Checkpoints for C++: `pkg-config rigel-store`. See docs/checkpoints.md#c.
 *
 *     rigel::save("run.h5", {u, {"step", step}});
 *     rigel::checkpoint("run.h5").restore({u, {"step", step}});
 *
 * This is a layer over rigel/store.h, whose rules hold here too. A call that fails throws. */
#ifndef RIGEL_STORE_HPP
#define RIGEL_STORE_HPP

#include <rigel.hpp>
#include <rigel/store.h>

namespace rigel {

class item;
using items = std::vector<item>;

namespace detail {

template <typename T, int Rank> std::true_type derives_from_piece(const piece<T, Rank> *);
std::false_type derives_from_piece(const void *);

/* Whether an object is taken as plain values, and not as registered data or a vector. */
template <typename Object, typename Bare = std::remove_cv_t<std::remove_reference_t<Object>>>
inline constexpr bool is_plain_item =
    std::is_trivially_copyable_v<Bare> && !std::is_same_v<Bare, rigel_handle> &&
    !decltype(derives_from_piece(std::declval<Bare *>()))::value;

template <typename T> struct values_of { using type = std::remove_all_extents_t<T>; };
template <typename T, size_t Count> struct values_of<std::array<T, Count>> : values_of<T> {};

/* The library's message names the checkpoint, and this adds the place of the call. */
inline void check_store(rigel_status status, const char *call, const site &where) {
    if (status != RIGEL_OK)
        raise(status, message_at(call, where, rigel_error_message()));
}

inline std::vector<rigel_item> c_items(const items &list, bool restores, const site &where);

} // namespace detail

/* Something to save or restore. It refers to its object, so one list can serve for both. What is
 * const or a temporary can only be saved. */
class item {
  public:
    /* Registered data or a piece, under its own name or the one given. */
    template <typename T, int Rank> item(const piece<T, Rank> &cells) : item("", cells) {
    }
    template <typename T, int Rank> item(const data<T, Rank> &all) : item("", all.whole()) {
    }
    template <typename T, int Rank>
    item(std::string name, const data<T, Rank> &all) : item(std::move(name), all.whole()) {
    }
    template <typename T, int Rank>
    item(std::string name, const piece<T, Rank> &cells) : item(std::move(name), cells.handle()) {
        is_const_ = std::is_const_v<T>;
    }
    item(std::string name, rigel_handle from_c) : name_(std::move(name)), handle_(from_c) {
    }

    /* A variable, an array or a struct of the program's. */
    template <typename Object, std::enable_if_t<detail::is_plain_item<Object>, int> = 0>
    item(std::string name, Object &&object) : name_(std::move(name)) {
        using Plain = std::remove_reference_t<Object>;
        if constexpr (std::is_lvalue_reference_v<Object>) {
            locate_ = [](const void *at) { return rigel_value{at, sizeof(Plain)}; };
            refer_to<std::remove_cv_t<Plain>>(std::addressof(object), std::is_const_v<Plain>);
        } else {
            auto copy = std::make_shared<const std::remove_cv_t<Plain>>(object);
            *this = item(name_, *copy);
            kept_ = copy;
        }
    }

    /* The elements of a vector, at the size that it has when the item is used. */
    template <typename T, typename Allocator>
    item(std::string name, const std::vector<T, Allocator> &elements) : name_(std::move(name)) {
        static_assert(std::is_trivially_copyable_v<T> && !std::is_same_v<T, bool>,
                      "a checkpoint copies a vector's elements as bytes");
        locate_ = [](const void *at) {
            const auto &now = *static_cast<const std::vector<T, Allocator> *>(at);
            return rigel_value{now.empty() ? at : now.data(), now.size() * sizeof(T)};
        };
        refer_to<T>(&elements, true);
    }
    template <typename T, typename Allocator>
    item(std::string name, std::vector<T, Allocator> &elements)
        : item(std::move(name), std::as_const(elements)) {
        is_const_ = false;
    }
    template <typename T, typename Allocator>
    item(std::string name, std::vector<T, Allocator> &&elements) {
        auto moved = std::make_shared<const std::vector<T, Allocator>>(std::move(elements));
        *this = item(std::move(name), *moved);
        kept_ = moved;
    }

  private:
    friend std::vector<rigel_item> detail::c_items(const items &, bool, const site &);

    template <typename Element> void refer_to(const void *object, bool is_const) {
        using Value = typename detail::values_of<Element>::type;
        static_assert(!std::is_pointer_v<Value>,
                      "an address means nothing in the next run; save what it points to");
        object_ = object;
        type_ = detail::type_of<Value>();
        is_const_ = is_const;
    }

    std::string name_;
    rigel_handle handle_ = {};
    const void *object_ = nullptr;
    rigel_value (*locate_)(const void *object) = nullptr;
    rigel_type type_ = RIGEL_UNTYPED;
    bool is_const_ = false;
    std::shared_ptr<const void> kept_; /* a temporary's value */
};

inline std::vector<rigel_item> detail::c_items(const items &list, bool restores,
                                               const site &where) {
    std::vector<rigel_item> converted;
    for (const rigel::item &one : list) {
        if (restores && one.is_const_)
            raise(RIGEL_EINVAL, message_at("rigel::checkpoint::restore", where,
                                           "items[" + std::to_string(converted.size()) +
                                               "] is const or a temporary"));
        rigel_value bytes = one.locate_ ? one.locate_(one.object_) : rigel_value{};
        converted.push_back({sizeof(rigel_item), one.name_.empty() ? nullptr : one.name_.c_str(),
                             one.handle_, const_cast<void *>(bytes.ptr), bytes.size, one.type_});
    }
    return converted;
}

namespace detail {

inline void save(const std::string &path, const items &list, rigel_event *done, size_t memory,
                 const site &where) {
    const std::vector<rigel_item> converted = c_items(list, false, where);
    const rigel_save_request request = {sizeof request, converted.data(), converted.size(), done,
                                        memory};
    check_store(rigel_save_at(path.c_str(), &request, sizeof request, sizeof(rigel_item),
                              where.file, where.line),
                "rigel::save", where);
}

} // namespace detail

/* Saves the items at this place in the task order, and does not wait: see rigel_save. A failure of
 * the disk is thrown by `done`, or by a later rigel::wait. */
inline void save(const std::string &path, const items &list, site where = site::here()) {
    detail::save(path, list, nullptr, 0, where);
}
inline void save(const std::string &path, const items &list, event &done, size_t memory = 0,
                 site where = site::here()) {
    detail::save(path, list, &done.c, memory, where);
}

/* An open file, which has been checked. Only restoring registered data needs a runtime. */
class checkpoint {
  public:
    explicit checkpoint(const std::string &path, site where = site::here()) {
        rigel_checkpoint *opened = nullptr;
        detail::check_store(rigel_checkpoint_open(&opened, path.c_str()), "rigel::checkpoint",
                            where);
        c_.reset(opened);
    }

    /* Overwrites the items and waits for that. It changes nothing unless all of them match. */
    void restore(const items &list, site where = site::here()) const {
        const std::vector<rigel_item> converted = detail::c_items(list, true, where);
        detail::check_store(rigel_restore_at(c_.get(), converted.data(), converted.size(),
                                             sizeof(rigel_item), where.file, where.line),
                            "rigel::checkpoint::restore", where);
    }

    std::vector<std::string> names() const {
        std::vector<std::string> all;
        while (const char *name = rigel_checkpoint_name(c_.get(), all.size()))
            all.emplace_back(name);
        return all;
    }

    /* The extents that data must have to be restored from that item. For a vector of floats,
     * doubles, or integers of 1, 4 or 8 bytes, that is its size; for any other, its bytes. */
    template <int Rank>
    extents<Rank> shape(const std::string &name, site where = site::here()) const {
        rigel_item_info info = {};
        detail::check_store(rigel_checkpoint_find(c_.get(), name.c_str(), &info),
                            "rigel::checkpoint::shape", where);
        const size_t lengths[] = {info.shape.nx, info.shape.ny, info.shape.nz};
        extents<Rank> found;
        for (int d = 0; d != Rank; d++)
            found[d] = static_cast<index>(lengths[Rank - 1 - d]);
        if (info.layout ||
            static_cast<size_t>(found.product()) != lengths[0] * lengths[1] * lengths[2])
            detail::raise(RIGEL_EINVAL,
                          detail::message_at("rigel::checkpoint::shape", where,
                                             '"' + name + "\" has more dimensions, or a layout"));
        return found;
    }

    /* For the C API. */
    const rigel_checkpoint *handle() const {
        return c_.get();
    }

  private:
    struct closer {
        void operator()(rigel_checkpoint *opened) const {
            rigel_checkpoint_close(opened);
        }
    };

    std::unique_ptr<rigel_checkpoint, closer> c_;
};

} // namespace rigel

#endif
