/* An object dictionary, from an EDS or DCF. */
#ifndef WEFT_CPP_DICT_HPP
#define WEFT_CPP_DICT_HPP

#include <string>

#include <weft/cpp/handle.hpp>
#include <weft/dict.h>

namespace weft
{

struct Dict : detail::Handle<weft_dict, weft_dict_close> {
    explicit Dict(const std::string &path)
    {
        open(weft_dict_load, path.c_str());
    }
};

} // namespace weft

#endif
