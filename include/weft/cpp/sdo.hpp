/* Reading and writing another node's objects. */
#ifndef WEFT_CPP_SDO_HPP
#define WEFT_CPP_SDO_HPP

#include <cstdint>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include <endian.h>

#include <weft/alloc.h>
#include <weft/cpp/future.hpp>
#include <weft/cpp/handle.hpp>
#include <weft/cpp/value.hpp>
#include <weft/sdo.h>

namespace weft
{

using Bytes = std::vector<std::uint8_t>;

namespace detail
{

/* One SDO request with its buffers: the read of a T, or with void a write. */
template <class T> class Transfer final : public Producer<T>
{
  public:
    Transfer(weft_sdo *sdo, weft_sdo_object object) : sdo_(sdo)
    {
        weft_kind kind = std::is_floating_point_v<T> ? WEFT_REAL
                         : std::is_integral_v<T>     ? WEFT_SIGNED
                                                     : WEFT_BYTES;
        call(weft_sdo_resolve, sdo, object, kind, &request_);
        if (kind != WEFT_BYTES) {
            request_.data = &number_;
            request_.capacity = sizeof number_;
        }
    }
    template <class Value>
    Transfer(weft_sdo *sdo, weft_sdo_object object, const Value &value) : sdo_(sdo)
    {
        if constexpr (std::is_floating_point_v<Value>) {
            call(weft_sdo_encode_real, sdo, object, value, &number_, &request_);
        } else if constexpr (std::is_integral_v<Value>) {
            auto wide = static_cast<std::int64_t>(value);
            call(weft_sdo_encode_int, sdo, object, wide, &number_, &request_);
        } else {
            call(weft_sdo_resolve, sdo, object, WEFT_BYTES, &request_);
            if constexpr (std::is_same_v<Value, Bytes>)
                text_.assign(value.begin(), value.end());
            else
                text_ = std::string(value);
            request_.write = true;
            request_.data = text_.data();
            request_.size = text_.size();
        }
    }
    Transfer(const Transfer &) = delete;
    Transfer &operator=(const Transfer &) = delete;
    ~Transfer() override
    {
        if (succeeded_ && !std::is_void_v<T> && !std::is_arithmetic_v<T>)
            weft_free(request_.data);
    }

    T run()
    {
        int status = weft_sdo_run(sdo_, &request_);
        stop(status);
        if (status < 0)
            weft_sdo_explain(sdo_, &request_, &why_);
        return take(status, &request_);
    }
    template <class... Args> static Future<T> start(const Args &...args)
    {
        auto self = std::make_shared<Transfer>(args...);
        return {self, [&](weft_future **future, weft_error * /* error */) {
                    return weft_sdo_start_explained(self->sdo_, &self->request_, &self->why_,
                                                    future);
                }};
    }
    T take(int status, void *request) override
    {
        if (status < 0) /* Without a request it was cancelled, and has no words. */
            throw Error(status, request ? why_ : weft_error{});
        if constexpr (std::is_floating_point_v<T>) {
            return narrow<T>(weft_raw_to_real(request_.type, le64toh(number_)));
        } else if constexpr (std::is_integral_v<T>) {
            return narrow<T>(weft_raw_to_int(request_.type, le64toh(number_)));
        } else if constexpr (std::is_same_v<T, Bytes>) {
            const auto *bytes = static_cast<const std::uint8_t *>(request_.data);
            return Bytes(bytes, bytes + request_.size);
        } else if constexpr (!std::is_void_v<T>) {
            return std::string(static_cast<const char *>(request_.data));
        }
    }
    Source stop(int status) noexcept override
    {
        succeeded_ = status == 0;
        return {};
    }

  private:
    weft_sdo *sdo_; /* It may be closed once the transfer has started. */
    weft_sdo_request request_{};
    std::uint64_t number_ = 0;
    std::string text_;
    weft_error why_{};
    bool succeeded_ = false;
};

} // namespace detail

/*
 * Typed calls on an SDO client that another owns. T is a number, Bytes, or a std::string, which is
 * read up to its first zero. With an index, T gives the object's type. With a name the dictionary
 * does, and the value must fit, except that std::uint64_t always means UNSIGNED64.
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
        return detail::Transfer<T>(sdo_, at<T>(index, sub)).run();
    }
    template <class T> T read(const char *name) const
    {
        return detail::Transfer<T>(sdo_, named<T>(name)).run();
    }
    template <class T> void write(std::uint16_t index, std::uint8_t sub, const T &value) const
    {
        detail::Transfer<void>(sdo_, at<T>(index, sub), value).run();
    }
    template <class T> void write(const char *name, const T &value) const
    {
        detail::Transfer<void>(sdo_, named<T>(name), value).run();
    }

    /*
     * These do not wait, and so suit any thread. A wrong name or value throws at once. The future
     * may outlive the client, whose closing ends it with ECANCELED.
     */
    template <class T> Future<T> read_async(std::uint16_t index, std::uint8_t sub) const
    {
        return detail::Transfer<T>::start(sdo_, at<T>(index, sub));
    }
    template <class T> Future<T> read_async(const char *name) const
    {
        return detail::Transfer<T>::start(sdo_, named<T>(name));
    }
    template <class T>
    Future<void> write_async(std::uint16_t index, std::uint8_t sub, const T &value) const
    {
        return detail::Transfer<void>::start(sdo_, at<T>(index, sub), value);
    }
    template <class T> Future<void> write_async(const char *name, const T &value) const
    {
        return detail::Transfer<void>::start(sdo_, named<T>(name), value);
    }

  private:
    template <class T> static weft_sdo_object at(std::uint16_t index, std::uint8_t sub)
    {
        if constexpr (std::is_arithmetic_v<T>)
            return weft_at(index, sub, type_of<T>());
        else
            return weft_at(index, sub,
                           std::is_same_v<T, Bytes> ? WEFT_DOMAIN : WEFT_VISIBLE_STRING);
    }
    template <class T> static weft_sdo_object named(const char *name)
    {
        weft_sdo_object object = weft_named(name);
        if (std::is_unsigned_v<T> && sizeof(T) == 8)
            object.type = WEFT_U64;
        return object;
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
        closes_on(core, weft_core_call);
        Sdo::operator=(static_cast<weft_sdo *>(*this));
    }
};

} // namespace weft

#endif
