/* The flight recorder. */
#ifndef WEFT_CPP_RECORDER_HPP
#define WEFT_CPP_RECORDER_HPP

#include <functional>
#include <string>
#include <utility>

#include <weft/cpp/handle.hpp>
#include <weft/recorder.h>

namespace weft
{

/* Declare it before the network or bus whose options name it. */
class Recorder : public detail::Handle<weft_recorder, weft_recorder_close>
{
  public:
    explicit Recorder(const std::string &folder, weft_recorder_options options = {},
                      std::function<void(const weft_event *)> on_event = {})
    {
        options.folder = folder.c_str();
        if (on_event) {
            options.on_event = detail::invoke<decltype(on_event)>;
            options.arg = keep(std::move(on_event));
        }
        open(weft_recorder_open, &options);
        closes_off_the_loop();
    }
    /* Records the bus of that name, or all. */
    void trigger(const char *cause = nullptr, const char *bus = nullptr) const
    {
        check(weft_recorder_trigger(*this, bus, cause));
    }
};

} // namespace weft

#endif
