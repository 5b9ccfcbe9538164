/* TCP and Unix streams, and the acceptor and connector that make their sockets. */
#ifndef WEFT_CPP_STREAM_HPP
#define WEFT_CPP_STREAM_HPP

#include <cstddef>
#include <cstring>
#include <functional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include <unistd.h>

#include <weft/cpp/clock.hpp>
#include <weft/cpp/handle.hpp>
#include <weft/cpp/promise.hpp>
#include <weft/stream.h>

namespace weft
{

/* A connected, non-blocking socket. It is closed unless a Stream takes it. */
class Socket
{
  public:
    explicit Socket(int fd = -1) noexcept : fd_(fd)
    {
    }
    Socket(Socket &&other) noexcept : fd_(other.release())
    {
    }
    Socket &operator=(Socket &&other) noexcept
    {
        Socket old(std::exchange(fd_, other.release()));
        return *this;
    }
    ~Socket()
    {
        if (fd_ >= 0)
            ::close(fd_);
    }
    int release() noexcept
    {
        return std::exchange(fd_, -1);
    }

  private:
    int fd_;
};

/* The calls on a stream that another owns. Only write() may be made off the stream's strand. */
class Connection
{
  public:
    Connection(weft_stream *stream) noexcept : stream_(stream)
    {
    }
    weft_stream *get() const noexcept
    {
        return stream_;
    }
    /*
     * What a peer can cause is returned, so that it cannot end the program from a lambda: ENOBUFS,
     * with nothing written, if the pending list has no room; or the error that broke the
     * connection.
     */
    [[nodiscard]] std::error_code write(std::string_view data) const noexcept
    {
        return {-weft_stream_write(stream_, data.data(), data.size()), std::generic_category()};
    }
    std::size_t pending() const noexcept
    {
        return weft_stream_pending(stream_);
    }
    void pause() const noexcept
    {
        weft_stream_pause(stream_, true);
    }
    void resume() const noexcept
    {
        weft_stream_pause(stream_, false);
    }
    void shutdown() const noexcept
    {
        weft_stream_shutdown(stream_);
    }

  private:
    weft_stream *stream_;
};

/* Those of weft_stream_options, each optional. They may be called before the Stream is assigned. */
struct StreamCallbacks {
    std::function<void(Connection, std::string_view data)> on_data;
    std::function<void(Connection)> on_drained;
    std::function<void(Connection, std::error_code)> on_end;
};

class Stream : public detail::Handle<weft_stream, weft_stream_close>, public Connection
{
  public:
    Stream(weft_strand *strand, Socket socket, StreamCallbacks callbacks = {},
           std::size_t max_pending = 0)
        : Connection(nullptr)
    {
        Kept *kept = keep(Kept{std::move(callbacks), nullptr});
        weft_stream_options options{};
        options.fd = socket.release();
        options.on_data = [](void *arg, const char *data, std::size_t size) noexcept {
            tell<&Kept::on_data>(arg, std::string_view(data, size));
        };
        options.on_drained = [](void *arg) noexcept { tell<&Kept::on_drained>(arg); };
        options.on_end = [](void *arg, int status) noexcept {
            tell<&Kept::on_end>(arg, std::error_code(-status, std::generic_category()));
        };
        options.arg = kept;
        options.max_pending = max_pending;
        open([&](weft_stream **stream, weft_error *error) {
            int status = weft_stream_open(strand, &options, &kept->stream, error);
            *stream = kept->stream;
            return status;
        });
        Connection::operator=(kept->stream);
        closes_on(strand, weft_strand_call);
    }

  private:
    struct Kept : StreamCallbacks {
        weft_stream *stream;
    };
    template <auto Member, class... Args> static void tell(void *arg, Args... args)
    {
        const auto *kept = static_cast<Kept *>(arg);
        if (kept->*Member)
            (kept->*Member)(kept->stream, args...);
    }
};

struct Acceptor : detail::Handle<weft_acceptor, weft_acceptor_close> {
    /* `on_accept` takes a Socket. Trouble with accepting is logged. */
    template <class Function>
    Acceptor(weft_strand *strand, const std::string &address, Function on_accept)
    {
        auto with_fd = [function = std::move(on_accept)](int fd) mutable { function(Socket(fd)); };
        weft_acceptor_options options{};
        options.address = address.c_str();
        options.on_accept = detail::invoke<decltype(with_fd)>;
        options.on_trouble = [](void * /* arg */, int status) noexcept {
            weft_log(WEFT_LOG_WARNING, "cannot accept a connection: %s", std::strerror(-status));
        };
        options.arg = keep(std::move(with_fd));
        open(weft_acceptor_open, strand, &options);
        closes_on(strand, weft_strand_call);
    }
    std::string address() const
    {
        return weft_acceptor_address(*this);
    }
};

/* One attempt to connect. Destroying it gives that up, and the future then throws ECANCELED. */
class Connector : public detail::Handle<weft_connector, weft_connector_close>
{
  public:
    Connector(weft_strand *strand, const std::string &address, Timeout timeout = {})
    {
        Promise<Socket> *promise = keep(Promise<Socket>());
        socket_ = promise->get_future();
        weft_connector_options options{};
        options.address = address.c_str();
        options.on_connect = [](void *arg, int fd, const weft_error *error) noexcept {
            auto *result = static_cast<Promise<Socket> *>(arg);
            if (fd < 0)
                result->set_exception(std::make_exception_ptr(Error(fd, *error)));
            else
                result->set_value(Socket(fd));
        };
        options.arg = promise;
        options.timeout_ms = timeout.count();
        open(weft_connector_open, strand, &options);
        closes_on(strand, weft_strand_call);
    }
    /* There is one: a second call gives an empty future. */
    Future<Socket> socket() noexcept
    {
        return std::move(socket_);
    }

  private:
    Future<Socket> socket_;
};

} // namespace weft

#endif
