/* Part of rigel.hpp: typed data that registers and unregisters itself. */
#ifndef RIGEL_CPP_DATA_HPP
#define RIGEL_CPP_DATA_HPP

#include <rigel/cpp/error.hpp>
#include <rigel/cpp/view.hpp>

#include <array>
#include <memory>
#include <utility>

namespace rigel {

template <typename T, int Rank> class partition;

/* Names all or part of some data, and owns nothing. It is cheap to copy, so a body that submits
 * children captures one. To use it after its data has ended is an error, not a crash. */
template <typename T, int Rank = 1> class piece {
    static_assert(std::is_trivially_copyable_v<T>,
                  "Rigel copies elements as bytes, so their type must be trivially copyable");

  public:
    piece() = default;

    /* For a handle from the C API. A halo of C's is one array here, with its border included. */
    explicit piece(rigel_handle from_c, site where = site::here()) : handle_(from_c) {
        rigel_handle_info info = {};
        check(rigel_get_handle(from_c, &info));
        const size_t lengths[] = {info.shape.nx, info.shape.ny, info.shape.nz};
        for (int d = 0; d != Rank; d++)
            shape_[d] = static_cast<index>(lengths[Rank - 1 - d]);
        if (info.shape.element_size != sizeof(T) ||
            static_cast<size_t>(shape_.product()) != lengths[0] * lengths[1] * lengths[2])
            throw error(RIGEL_EINVAL,
                        detail::message_at("rigel::piece", where,
                                           "the handle has other elements, or more dimensions"));
    }

    /* For the C API. */
    rigel_handle handle() const {
        return handle_;
    }
    /* Of a halo, these three leave the border out. */
    const extents<Rank> &shape() const {
        return shape_;
    }
    index extent(int dimension) const {
        return shape_[dimension];
    }
    size_t size() const {
        return static_cast<size_t>(shape_.product());
    }
    const detail::position<Rank> &position() const {
        return position_;
    }

    /* Drops the contents. The next access must be a write, or a merge, which starts afresh. */
    void discard(site where = site::here()) const {
        check(rigel_discard_at(handle_, where.file, where.line));
    }

  protected:
    template <typename, int> friend class partition;

    rigel_handle handle_ = {};
    extents<Rank> shape_;
    detail::position<Rank> position_ = {};
};

/* Where an array lies in a file: see rigel_register_file. */
struct file_range {
    std::string path;
    uint64_t offset;
    bool is_new;
};

/* One that has its contents there, and one that tasks are yet to write. */
inline file_range in_file(std::string path, uint64_t offset = 0) {
    return {std::move(path), offset, false};
}
inline file_range in_new_file(std::string path, uint64_t offset = 0) {
    return {std::move(path), offset, true};
}

namespace detail {

/* The library's name for T, for its checks and reductions. */
template <typename T> constexpr rigel_type type_of() {
    using U = std::remove_const_t<T>;
    if constexpr (std::is_same_v<U, float> || std::is_same_v<U, double>)
        return std::is_same_v<U, float> ? RIGEL_FLOAT : RIGEL_DOUBLE;
    else if constexpr (std::is_integral_v<U> && (sizeof(U) == 4 || sizeof(U) == 8))
        return sizeof(U) == 4 ? RIGEL_INT32 : RIGEL_INT64;
    else
        return std::is_integral_v<U> ? RIGEL_BYTE : RIGEL_UNTYPED;
}

/* The part of rigel::data that has no type: it ends the handle, and looks after the memory. */
class registration {
  public:
    explicit registration(const site &where) : ending_(where) {
    }
    registration(registration &&other) noexcept
        : handle_(std::exchange(other.handle_, {})), owned_(std::move(other.owned_)),
          elements_(other.elements_), ending_(other.ending_) {
        /* The vector is no longer watched, since it may be moving too, as in a struct of both. */
    }
    registration &operator=(registration &&other) noexcept(false) {
        registration taken(std::move(other));
        std::swap(handle_, taken.handle_);
        std::swap(owned_, taken.owned_);
        std::swap(elements_, taken.elements_);
        std::swap(ending_, taken.ending_);
        taken.watched_ = std::exchange(watched_, {});
        return *this;
    }
    ~registration() noexcept(false) {
        if (handle_.generation)
            end();
    }

    rigel_handle begin(const char *name, const void *elements, const size_t (&lengths)[3],
                       size_t element_size, rigel_type type) {
        const site &where = ending_.where;
        elements_ = lengths[0] && lengths[1] && lengths[2] ? elements : nothing();
        check(rigel_register_at(&handle_, name, const_cast<void *>(elements_), lengths[0],
                                lengths[1], lengths[2], 0, 0, element_size, where.file,
                                where.line));
        check(rigel_set_type_at(handle_, type, where.file, where.line));
        return handle_;
    }

