/* Turns the `(type, name)` pairs of a table row into C. */
#ifndef HOSTWARP_RUNTIME_PARAMETERS_H
#define HOSTWARP_RUNTIME_PARAMETERS_H

/* `f(type, name)` for each of 1 to 15 pairs, with commas between. */
#define EACH(f, ...)                                                                             \
    EACH_PICK(__VA_ARGS__, EACH_15, EACH_14, EACH_13, EACH_12, EACH_11, EACH_10, EACH_9, EACH_8, \
              EACH_7, EACH_6, EACH_5, EACH_4, EACH_3, EACH_2, EACH_1, )                          \
    (f, __VA_ARGS__)
#define EACH_PICK(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, chosen, ...) chosen
#define EACH_1(f, pair) f pair
#define EACH_2(f, pair, ...) f pair, EACH_1(f, __VA_ARGS__)
#define EACH_3(f, pair, ...) f pair, EACH_2(f, __VA_ARGS__)
#define EACH_4(f, pair, ...) f pair, EACH_3(f, __VA_ARGS__)
#define EACH_5(f, pair, ...) f pair, EACH_4(f, __VA_ARGS__)
#define EACH_6(f, pair, ...) f pair, EACH_5(f, __VA_ARGS__)
#define EACH_7(f, pair, ...) f pair, EACH_6(f, __VA_ARGS__)
#define EACH_8(f, pair, ...) f pair, EACH_7(f, __VA_ARGS__)
#define EACH_9(f, pair, ...) f pair, EACH_8(f, __VA_ARGS__)
#define EACH_10(f, pair, ...) f pair, EACH_9(f, __VA_ARGS__)
#define EACH_11(f, pair, ...) f pair, EACH_10(f, __VA_ARGS__)
#define EACH_12(f, pair, ...) f pair, EACH_11(f, __VA_ARGS__)
#define EACH_13(f, pair, ...) f pair, EACH_12(f, __VA_ARGS__)
#define EACH_14(f, pair, ...) f pair, EACH_13(f, __VA_ARGS__)
#define EACH_15(f, pair, ...) f pair, EACH_14(f, __VA_ARGS__)

#define PAIR_DECLARATION(type, name) type name
#define PAIR_NAME(type, name) name

/* A whole parameter list, which is `void` if there are no pairs. */
#define PARAMETERS(...) \
    PARAMETERS_FIRST(__VA_OPT__((EACH(PAIR_DECLARATION, __VA_ARGS__)), )(void), )
#define PARAMETERS_FIRST(...) PARAMETERS_HEAD(__VA_ARGS__)
#define PARAMETERS_HEAD(first, ...) first
/* The same pairs after some other parameter or argument. */
#define MORE_PARAMETERS(...) __VA_OPT__(, EACH(PAIR_DECLARATION, __VA_ARGS__))
#define MORE_ARGUMENTS(...) __VA_OPT__(, EACH(PAIR_NAME, __VA_ARGS__))

/* Keeps its arguments only for a row that has a twin. */
#define IF_SINGLE(...)
#define IF_PTSZ(...) __VA_ARGS__
#define IF_PTDS(...) __VA_ARGS__
#define SUFFIX_PTSZ "_ptsz"
#define SUFFIX_PTDS "_ptds"

#endif
