/* A network's status page and metrics. A program that uses them links libweft-monitor. */
#ifndef WEFT_CPP_MONITOR_HPP
#define WEFT_CPP_MONITOR_HPP

#include <string>

#include <weft/cpp/handle.hpp>
#include <weft/monitor.h>

namespace weft
{

/* Declare it after its network, and before that is started. */
class Monitor : public detail::Handle<weft_monitor, weft_monitor_close>
{
  public:
    Monitor(weft_network *network, const std::string &address, weft_monitor_options options = {})
    {
        options.address = address.c_str();
        open(weft_monitor_open, network, &options);
        closes_off_the_loop();
    }
    const char *address() const noexcept
    {
        return weft_monitor_address(*this);
    }
};

} // namespace weft

#endif
