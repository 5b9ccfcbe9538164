/* C++ numbers as the data types of CiA 301. */
#ifndef WEFT_CPP_VALUE_HPP
#define WEFT_CPP_VALUE_HPP

#include <cstdint>
#include <type_traits>

#include <weft/cpp/error.hpp>
#include <weft/value.h>

namespace weft
{

/* The CANopen type of a C++ number. */
template <class T> constexpr weft_type type_of()
{
    static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8, "CANopen has no such type");
    if (std::is_same_v<T, bool>)
        return WEFT_BOOL;
    if (std::is_floating_point_v<T>)
        return sizeof(T) == 4 ? WEFT_R32 : WEFT_R64;
    if (std::is_signed_v<T>)
        return sizeof(T) == 1   ? WEFT_I8
               : sizeof(T) == 2 ? WEFT_I16
               : sizeof(T) == 4 ? WEFT_I32
                                : WEFT_I64;
    return sizeof(T) == 1   ? WEFT_U8
           : sizeof(T) == 2 ? WEFT_U16
           : sizeof(T) == 4 ? WEFT_U32
                            : WEFT_U64;
}

namespace detail
{

/* The type in which the C API passes a T. */
template <class T>
using Wide = std::conditional_t<std::is_floating_point_v<T>, double, std::int64_t>;

/* The C API takes an UNSIGNED64 as its bit pattern, and would read any other's top bit as a sign.
 */
template <class T> std::int64_t widen(T value, weft_type type)
{
    auto wide = static_cast<std::int64_t>(value);
    if (wide < 0 && std::is_unsigned_v<T> != (type == WEFT_U64))
        check(-ERANGE);
    return wide;
}

template <class T> T narrow(Wide<T> value)
{
    std::uint64_t raw = 0;
    if constexpr (std::is_floating_point_v<T>)
        check(weft_raw_from_real(type_of<T>(), value, &raw));
    else
        check(weft_raw_from_int(type_of<T>(), value, &raw));
    return static_cast<T>(value);
}

/* Throws unless a T can hold every value of the object's type. A double is taken for any number. */
template <class T> void require_room(weft_type type, const char *object)
{
    const auto *ours = weft_type_info(type_of<T>()), *its = weft_type_info(type);
    bool fits = ours->kind == its->kind ? ours->bits >= its->bits
                                        : ours->kind == WEFT_SIGNED && its->kind == WEFT_UNSIGNED &&
                                              ours->bits > its->bits;
    if (fits || (std::is_same_v<T, double> && its->kind != WEFT_BYTES))
        return;
    weft_error error;
    weft_error_set(&error, "'%s' is %s, which %s cannot hold", object, its->name, ours->name);
    throw Error(-EINVAL, error);
}

} // namespace detail

} // namespace weft

#endif
