/* Part of rigel.hpp: how tasks and the program itself use data. The modes are those of rigel.h. */
#ifndef RIGEL_CPP_ACCESS_HPP
#define RIGEL_CPP_ACCESS_HPP

#include <rigel/cpp/data.hpp>

#include <limits>

namespace rigel {

/* One use of a piece, for which a body gets a view<T, Rank>. The functions below make these. */
template <typename T, int Rank> struct access {
    using view_type = view<T, Rank>;
    static constexpr int rank = Rank;

    rigel_access c;
    extents<Rank> shape;
    detail::position<Rank> position;
};

namespace detail {

template <typename T, int Rank> const piece<T, Rank> &piece_of(const piece<T, Rank> &target) {
    return target;
}
template <typename T, int Rank> const piece<T, Rank> &piece_of(const data<T, Rank> &target) {
    return target.whole();
}

template <typename Target> using if_piece = decltype(piece_of(std::declval<const Target &>()));

template <rigel_mode Mode, typename T, int Rank>
inline auto make_access(const piece<T, Rank> &target) {
    static_assert(Mode == RIGEL_READ || !std::is_const_v<T>,
                  "const data and halos can only be read");
    return access<std::conditional_t<Mode == RIGEL_READ, const T, T>, Rank>{
        {target.handle(), Mode}, target.shape(), target.position()};
}

} // namespace detail

/* These take data or a piece, and are found without `rigel::`. */
template <typename Target, typename = detail::if_piece<Target>>
inline auto read(const Target &target) {
    return detail::make_access<RIGEL_READ>(detail::piece_of(target));
}
/* Every element must be written, since the old contents are not fetched. */
template <typename Target, typename = detail::if_piece<Target>>
inline auto write(const Target &target) {
    return detail::make_access<RIGEL_WRITE>(detail::piece_of(target));
}
template <typename Target, typename = detail::if_piece<Target>>
inline auto update(const Target &target) {
    return detail::make_access<RIGEL_READ_WRITE>(detail::piece_of(target));
}
/* An update that may change places with others of its kind. */
template <typename Target, typename = detail::if_piece<Target>>
inline auto commute(const Target &target) {
    return detail::make_access<RIGEL_COMMUTING_WRITE>(detail::piece_of(target));
}
/* The worker's own buffer of that shape, with no contents. */
template <typename Target, typename = detail::if_piece<Target>>
inline auto scratch(const Target &target) {
    return detail::make_access<RIGEL_SCRATCH_SPACE>(detail::piece_of(target));
}

/* ---- Reductions ------------------------------------------------------------------------------ */

/* Where the result of a task's `reduce` goes. Made by sum, minimum, maximum and merge. */
template <typename T, int Rank, rigel_operation Operation> struct reduction {
    access<T, Rank> target;
};
template <typename T, int Rank, rigel_operation Operation>
struct merging : reduction<T, Rank, Operation> {};

namespace detail {

template <rigel_operation Operation, typename T, int Rank>
reduction<T, Rank, Operation> make_reduction(const piece<T, Rank> &target) {
    static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8 && !std::is_same_v<T, bool>,
                  "a reduction is over integers, float or double");
    return {make_access<RIGEL_WRITE>(target)};
}

template <typename T, rigel_operation Operation> constexpr T identity() {
    using limits = std::numeric_limits<T>;
    if constexpr (Operation == RIGEL_SUM)
        return 0;
    else if constexpr (limits::has_infinity)
        return Operation == RIGEL_MIN ? limits::infinity() : -limits::infinity();
    else
        return Operation == RIGEL_MIN ? limits::max() : limits::lowest();
}

} // namespace detail

/* The result replaces the target's value. A NaN always wins. */
template <typename Target, typename = detail::if_piece<Target>> auto sum(const Target &target) {
    return detail::make_reduction<RIGEL_SUM>(detail::piece_of(target));
}
template <typename Target, typename = detail::if_piece<Target>> auto minimum(const Target &target) {
    return detail::make_reduction<RIGEL_MIN>(detail::piece_of(target));
}
template <typename Target, typename = detail::if_piece<Target>> auto maximum(const Target &target) {
    return detail::make_reduction<RIGEL_MAX>(detail::piece_of(target));
}

/* `merge(sum(total))` combines the result with the value that `total` has, as `+=` does. Such tasks
 * run at the same time, and the total still has the same bits in every run. In a task's list of
 * accesses, it gives the body a partial result to add into. A target keeps its first operation. */
template <typename T, int Rank, rigel_operation Operation>
merging<T, Rank, Operation> merge(reduction<T, Rank, Operation> into, site where = site::here()) {
    static_assert(sizeof(T) >= 4 && (std::is_signed_v<T> || Operation == RIGEL_SUM),
                  "merge takes numbers of 32 or 64 bits, and unsigned ones only for a sum");
    check(rigel_set_reduction_at(into.target.c.handle, Operation, detail::type_of<T>(), where.file,
                                 where.line));
    into.target.c.mode = RIGEL_REDUCTION;
    return {into};
}

/* ---- Holds ----------------------------------------------------------------------------------- */

/* The program's own access to data, as a view: `rigel::hold result(read(x));`. It waits for earlier
 * tasks, and throws their failure. Later tasks that conflict with it wait for its end. */
template <typename T, int Rank> class hold : public view<T, Rank>, detail::immovable {
  public:
    explicit hold(const access<T, Rank> &wanted, site where = site::here())
        : view<T, Rank>(acquire(wanted.c, where), wanted.position), handle_(wanted.c.handle),
          ending_(where) {
    }
    ~hold() noexcept(false) {
        ending_.report_unless_gone(
            rigel_release_at(handle_, ending_.where.file, ending_.where.line));
    }

  private:
    static rigel_buffer acquire(const rigel_access &wanted, const site &where) {
        rigel_buffer buffer = {};
        check(rigel_acquire_at(wanted.handle, wanted.mode, &buffer, where.file, where.line));
        return buffer;
    }

    rigel_handle handle_;
    detail::destructor_report ending_;
};

template <typename T, int Rank> hold(access<T, Rank>) -> hold<T, Rank>;

/* A scalar's value after the tasks submitted so far. It waits, as a hold does. */
template <typename T>
std::remove_const_t<T> value_of(const piece<T, 0> &target, site where = site::here()) {
    return *hold<const T, 0>(read(target), where);
}

} // namespace rigel

#endif
