/* Failures of C calls as exceptions. */
#ifndef WEFT_CPP_ERROR_HPP
#define WEFT_CPP_ERROR_HPP

#include <cerrno>
#include <optional>
#include <system_error>

#include <weft/error.h>

namespace weft
{

/* code() is the errno, and what() the library's own words where it has any. */
class Error : public std::system_error
{
  public:
    Error(int status, const weft_error &error)
        : std::system_error(-status, std::generic_category()), error_(error)
    {
    }
    const char *what() const noexcept override
    {
        return error_.message[0] ? error_.message : std::system_error::what();
    }

  private:
    weft_error error_;
};

/* Throws if the result of a C call is negative, and else returns it. */
inline int check(int status)
{
    if (status < 0)
        throw Error(status, {});
    return status;
}

namespace detail
{

/* Calls a function whose last parameter is a weft_error. */
template <class Function, class... Args> void call(Function function, const Args &...args)
{
    weft_error error;
    error.message[0] = '\0';
    int status = function(args..., &error);
    if (status < 0)
        throw Error(status, error);
}

/* The result of a call, or nothing if that is the error `none`. */
inline std::optional<int> unless(int none, int status)
{
    return status == none ? std::nullopt : std::optional(check(status));
}

/* The negative errno by which C learns of an exception. */
inline int status_of(const std::exception &failure) noexcept
{
    const auto *ours = dynamic_cast<const Error *>(&failure);
    return ours && ours->code().value() > 0 ? -ours->code().value() : -EIO;
}

} // namespace detail

} // namespace weft

#endif
