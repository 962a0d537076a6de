/* Part of rigel.hpp: shapes, and the views through which bodies see data. As in a C array and in
 * std::mdspan, the last index is the one along which elements are adjacent. */
#ifndef RIGEL_CPP_VIEW_HPP
#define RIGEL_CPP_VIEW_HPP

#include <rigel.h>

#include <cstddef>
#include <type_traits>

/* Marks a lambda or a function for both the CPU and the GPU. Without nvcc it is empty. */
#ifdef __CUDACC__
#define RIGEL_HOST_DEVICE __host__ __device__
#else
#define RIGEL_HOST_DEVICE
#endif

namespace rigel {

/* Signed, so that a stencil can look at i - 1. */
using index = std::ptrdiff_t;

/* A number for each dimension: `{rows, columns}`, or `rigel::extents(rows, columns)`. */
template <int Rank> class extents {
    static_assert(Rank >= 0 && Rank <= 3, "Rigel's data and loops have at most 3 dimensions");

  public:
    extents() = default;
    template <typename... Numbers,
              typename = std::enable_if_t<sizeof...(Numbers) == Rank &&
                                          (std::is_integral_v<Numbers> && ...)>>
    RIGEL_HOST_DEVICE constexpr extents(Numbers... numbers) : at_{static_cast<index>(numbers)...} {
    }

    RIGEL_HOST_DEVICE constexpr index &operator[](int dimension) {
        return at_[dimension];
    }
    RIGEL_HOST_DEVICE constexpr index operator[](int dimension) const {
        return at_[dimension];
    }
    RIGEL_HOST_DEVICE constexpr index product() const {
        index result = 1;
        for (int d = 0; d != Rank; d++)
            result *= at_[d];
        return result;
    }

  private:
    index at_[Rank + (Rank == 0)] = {};
};

template <typename... Numbers> extents(Numbers...) -> extents<sizeof...(Numbers)>;

/* The indices from `first` up to but not including `last`: `rigel::box<2>{{1, 1}, {9, 9}}`. */
template <int Rank> struct box { extents<Rank> first, last; };

namespace detail {

/* Where a piece lies in the registered array, and how far its halo reaches on each side. */
template <int Rank> struct position {
    index origin[Rank];
    int before[Rank], after[Rank];
};
template <> struct position<0> {};

/* The library counts its axes from the other end: x is the last dimension. */
template <int Rank> size_t along_axis(const extents<Rank> &numbers, int axis, size_t otherwise) {
    return axis < Rank ? static_cast<size_t>(numbers[Rank - 1 - axis]) : otherwise;
}

} // namespace detail

/* The elements that a body or a hold may touch; T is const for a read. Indices are not checked.
 * A piece is indexed from 0. So is its halo, whose border lies below 0 and from extent() on. */
template <typename T, int Rank = 1> class view {
  public:
    using element_type = T;
    using value_type = std::remove_const_t<T>;

    view(const rigel_buffer &buffer, const detail::position<Rank> &position)
        : first_(static_cast<T *>(buffer.ptr)), position_(position) {
        const size_t lengths[] = {buffer.nx, buffer.ny, buffer.nz};
        const size_t strides[] = {1, buffer.ldy, buffer.ldz};
        for (int d = 0; d < Rank; d++) {
            extents_[d] =
                static_cast<index>(lengths[Rank - 1 - d]) - position.before[d] - position.after[d];
            strides_[d] = static_cast<index>(strides[Rank - 1 - d]);
            first_ += position.before[d] * strides_[d];
        }
    }

    template <typename U, typename = std::enable_if_t<std::is_same_v<const U, T>>>
    RIGEL_HOST_DEVICE view(const view<U, Rank> &other)
        : first_(other.first_), extents_(other.extents_), strides_(other.strides_),
          position_(other.position_) {
    }

    template <typename... Indices> RIGEL_HOST_DEVICE T &operator()(Indices... indices) const {
        const extents<Rank> cell = cell_at(indices...);
        index offset = cell[Rank - 1];
        for (int d = 0; d != Rank - 1; d++)
            offset += cell[d] * strides_[d];
        return first_[offset];
    }
    template <typename Index> RIGEL_HOST_DEVICE T &operator[](Index i) const {
        return (*this)(i);
    }

    /* Whether the view has that cell. A halo lacks those beyond the edge of its whole. */
    template <typename... Indices> RIGEL_HOST_DEVICE bool contains(Indices... indices) const {
        const extents<Rank> cell = cell_at(indices...);
        bool inside = true;
        /* As an unsigned number, a cell before the first is past the last. */
        for (int d = 0; d < Rank; d++)
            inside &= static_cast<size_t>(cell[d] + position_.before[d]) <
                      static_cast<size_t>(extents_[d] + position_.before[d] + position_.after[d]);
        return inside;
    }
    /* The cell's value, or zero if the view lacks it. */
    template <typename... Indices> RIGEL_HOST_DEVICE value_type or_zero(Indices... indices) const {
        return contains(indices...) ? (*this)(indices...) : value_type{};
    }

    RIGEL_HOST_DEVICE static constexpr int rank() {
        return Rank;
    }
    RIGEL_HOST_DEVICE index extent(int dimension) const {
        return extents_[dimension];
    }
    /* In elements. It may differ from one task to the next, since a copy need not have gaps. */
    RIGEL_HOST_DEVICE index stride(int dimension) const {
        return strides_[dimension];
    }
    /* What index 0 is in the registered array. */
    RIGEL_HOST_DEVICE index origin(int dimension) const {
        return position_.origin[dimension];
    }
    RIGEL_HOST_DEVICE size_t size() const {
        return static_cast<size_t>(extents_.product());
    }
    RIGEL_HOST_DEVICE T *data() const {
        return first_;
    }
    RIGEL_HOST_DEVICE T *begin() const {
        static_assert(Rank == 1, "only a view of one dimension is a range; rows may have gaps");
        return first_;
    }
    RIGEL_HOST_DEVICE T *end() const {
        return begin() + extents_[0];
    }

  private:
    template <typename, int> friend class view;

    template <typename... Indices>
    RIGEL_HOST_DEVICE static extents<Rank> cell_at(Indices... indices) {
        constexpr bool fits = sizeof...(Indices) == Rank && (std::is_integral_v<Indices> && ...);
        static_assert(fits, "a view takes one integer for each of its dimensions");
        if constexpr (fits)
            return {indices...};
        else
            return {};
    }

    T *first_;
    extents<Rank> extents_, strides_;
    detail::position<Rank> position_;
};

/* The view of a scalar is used as a pointer is. For a read, a body may take the value instead. */
template <typename T> class view<T, 0> {
    struct nothing {};

  public:
    using element_type = T;
    using value_type = std::remove_const_t<T>;

    view(const rigel_buffer &buffer, detail::position<0>) : value_(static_cast<T *>(buffer.ptr)) {
    }
    template <typename U, typename = std::enable_if_t<std::is_same_v<const U, T>>>
    RIGEL_HOST_DEVICE view(const view<U, 0> &other) : value_(other.data()) {
    }

    RIGEL_HOST_DEVICE T &operator*() const {
        return *value_;
    }
    RIGEL_HOST_DEVICE T *operator->() const {
        return value_;
    }
    RIGEL_HOST_DEVICE T *data() const {
        return value_;
    }
    /* Not for a write, where a body that took a copy would lose what it wrote. */
    RIGEL_HOST_DEVICE operator std::conditional_t<std::is_const_v<T>, T &, nothing>() const {
        if constexpr (std::is_const_v<T>)
            return *value_;
        else
            return {};
    }

  private:
    T *value_;
};

} // namespace rigel

#endif
