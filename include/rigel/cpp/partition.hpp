/* Part of rigel.hpp: pieces and halos. */
#ifndef RIGEL_CPP_PARTITION_HPP
#define RIGEL_CPP_PARTITION_HPP

#include <rigel/cpp/data.hpp>

namespace rigel {
namespace detail {

/* Keeps a parameter from taking part in deduction, so that it may be a braced list. */
template <typename T> struct as_given { using type = T; };

} // namespace detail

/* Cuts data, or a piece of it, into a grid of even pieces for as long as this object lasts. Tasks
 * may use the whole and the pieces in any order, and neither end of its life waits.
 *
 *     rigel::partition stripes(plate, {8, 1}, {1, 0});    8 stripes, with halos of one row */
template <typename T, int Rank> class partition {
    static_assert(Rank > 0, "a scalar cannot be cut into pieces");
    using numbers = typename detail::as_given<extents<Rank>>::type;

  public:
    /* `border` is the width of the halos along each dimension. */
    partition(const piece<T, Rank> &whole, numbers parts, numbers border = {},
              site where = site::here())
        : parts_(parts), ending_(where) {
        index count = 1;
        for (int d = 0; d < Rank; d++) {
            if (parts[d] < 1 || parts[d] > MOST_PIECES / count || border[d] < 0)
                throw error(RIGEL_EINVAL, detail::message_at("rigel::partition", where,
                                                             "it takes 1 to 2^20 parts, and a "
                                                             "border that is not negative"));
            count *= parts[d];
        }
        cut(whole, static_cast<size_t>(count));
        try {
            surround(whole, border);
        } catch (...) {
            unpartition();
            throw;
        }
    }
    partition(partition &&other) noexcept = default;
    ~partition() noexcept(false) {
        unpartition();
    }

    size_t size() const {
        return pieces_.size();
    }
    auto begin() const {
        return pieces_.begin();
    }
    auto end() const {
        return pieces_.end();
    }

    /* A piece, by its number or by its place in the grid. Throws if there is none such. */
    template <typename Number> const piece<T, Rank> &operator[](Number number) const {
        return pieces_[number_of(number)];
    }
    template <typename... Numbers> const piece<T, Rank> &operator()(Numbers... place) const {
        return pieces_[number_of(place...)];
    }
    /* That piece with its border, as far as the whole reaches. It can only be read. */
    template <typename... Numbers> const piece<const T, Rank> &halo(Numbers... place) const {
        size_t number = number_of(place...);
        if (halos_.empty())
            refuse("it was given no border, so it has no halos");
        return halos_[number];
    }

  private:
    static constexpr index MOST_PIECES = 1 << 20;

    [[noreturn]] void refuse(const char *reason) const {
        throw error(RIGEL_EINVAL, detail::message_at("rigel::partition", ending_.where, reason));
    }

    template <typename... Numbers> size_t number_of(Numbers... place) const {
        constexpr int count = sizeof...(Numbers);
        static_assert(count == 1 || count == Rank,
                      "give a piece's number, or its place along each dimension");
        const index at[] = {static_cast<index>(place)...};
        index number = 0;
        for (int d = 0; d < count; d++) {
            index limit = count == 1 ? static_cast<index>(size()) : parts_[d];
            if (at[d] < 0 || at[d] >= limit || pieces_.empty())
                refuse("it has no such piece");
            number = number * limit + at[d];
        }
        return static_cast<size_t>(number);
    }

    /* As in the library, the first parts along a dimension take the remainder. */
    void cut(const piece<T, Rank> &whole, size_t count) {
        std::vector<rigel_handle> handles(count);
        pieces_.resize(count);
        rigel_grid grid = {};
        for (int axis = 0; axis < 3; axis++)
            grid.parts[axis] = detail::along_axis(parts_, axis, 1);
        check(rigel_partition_at(whole.handle(), handles.data(), count * sizeof(rigel_handle),
                                 &grid, sizeof grid, ending_.where.file, ending_.where.line));
        for (size_t number = 0; number < count; number++) {
            piece<T, Rank> &part = pieces_[number];
            part.handle_ = handles[number];
            auto rest = static_cast<index>(number);
            for (int d = Rank - 1; d >= 0; rest /= parts_[d--]) {
                index place = rest % parts_[d];
                index least = whole.extent(d) / parts_[d], longer = whole.extent(d) % parts_[d];
                part.shape_[d] = least + (place < longer);
                part.position_.origin[d] =
                    whole.position().origin[d] + place * least + std::min(place, longer);
            }
        }
    }

    void surround(const piece<T, Rank> &whole, const extents<Rank> &border) {
        const size_t widths[] = {detail::along_axis(border, 0, 0), detail::along_axis(border, 1, 0),
                                 detail::along_axis(border, 2, 0)};
        halos_.resize(widths[0] || widths[1] || widths[2] ? size() : 0);
        for (size_t number = 0; number < halos_.size(); number++) {
            const piece<T, Rank> &part = pieces_[number];
            piece<const T, Rank> &around = halos_[number];
            check(rigel_halo_at(&around.handle_, part.handle_, widths[0], widths[1], widths[2],
                                ending_.where.file, ending_.where.line));
            around.shape_ = part.shape_;
            around.position_ = part.position_;
            for (int d = 0; d < Rank; d++) {
                index before = part.position_.origin[d] - whole.position().origin[d];
                index after = whole.extent(d) - before - part.extent(d);
                around.position_.before[d] = static_cast<int>(std::min(border[d], before));
                around.position_.after[d] = static_cast<int>(std::min(border[d], after));
            }
        }
    }

    void unpartition() const {
        if (!pieces_.empty())
            ending_.report_unless_gone(
                rigel_unpartition_at(pieces_[0].handle(), ending_.where.file, ending_.where.line));
    }

    extents<Rank> parts_;
    std::vector<piece<T, Rank>> pieces_;
    std::vector<piece<const T, Rank>> halos_;
    detail::destructor_report ending_;
};

} // namespace rigel

#endif
