/* Durations as the C API takes them. */
#ifndef WEFT_CPP_CLOCK_HPP
#define WEFT_CPP_CLOCK_HPP

#include <algorithm>
#include <chrono>
#include <cstdint>

#include <weft/clock.h>

namespace weft
{

using Timeout = std::chrono::duration<std::uint32_t, std::milli>;

namespace detail
{

inline std::int64_t deadline_after(std::chrono::nanoseconds delay) noexcept
{
    std::int64_t now = weft_now_ns();
    return now + std::min<std::int64_t>(delay.count(), WEFT_NEVER - now);
}

} // namespace detail

} // namespace weft

#endif
