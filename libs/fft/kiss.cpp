/* Checks of each index would double the time of a butterfly. */
#undef _GLIBCXX_ASSERTIONS

#include "libs/fft/kiss.h"

#include <complex>

namespace
{

struct number {
    lanes value;

    number() = default;
    number(lanes each) : value(each)
    {
    }
    number(double all) : value(lanes{} + static_cast<REAL>(all))
    {
    }
    operator double() const
    {
        return value[0];
    }

    number operator-() const
    {
        return -value;
    }
    number operator+(number other) const
    {
        return value + other.value;
    }
    number operator-(number other) const
    {
        return value - other.value;
    }
    number operator*(number other) const
    {
        return value * other.value;
    }
    number &operator+=(number other)
    {
        return *this = *this + other;
    }
    number &operator-=(number other)
    {
        return *this = *this - other;
    }
    number &operator*=(number other)
    {
        return *this = *this * other;
    }
    friend number operator*(size_t count, number step)
    {
        return number(double(count)) * step;
    }
};

thread_local size_t length_being_planned;

} // namespace

/* KISS FFT asks for its roots of unity by angles in its own precision, which would double the error
 * of a transform. So this finds which root is meant, and gives that one. */
template <> std::complex<number> std::exp(const std::complex<number> &exponent)
{
    double turns = double(exponent.imag()) / (-2 * M_PI), root[2];
    exact_root(llround(turns * length_being_planned), length_being_planned, root);
    return {root[0], root[1]};
}

#include <kissfft/kissfft.hh>

using plan = kissfft<number>;

/* The variants must share no function of the standard library, since only one may run here. */
template <class... Arguments> __attribute__((flatten)) static plan *make(const Arguments &...from)
{
    try {
        return new plan(from...);
    } catch (const std::exception &) {
        return nullptr;
    }
}

void *kiss_create(size_t length)
{
    length_being_planned = length;
    return make(length, false);
}

void *kiss_copy(const void *kiss)
{
    return make(*static_cast<const plan *>(kiss));
}

__attribute__((flatten)) void kiss_destroy(void *kiss)
{
    delete static_cast<plan *>(kiss);
}

void kiss_transform(const void *kiss, const element *in, element *out)
{
    static_cast<const plan *>(kiss)->transform(reinterpret_cast<const plan::cpx_t *>(in),
                                               reinterpret_cast<plan::cpx_t *>(out));
}