    rigel_handle begin(const char *name, const file_range &range, rigel_mode mode,
                       const size_t (&lengths)[3], size_t element_size, rigel_type type) {
        const site &where = ending_.where;
        bool is_empty = !lengths[0] || !lengths[1] || !lengths[2];
        rigel_buffer shape = {nullptr,     is_empty ? 0 : lengths[0], lengths[1], lengths[2], 0, 0,
                              element_size};
        elements_ = nothing();
        check(rigel_register_file_at(&handle_, name, range.path.c_str(), range.offset, mode, &shape,
                                     where.file, where.line));
        check(rigel_set_type_at(handle_, type, where.file, where.line));
        return handle_;
    }

    template <typename Object> const Object &own(Object &&object) {
        auto owned = std::make_shared<Object>(std::forward<Object>(object));
        owned_ = owned;
        return *owned;
    }

    template <typename Vector> void watch(const Vector &vector) {
        watched_ = {&vector, vector.size(), [](const watched &seen, const void *elements) {
                        const auto &now = *static_cast<const Vector *>(seen.vector);
                        return now.size() != seen.size || (seen.size && now.data() != elements);
                    }};
    }

    void check_vector() const {
        if (vector_has_changed())
            refuse_changed_vector();
    }

  private:
    struct watched {
        const void *vector;
        size_t size;
        bool (*has_changed)(const watched &seen, const void *elements);
    };

    /* The `elements_` of data that is the program's but has no address: an empty vector or a file.
     */
    static const void *nothing() {
        static std::max_align_t place;
        return &place;
    }

    bool vector_has_changed() const {
        return watched_.vector && watched_.has_changed(watched_, elements_);
    }

    std::string changed_vector_message() const {
        return message_at("rigel::data", ending_.where,
                          "its vector was resized, swapped or moved while it was registered");
    }

    [[noreturn]] __attribute__((cold, noinline)) void refuse_changed_vector() const {
        raise(RIGEL_EINVAL, changed_vector_message());
    }

    bool is_registered() const {
        rigel_handle_info info = {};
        if (rigel_get_handle(handle_, &info) == RIGEL_OK)
            return true;
        rigel_error_message(); /* reading it keeps the library from reporting it */
        return false;
    }

    /* Leaves the handle to end after its tasks, and hands the vector over until then. */
    rigel_status end_later() {
        using share = std::shared_ptr<void>;
        auto kept = owned_ ? std::make_unique<share>(owned_) : nullptr;
        auto drop = [](void *arg) { delete static_cast<share *>(arg); };
        rigel_status status = kept ? rigel_set_end_callback(handle_, drop, kept.get()) : RIGEL_OK;
        if (status != RIGEL_OK)
            return status;
        static_cast<void>(kept.release());
        return rigel_unregister_async_at(handle_, ending_.where.file, ending_.where.line);
    }

    /* Nobody can read the last value of a vector that this object owns, so it is not brought home.
     * The wait keeps a loop from piling such vectors up. */
    void end_owned() {
        const site &where = ending_.where;
        rigel_status status = rigel_discard_at(handle_, where.file, where.line);
        if (status == RIGEL_OK && !runs_bodies)
            status = rigel_unregister_at(handle_, where.file, where.line);
        if (status != RIGEL_OK)
            rigel_error_message();
        if (is_registered())
            ending_.report_unless_gone(end_later());
    }

    /* If the handle stays, Rigel would write to memory that the program is about to free. */
    void end_borrowed() {
        const site &where = ending_.where;
        bool has_changed = vector_has_changed() && is_registered();
        if (has_changed && rigel_discard_at(handle_, where.file, where.line) != RIGEL_OK)
            rigel_error_message();
        rigel_status status = rigel_unregister_at(handle_, where.file, where.line);
        std::string message = status == RIGEL_OK ? "" : rigel_error_message();
        if (status != RIGEL_OK && is_registered()) {
            std::fprintf(stderr, "rigel: a rigel::data cannot give its memory back: %s\n",
                         message.c_str());
            std::terminate();
        }
        if (has_changed)
            ending_.report(RIGEL_EINVAL, changed_vector_message());
        else if (status != RIGEL_OK && status != RIGEL_EINVAL && rigel_worker_count() > 0)
            ending_.report(status, message);
    }

    void end() {
        if (owned_)
            end_owned();
        else if (elements_)
            end_borrowed();
        else
            ending_.report_unless_gone(end_later());
    }

