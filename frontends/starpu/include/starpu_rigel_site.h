/* How reports learn the caller's file and line. Such a call `f` is an exported function, and also a
 * macro that calls `f_at` with the site. `(f)(...)` and `&f` reach the plain function. */
#ifndef RIGEL_STARPU_RIGEL_SITE_H
#define RIGEL_STARPU_RIGEL_SITE_H

#ifdef __cplusplus
#define STARPU_RIGEL_BEGIN extern "C" {
#define STARPU_RIGEL_END }
#else
#define STARPU_RIGEL_BEGIN
#define STARPU_RIGEL_END
#endif

typedef struct starpu_rigel_site {
    const char *call;
    const char *file; /* NULL if it is unknown */
    int line;
} starpu_rigel_site;

#ifdef __cplusplus
inline starpu_rigel_site starpu_rigel_site_of(const char *call, const char *file, int line) {
    starpu_rigel_site site = {call, file, line};
    return site;
}
#define STARPU_RIGEL_HERE(call) starpu_rigel_site_of(call, __FILE__, __LINE__)
#else
#define STARPU_RIGEL_HERE(call) ((starpu_rigel_site){call, __FILE__, __LINE__})
#endif

#define STARPU_RIGEL_SITED(type, name, ...) \
    type name(__VA_ARGS__);                 \
    type name##_at(starpu_rigel_site site, __VA_ARGS__)
#define STARPU_RIGEL_SITED_VOID(type, name) \
    type name(void);                        \
    type name##_at(starpu_rigel_site site)

#define STARPU_RIGEL_CALL(name, ...) name##_at(STARPU_RIGEL_HERE(#name), __VA_ARGS__)
#define STARPU_RIGEL_CALL_VOID(name) name##_at(STARPU_RIGEL_HERE(#name))

#endif
