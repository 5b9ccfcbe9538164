/* A CAN bus, on whose cores nodes and clients are opened. */
#ifndef WEFT_CPP_BUS_HPP
#define WEFT_CPP_BUS_HPP

#include <string>

#include <weft/bus.h>
#include <weft/cpp/handle.hpp>

namespace weft
{

struct Bus : detail::Handle<weft_bus, weft_bus_close> {
    Bus(weft_loop *loop, const std::string &address, weft_bus_options options = {})
    {
        options.address = address.c_str();
        open(weft_bus_open, loop, &options);
        closes_off_the_loop();
    }
    weft_core *core(unsigned shard = 0) const noexcept
    {
        return weft_bus_core(*this, shard);
    }
};

} // namespace weft

#endif