    rigel_handle handle_ = {};
    std::shared_ptr<void> owned_;
    const void *elements_ = nullptr;
    watched watched_ = {};
    destructor_report ending_;
};

template <typename Array, size_t... Dimensions>
constexpr auto extents_of_array(std::index_sequence<Dimensions...>) {
    return extents<sizeof...(Dimensions)>(std::extent_v<Array, Dimensions>...);
}

template <typename> inline constexpr bool is_std_array = false;
template <typename T, size_t Count> inline constexpr bool is_std_array<std::array<T, Count>> = true;

/* Whether an object is taken as one variable or one C array, whose type gives the shape. */
template <typename Object>
inline constexpr bool is_plain_object =
    !std::is_pointer_v<Object> && !is_std_array<std::remove_const_t<Object>> &&
    std::is_trivially_copyable_v<Object>;

} // namespace detail

/* Registered data of 0 to 3 dimensions. It can be moved but not copied. Each constructor also takes
 * a name for messages.
 *
 * While the program's memory is registered, touch it only through tasks and holds. The destructor
 * waits for its tasks, brings the last value home, and throws if a failure has spoiled that. If it
 * cannot wait, as behind this thread's own hold, it prints why and calls std::terminate. Data that
 * outlives the runtime has been brought home by that, and ends quietly. */
template <typename T, int Rank = 1> class data : public piece<T, Rank> {
    using value = std::remove_const_t<T>;

  public:
    /* A temporary, which Rigel allocates wherever it is first written. */
    explicit data(extents<Rank> shape, const char *name = nullptr, site where = site::here())
        : registration_(where) {
        begin(shape, name, where, nullptr);
    }
    template <int Zero = Rank, typename = std::enable_if_t<Zero == 0>>
    explicit data(const char *name = nullptr, site where = site::here())
        : data(extents<0>(), name, where) {
    }

    /* The program's memory, without gaps. */
    data(T *elements, extents<Rank> shape, const char *name = nullptr, site where = site::here())
        : registration_(where) {
        if (!elements && shape.product() != 0)
            throw error(RIGEL_EINVAL,
                        detail::message_at("rigel::data", where, "the pointer is null"));
        begin(shape, name, where, elements);
    }

    /* An array in a file, which may be larger than memory. With const elements it is only read. */
    data(const file_range &range, extents<Rank> shape, const char *name = nullptr,
         site where = site::here())
        : registration_(where) {
        rigel_mode mode = range.is_new         ? RIGEL_WRITE
                          : std::is_const_v<T> ? RIGEL_READ
                                               : RIGEL_READ_WRITE;
        begin(shape, name, where, range, mode);
    }

    /* A variable, or a C array of any rank. */
    template <typename Object,
              typename = std::enable_if_t<
                  std::rank_v<Object> == Rank &&
                  std::is_same_v<std::remove_const_t<std::remove_all_extents_t<Object>>, value> &&
                  std::is_convertible_v<std::remove_all_extents_t<Object> *, T *>>>
    explicit data(Object &object, const char *name = nullptr, site where = site::here())
        : data(reinterpret_cast<T *>(std::addressof(object)),
               detail::extents_of_array<Object>(std::make_index_sequence<std::rank_v<Object>>()),
               name, where) {
    }
    template <size_t Count>
    explicit data(std::array<value, Count> &array, const char *name = nullptr,
                  site where = site::here())
        : data(array.data(), Count, name, where) {
    }
    template <size_t Count, typename U = T, typename = std::enable_if_t<std::is_const_v<U>>>
    explicit data(const std::array<value, Count> &array, const char *name = nullptr,
                  site where = site::here())
        : data(array.data(), Count, name, where) {
    }

    /* A scalar with a first value, such as `total(0)`. Read it with value_of. */
    template <typename Value, std::enable_if_t<Rank == 0 && !std::is_lvalue_reference_v<Value> &&
                                                   std::is_convertible_v<Value, value>,
                                               int> = 0>
    explicit data(Value &&first, const char *name = nullptr, site where = site::here())
        : registration_(where) {
        begin({}, name, where, &registration_.own(static_cast<value>(std::forward<Value>(first))));
    }

    /* A vector that stays the program's. It must keep its place and size until this object ends.
     * If it does not, the next access to the whole throws, and so does the destructor. */
    template <typename Allocator>
    data(std::vector<value, Allocator> &elements, extents<Rank> shape, const char *name = nullptr,
         site where = site::here())
        : registration_(where) {
        begin_vector(elements, shape, name, where);
        registration_.watch(elements);
    }
    template <typename Allocator, typename U = T, typename = std::enable_if_t<std::is_const_v<U>>>
    data(const std::vector<value, Allocator> &elements, extents<Rank> shape,
         const char *name = nullptr, site where = site::here())
        : registration_(where) {
        begin_vector(elements, shape, name, where);
        registration_.watch(elements);
    }

    /* A vector that this object takes over. Read it through a hold. */
    template <typename Allocator>
    data(std::vector<value, Allocator> &&elements, extents<Rank> shape, const char *name = nullptr,
         site where = site::here())
        : registration_(where) {
        begin_vector(registration_.own(std::move(elements)), shape, name, where);
    }

    /* Any of those three, in one dimension. */
    template <typename Vector, typename = typename std::decay_t<Vector>::allocator_type,
              typename = std::enable_if_t<
                  std::is_same_v<typename std::decay_t<Vector>::value_type, value> && Rank == 1>>
    explicit data(Vector &&elements, const char *name = nullptr, site where = site::here())
        : data(std::forward<Vector>(elements), elements.size(), name, where) {
    }

    /* Only to make that mistake's compile error short. */
    template <typename Other, typename Allocator,
              std::enable_if_t<!std::is_same_v<Other, value>, int> = 0>
    explicit data(const std::vector<Other, Allocator> &, extents<Rank> = {}, const char * = nullptr)
        : registration_(site::here()) {
        static_assert(sizeof(Other) == 0, "the vector's elements are not of the data's type");
    }

    data(data &&other) noexcept
        : piece<T, Rank>(other.take()), registration_(std::move(other.registration_)) {
    }
    data &operator=(data &&other) noexcept(false) {
        piece<T, Rank>::operator=(other.take());
        registration_ = std::move(other.registration_);
        return *this;
    }
    ~data() noexcept(false) = default;

    /* What a lambda captures in place of this object. */
    const piece<T, Rank> &whole() const {
        registration_.check_vector();
        return *this;
    }

  private:
    piece<T, Rank> take() {
        return std::exchange<piece<T, Rank>>(*this, {});
    }

    /* `home` is the elements' address, or a range and a mode. */
    template <typename... Home>
    void begin(const extents<Rank> &shape, const char *name, const site &where,
               const Home &...home) {
        for (int d = 0; d != Rank; d++)
            if (shape[d] < 0)
                throw error(RIGEL_EINVAL,
                            detail::message_at("rigel::data", where, "an extent is negative"));
        const size_t lengths[] = {detail::along_axis(shape, 0, 1), detail::along_axis(shape, 1, 1),
                                  detail::along_axis(shape, 2, 1)};
        this->shape_ = shape;
        this->handle_ =
            registration_.begin(name, home..., lengths, sizeof(T), detail::type_of<T>());
    }

    template <typename Vector>
    void begin_vector(const Vector &elements, const extents<Rank> &shape, const char *name,
                      const site &where) {
        static_assert(!std::is_same_v<value, bool>,
                      "std::vector<bool> packs its elements into bits; use a vector of char");
        if (static_cast<size_t>(shape.product()) != elements.size())
            throw error(RIGEL_EINVAL,
                        detail::message_at("rigel::data", where,
                                           "the shape has " + std::to_string(shape.product()) +
                                               " elements, and the vector " +
                                               std::to_string(elements.size())));
        if constexpr (!std::is_same_v<value, bool>)
            begin(shape, name, where, elements.data());
    }

    detail::registration registration_;
};

template <typename T> using scalar = data<T, 0>;

template <typename T, typename Allocator>
data(std::vector<T, Allocator> &, const char * = nullptr) -> data<T, 1>;
template <typename T, typename Allocator>
data(std::vector<T, Allocator> &&, const char * = nullptr) -> data<T, 1>;
template <typename T, typename Allocator>
data(const std::vector<T, Allocator> &, const char * = nullptr) -> data<const T, 1>;
template <typename T, typename Allocator, int Rank>
data(std::vector<T, Allocator> &, extents<Rank>, const char * = nullptr) -> data<T, Rank>;
template <typename T, typename Allocator, int Rank>
data(std::vector<T, Allocator> &&, extents<Rank>, const char * = nullptr) -> data<T, Rank>;
template <typename T, typename Allocator, int Rank>
data(const std::vector<T, Allocator> &, extents<Rank>, const char * = nullptr)
    -> data<const T, Rank>;
template <typename T, size_t Count>
data(std::array<T, Count> &, const char * = nullptr) -> data<T, 1>;
template <typename T, size_t Count>
data(const std::array<T, Count> &, const char * = nullptr) -> data<const T, 1>;
template <typename T> data(T *, size_t, const char * = nullptr) -> data<T, 1>;
template <typename Object, typename = std::enable_if_t<detail::is_plain_object<Object>>>
data(Object &, const char * = nullptr)
    -> data<std::remove_all_extents_t<Object>, std::rank_v<Object>>;

} // namespace rigel

#endif
