/*
 * Results that arrive later. A Future owns the work that is to produce its result: destroying it
 * cancels that, and no lambda of its chain is running or will run once the destructor has returned.
 */
#ifndef WEFT_CPP_FUTURE_HPP
#define WEFT_CPP_FUTURE_HPP

#include <chrono>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

#include <weft/cpp/clock.hpp>
#include <weft/cpp/error.hpp>
#include <weft/future.h>

namespace weft
{

template <class T> class Future;

namespace detail
{

struct Release {
    void operator()(weft_future *future) const noexcept
    {
        weft_future_close(future);
    }
};
using Reference = std::unique_ptr<weft_future, Release>;

struct Cancellable;

/* The future that a step waits for, with its work. */
struct Source {
    Reference future;
    std::shared_ptr<Cancellable> work;
};

/* The memory and lambdas of the work behind a C future. */
struct Cancellable {
    virtual ~Cancellable() = default;
    /*
     * The C future is complete with `status`, and whatever still runs for it must end. Returns its
     * source, if it has one, for the caller to cancel next.
     */
    virtual Source stop(int /* status */) noexcept
    {
        return {};
    }
    Source cancel(weft_future *future) noexcept
    {
        int status = 0;
        weft_future_cancel(future);
        weft_future_poll(future, &status, nullptr);
        return stop(status);
    }
};

struct Closer {
    std::shared_ptr<Cancellable> work;
    /* A loop, so that a chain of any length needs no more stack than one step. */
    void cancel(weft_future *future) const noexcept
    {
        for (Source source = work->cancel(future); source.future;)
            source = source.work->cancel(source.future.get());
    }
    void operator()(weft_future *future) const noexcept
    {
        cancel(future);
        weft_future_close(future);
    }
};
using Owned = std::unique_ptr<weft_future, Closer>;

/* Work with a typed result, which a C future cannot hold. */
template <class T> struct Producer : Cancellable {
    /* Returns or throws the result, given the C future's. Called at most once. */
    virtual T take(int status, void *value) = 0;
};

inline weft_future *require(weft_future *future)
{
    if (!future)
        throw Error(-EINVAL, {"the future is empty: its result has been taken or passed on"});
    return future;
}

template <class T> using Stored = std::conditional_t<std::is_void_v<T>, std::monostate, T>;

/* A value or an exception that C++ code provides. */
template <class T> class Outcome : public Producer<T>
{
  public:
    /* Completes `future` with what `make` returns or throws. */
    template <class Make> void settle(weft_future *future, Make make) noexcept
    {
        int status = 0;
        try {
            if constexpr (std::is_void_v<T>)
                make();
            else
                value_.emplace(make());
        } catch (const std::exception &failure) {
            status = status_of(failure);
            failure_ = std::current_exception();
        } catch (...) {
            status = -EIO;
            failure_ = std::current_exception();
        }
        weft_future_complete(future, status, this);
    }
    void fail(weft_future *future, std::exception_ptr failure) noexcept
    {
        settle(future, [&]() -> T { std::rethrow_exception(std::move(failure)); });
    }
    T take(int status, void *value) override
    {
        if (value == this && failure_) /* If it was cancelled, settle() may be running still. */
            std::rethrow_exception(std::exchange(failure_, nullptr));
        check(status);
        if constexpr (!std::is_void_v<T>)
            return std::move(value_.value());
    }

  private:
    std::optional<Stored<T>> value_;
    std::exception_ptr failure_;
};

template <class T> struct Unwrapped {
    using Type = T;
};
template <class T> struct Unwrapped<Future<T>> {
    using Type = T;
};

template <class T, class Function, class U> class Step;

} // namespace detail

/*
 * For one thread at a time. It is empty when new, and after get(), then() or a move; ready(),
 * wait(), get() and then() then throw EINVAL.
 */
template <class T> class [[nodiscard]] Future
{
  public:
    Future() = default;
    /* Calls `function(args..., &future, &error)`, whose future `producer` belongs to. */
    template <class Open, class... Args>
    Future(std::shared_ptr<detail::Producer<T>> producer, Open function, Args... args)
    {
        weft_future *future = nullptr;
        detail::call(function, args..., &future);
        future_ = {future, detail::Closer{std::move(producer)}};
    }
    operator weft_future *() const noexcept
    {
        return future_.get();
    }
    bool ready() const
    {
        return weft_future_poll(detail::require(*this), nullptr, nullptr);
    }
    /* Returns whether it is ready by then. A loop thread gets EDEADLK, unless it is already. */
    bool wait(std::chrono::nanoseconds timeout) const
    {
        int status =
            weft_future_wait(detail::require(*this), detail::deadline_after(timeout), nullptr);
        return ready() || detail::unless(-ETIME, status).has_value();
    }
    /* Waits as wait() does, and returns or throws the result. */
    T get()
    {
        wait(std::chrono::nanoseconds::max());
        auto taken = std::move(future_);
        int status = 0;
        void *value = nullptr;
        weft_future_poll(taken.get(), &status, &value);
        return static_cast<detail::Producer<T> &>(*taken.get_deleter().work).take(status, value);
    }
    /* Ends the work as the destructor does. Unless it was ready, get() then throws ECANCELED. */
    void cancel() noexcept
    {
        if (future_)
            future_.get_deleter().cancel(future_.get());
    }
    /*
     * Calls `function` on `strand` with this future once it is ready, also after a failure. The new
     * future gets what that returns or throws; if it returns a Future, the result of that.
     */
    template <class Function> auto then(weft_strand *strand, Function function) &&
    {
        using U = typename detail::Unwrapped<std::invoke_result_t<Function &, Future>>::Type;
        using Step = detail::Step<T, Function, U>;
        weft_future *source = detail::require(*this);
        auto step = std::make_shared<Step>(std::move(*this), strand, std::move(function));
        auto held = std::make_unique<std::shared_ptr<Step>>(step);
        Future<U> next(step, weft_future_then, source, strand, Step::run, held.get());
        std::ignore = held.release(); /* Step::run() has it. */
        return next;
    }

  private:
    template <class, class, class> friend class detail::Step;

    detail::Owned future_;
};

namespace detail
{

/* One link of a chain: `Function` takes a Future<T>, and returns a U or a Future<U>. */
template <class T, class Function, class U> class Step final : public Outcome<U>
{
  public:
    Step(Future<T> source, weft_strand *strand, Function function)
        : strand_(strand), work_(new Work{std::move(source), std::move(function)})
    {
    }
    /* A weft_then_fn whose `arg` is a std::shared_ptr<Step> of its own. */
    // NOLINTNEXTLINE(bugprone-exception-escape): settle() catches what the function throws.
    static void run(void *arg, int /* status */, void * /* value */, weft_future *next) noexcept
    {
        std::unique_ptr<std::shared_ptr<Step>> held(static_cast<std::shared_ptr<Step> *>(arg));
        const std::shared_ptr<Step> &self = *held;
        std::lock_guard running(self->lock_);
        std::unique_ptr<Work> work = std::move(self->work_);
        if (!work)
            return;
        auto call = [&] { return work->function(std::move(work->source)); };
        if constexpr (std::is_same_v<decltype(call()), Future<U>>) {
            try {
                forward(self, call(), next);
            } catch (...) {
                self->fail(next, std::current_exception());
            }
        } else {
            self->settle(next, call);
        }
    }
    Source stop(int /* status */) noexcept override
    {
        std::unique_ptr<Work> work; /* Its lambda may hold futures, so it goes after our lock. */
        std::lock_guard not_running(lock_);
        stopped_ = true;
        work.swap(work_);
        Owned &source = work ? work->source.future_ : forwarding_.future_;
        return {Reference(source.release()), std::move(source.get_deleter().work)};
    }

  private:
    struct Work {
        Future<T> source;
        Function function;
    };
    static void forward(const std::shared_ptr<Step> &self, Future<U> inner, weft_future *next)
    {
        auto pass_on = [self, next = Reference(weft_future_retain(next))](Future<U> done) {
            self->settle(next.get(), [&] { return done.get(); });
        };
        if (!self->stopped_)
            self->forwarding_ = std::move(inner).then(self->strand_, std::move(pass_on));
    }

    weft_strand *strand_;
    std::recursive_mutex lock_; /* The function may destroy its own Future. It guards all below. */
    std::unique_ptr<Work> work_;
    Future<void> forwarding_;
    bool stopped_ = false;
};

} // namespace detail

} // namespace weft

#endif
