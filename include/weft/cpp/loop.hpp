/* The event loop, and what runs lambdas on it or beside it. */
#ifndef WEFT_CPP_LOOP_HPP
#define WEFT_CPP_LOOP_HPP

#include <chrono>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <tuple>
#include <utility>

#include <weft/cpp/clock.hpp>
#include <weft/cpp/handle.hpp>
#include <weft/loop.h>
#include <weft/signals.h>
#include <weft/strand.h>
#include <weft/timer.h>
#include <weft/worker.h>

namespace weft
{

namespace detail
{

/* A task that frees itself. */
template <class Function> struct Task : weft_task {
    explicit Task(Function body) : weft_task{run_once, nullptr}, function(std::move(body))
    {
    }
    // NOLINTNEXTLINE(bugprone-exception-escape): it must end the program, not unwind through C.
    static void run_once(weft_task *task) noexcept
    {
        std::unique_ptr<Task>(static_cast<Task *>(task))->function();
    }
    Function function;
};

template <class T, void (*Close)(T *), void (*Post)(T *, weft_task *)>
struct Executor : Handle<T, Close> {
    /* Unlike the C call, it allocates. */
    template <class Function> void post(Function function) const
    {
        Post(*this, new Task<Function>(std::move(function)));
    }
};

} // namespace detail

struct Loop : detail::Executor<weft_loop, weft_loop_close, weft_loop_post> {
    explicit Loop(const weft_loop_options &options = {})
    {
        open(weft_loop_open, &options);
        closes_off_the_loop();
    }
    void start() const
    {
        detail::call(weft_loop_start, *this);
    }
    void run() const
    {
        detail::call(weft_loop_run, *this);
    }
    void stop() const noexcept
    {
        weft_loop_stop(*this);
    }
};

struct Strand : detail::Executor<weft_strand, weft_strand_close, weft_strand_post> {
    explicit Strand(weft_loop *loop)
    {
        open(weft_strand_open, loop);
    }
    template <class Function> void call(Function function) const
    {
        auto body = [&function] {
            function();
            return 0;
        };
        check(weft_strand_call(*this, detail::invoke<decltype(body), int>, &body));
    }
};

struct Worker : detail::Executor<weft_worker, weft_worker_close, weft_worker_post> {
    Worker()
    {
        open(weft_worker_open);
    }
    template <class Function> void spawn(Function function, std::size_t stack_size = 0) const
    {
        using Task = detail::Task<Function>;
        auto task = std::make_unique<Task>(std::move(function));
        auto body = [](void *arg) { Task::run_once(static_cast<Task *>(arg)); };
        check(weft_fiber_spawn(*this, body, task.get(), stack_size));
        std::ignore = task.release(); /* The fiber has it. */
    }
};

struct Timer : detail::Handle<weft_timer, weft_timer_close> {
    /* `on_expire` takes the number of overruns. */
    template <class Function> Timer(weft_strand *strand, Function on_expire)
    {
        weft_timer_options options{};
        options.on_expire = detail::invoke<Function>;
        options.arg = keep(std::move(on_expire));
        open(weft_timer_open, strand, &options);
        closes_on(strand, weft_strand_call);
    }
    void set(std::chrono::nanoseconds delay, std::chrono::nanoseconds period = {}) const
    {
        check(weft_timer_set(*this, detail::deadline_after(delay), period.count()));
    }
    void stop() const
    {
        check(weft_timer_set(*this, WEFT_NEVER, 0));
    }
};

struct Signals : detail::Handle<weft_signals, weft_signals_close> {
    /* `on_signal` takes the signal's number. */
    template <class Function>
    Signals(weft_strand *strand, std::initializer_list<int> numbers, Function on_signal)
    {
        weft_signals_options options{};
        options.numbers = numbers.begin();
        options.count = numbers.size();
        options.on_signal = detail::invoke<Function>;
        options.arg = keep(std::move(on_signal));
        open(weft_signals_open, strand, &options);
        closes_on(strand, weft_strand_call);
    }
};

} // namespace weft

#endif
