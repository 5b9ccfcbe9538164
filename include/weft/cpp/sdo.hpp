/* Reading and writing another node's objects. */
#ifndef WEFT_CPP_SDO_HPP
#define WEFT_CPP_SDO_HPP

#include <cstdint>
#include <memory>
#include <string>
#include <type_traits>

#include <weft/alloc.h>
#include <weft/cpp/handle.hpp>
#include <weft/cpp/value.hpp>
#include <weft/sdo.h>

namespace weft
{

/*
 * Typed calls on an SDO client that another owns. T is a number or std::string. With an index, T
 * gives the object's type. With a name the dictionary does, and the value must fit, except that
 * std::uint64_t always means UNSIGNED64.
 */
class Sdo
{
  public:
    Sdo(weft_sdo *sdo) noexcept : sdo_(sdo)
    {
    }
    weft_sdo *get() const noexcept
    {
        return sdo_;
    }
    template <class T> T read(std::uint16_t index, std::uint8_t sub) const
    {
        return read<T>(at<T>(index, sub));
    }
    template <class T> T read(const char *name) const
    {
        return read<T>(named<T>(name));
    }
    template <class T> void write(std::uint16_t index, std::uint8_t sub, const T &value) const
    {
        write(at<T>(index, sub), value);
    }
    template <class T> void write(const char *name, const T &value) const
    {
        write(named<T>(name), value);
    }

  private:
    template <class T> static weft_sdo_object at(std::uint16_t index, std::uint8_t sub)
    {
        if constexpr (std::is_arithmetic_v<T>)
            return weft_at(index, sub, type_of<T>());
        else
            return weft_at(index, sub, WEFT_VISIBLE_STRING);
    }
    template <class T> static weft_sdo_object named(const char *name)
    {
        weft_sdo_object object = weft_named(name);
        if (std::is_unsigned_v<T> && sizeof(T) == 8)
            object.type = WEFT_U64;
        return object;
    }
    template <class T> T read(weft_sdo_object object) const
    {
        if constexpr (std::is_arithmetic_v<T>) {
            detail::Wide<T> value = 0;
            if constexpr (std::is_floating_point_v<T>)
                detail::call(weft_sdo_read_real, sdo_, object, &value);
            else
                detail::call(weft_sdo_read_int, sdo_, object, &value);
            return detail::narrow<T>(value);
        } else {
            char *text = nullptr;
            detail::call(weft_sdo_read_string, sdo_, object, &text);
            return std::string(std::unique_ptr<char, void (*)(void *)>(text, weft_free).get());
        }
    }
    template <class T> void write(weft_sdo_object object, const T &value) const
    {
        if constexpr (std::is_floating_point_v<T>)
            detail::call(weft_sdo_write_real, sdo_, object, value);
        else if constexpr (std::is_integral_v<T>)
            detail::call(weft_sdo_write_int, sdo_, object, static_cast<std::int64_t>(value));
        else
            detail::call(weft_sdo_write_string, sdo_, object, std::string(value).c_str());
    }

    weft_sdo *sdo_;
};

/* A client of its own, for a program without a master. */
struct SdoClient : detail::Handle<weft_sdo, weft_sdo_close>, Sdo {
    SdoClient(weft_core *core, std::uint8_t node_id, weft_dict *dict = nullptr,
              weft_sdo_options options = {})
        : Sdo(nullptr)
    {
        options.node_id = node_id;
        options.dict = dict;
        open(weft_sdo_open, core, &options);
        Sdo::operator=(static_cast<weft_sdo *>(*this));
    }
};

} // namespace weft

#endif
