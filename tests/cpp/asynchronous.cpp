/* The C++ header's futures, and what uses them: SDO, LSS and streams. */
#include <optional>
#include <stdexcept>

#include <weft/weft.hpp>

#include "cpp/checks.hpp"

using namespace std::chrono_literals;
using weft::Future;
using weft::Promise;

namespace
{

struct Running {
    Running()
    {
        loop.start();
    }
    weft::Loop loop;
    weft::Strand strand{loop};
};

/* A bus with a drive, and the options of a client that never times out. */
struct Drive : Running {
    explicit Drive(uint8_t node_id = 2) : node(bus.core(), node_id, dict)
    {
        patient.timeout_ms = 600000;
        node.start();
    }
    weft::Dict dict{EXAMPLES "drive.eds"};
    weft::Bus bus{loop, "virtual:asynchronous"};
    weft::Node node;
    weft_sdo_options patient{};
};

template <class T> bool throws(int code, Future<T> future, const char *words = "")
{
    return fails(
        code, [&] { future.get(); }, words);
}

std::vector<Future<int>> futures_of(std::vector<Promise<int>> &promises)
{
    std::vector<Future<int>> futures(promises.size());
    for (size_t i = 0; i < futures.size(); i++)
        futures[i] = promises[i].get_future();
    return futures;
}

void a_promise_gives_one_value_or_exception_or_is_cancelled()
{
    Promise<int> promise;
    Future<int> future = promise.get_future();
    CHECK(!future.ready() && !future.wait(1ms) && !promise.cancelled());
    promise.set_value(7);
    CHECK(fails(EALREADY, [&] { promise.set_value(8); }));
    future.cancel();
    CHECK(future.wait(0ms) && future.get() == 7);
    CHECK(throws(EINVAL, std::move(future), "empty"));

    promise = {};
    future = promise.get_future();
    promise.set_exception(std::make_exception_ptr(weft::Error(-ETIME, {"in words"})));
    CHECK(future.wait(0ms) && throws(ETIME, std::move(future), "in words"));

    future = Promise<int>().get_future();
    CHECK(throws(ECANCELED, std::move(future)));
    promise = {};
    std::ignore = promise.get_future();
    CHECK(promise.cancelled());
    promise.set_value(9);
}

void a_chain_passes_on_values_exceptions_and_inner_futures()
{
    Running on;
    auto chain = [&](Future<int> first, Promise<int> &inner) {
        return std::move(first)
            .then(on.strand,
                  [&](Future<int> done) {
                      CHECK(weft_strand_is_current(on.strand));
                      if (done.get() < 0)
                          throw std::domain_error("negative");
                      return inner.get_future();
                  })
            .then(on.strand, [](Future<int> done) { return std::make_unique<int>(done.get()); });
    };
    std::vector<Promise<int>> promises(4);
    auto good = chain(promises[0].get_future(), promises[1]);
    auto bad = chain(promises[2].get_future(), promises[3]);
    promises[0].set_value(1);
    promises[2].set_value(-1);
    on.strand.call([&] { CHECK(fails(EDEADLK, [&] { good.get(); })); });
    promises[1].set_value(5);
    CHECK(*good.get() == 5);
    try {
        bad.get();
        CHECK(false);
    } catch (const std::domain_error &) {
    }

    promises = std::vector<Promise<int>>(2);
    good = chain(promises[0].get_future(), promises[1]);
    promises[0].set_value(1);
    on.strand.call([] {});
    CHECK(!promises[1].cancelled());
    good.cancel();
    CHECK(promises[1].cancelled() && throws(ECANCELED, std::move(good)));
}

void a_step_outlasts_its_strand_and_may_destroy_its_own_future()
{
    weft_loop_options options{};
    options.threads = 1;
    weft::Loop loop(options);
    Promise<int> promise;
    Future<void> future;
    Promise<int> result;
    Future<int> seen = result.get_future();
    future = promise.get_future().then(weft::Strand(loop), [&](Future<int> done) {
        future = {};
        result.set_value(done.get());
    });
    loop.post([&] { loop.stop(); });
    loop.run(); /* It would free a strand that nothing holds. */
    promise.set_value(3);
    loop.start();
    CHECK(seen.get() == 3);
}

/* The sanitizers see a step that touches `local` too late. */
void no_step_runs_once_its_future_is_destroyed()
{
    Running on;
    weft::Worker worker;
    auto token = std::make_shared<int>();
    for (int round = 0; round < 2000; round++) {
        Promise<int> promise;
        auto local = std::make_unique<int>();
        auto future = promise.get_future().then(
            on.strand, [token, value = local.get()](Future<int> done) { *value = done.get(); });
        worker.post([promise = std::move(promise)]() mutable { promise.set_value(1); });
        future.wait(std::chrono::microseconds(round % 40));
        future = {};
        CHECK(token.use_count() == 1);
    }
}

/* The fiber's stack has room for a few hundred nested steps at most. */
void a_long_chain_is_destroyed_on_a_small_stack()
{
    Running on;
    Promise<int> promise;
    auto token = std::make_shared<int>();
    Future<int> future = promise.get_future();
    for (int i = 0; i < 5000; i++)
        future = std::move(future).then(on.strand, [token](Future<int> n) { return n.get() + 1; });
    weft::Worker().spawn([&] { future = {}; }, WEFT_FIBER_MIN_STACK);
    CHECK(promise.cancelled() && token.use_count() == 1);
}

void futures_are_joined()
{
    std::vector<Promise<int>> promises(3);
    auto all = weft::when_all(futures_of(promises));
    for (int i : {2, 0, 1}) {
        CHECK(!all.ready());
        promises.at(static_cast<size_t>(i)).set_value(10 * i);
    }
    CHECK(all.get() == std::vector({0, 10, 20}));
    CHECK(weft::when_all(std::vector<Future<int>>()).get().empty());
    CHECK(fails(EINVAL, [] { return weft::when_all(std::vector<Future<int>>(1)); }));

    promises = std::vector<Promise<int>>(3);
    all = weft::when_all(futures_of(promises));
    promises[1].set_exception(std::make_exception_ptr(weft::Error(-EIO, {"the second"})));
    CHECK(throws(EIO, std::move(all), "the second") && promises[0].cancelled());

    promises = std::vector<Promise<int>>(3);
    auto any = weft::when_any(futures_of(promises));
    promises[2].set_value(2);
    promises[0].set_value(0);
    CHECK(any.get() == 2 && promises[1].cancelled());
}

struct YieldsInDestructor {
    ~YieldsInDestructor()
    {
        weft_fiber_sleep(0);
        uncaught = std::uncaught_exceptions();
    }
    int &uncaught;
};

void fibers_keep_their_exceptions_while_they_wait()
{
    auto fail_and_wait = [](int code) {
        int uncaught = 0;
        auto rethrow = [&] {
            try {
                YieldsInDestructor guard{uncaught};
                weft::check(-code);
            } catch (const weft::Error &) {
                weft_fiber_sleep(0);
                throw;
            }
        };
        CHECK(fails(code, rethrow) && uncaught == 1);
    };
    weft::Worker worker;
    Promise<void> both_spawned;
    worker.post([future = both_spawned.get_future()]() mutable { future.get(); });
    for (int code : {EIO, EPERM})
        worker.spawn([=] { fail_and_wait(code); });
    both_spawned.set_value();
}

void sdo_transfers_complete_futures()
{
    Drive on;
    weft::SdoClient sdo(on.bus.core(), 2, on.dict, on.patient);
    const weft::Bytes bytes{1, 0, 2, 0, 3, 0, 4, 0, 5};
    std::vector<Future<void>> writes;
    writes.push_back(sdo.write_async("Target position", -70000));
    writes.push_back(sdo.write_async(0x2000, 0, std::string(40, 'x')));
    writes.push_back(sdo.write_async("Data block", bytes));
    weft::when_all(std::move(writes)).get();
    CHECK(sdo.read_async<std::string>("Axis name").get() == std::string(40, 'x'));
    CHECK(sdo.read_async<weft::Bytes>(0x2001, 0).get() == bytes);
    CHECK(sdo.read<weft::Bytes>("Data block") == bytes);
    CHECK(throws(ERANGE, sdo.read_async<int16_t>("Target position")));
    CHECK(fails(ERANGE, [&] { return sdo.write_async("Modes of operation", 300); }));
    CHECK(fails(ENOENT, [&] { return sdo.read_async<int16_t>("Absent"); }));

    auto doubled = sdo.read_async<double>("Target position").then(on.strand, [&](auto position) {
        return sdo.write_async("Target position", 2 * position.get());
    });
    doubled.get();
    CHECK(on.node.read<int32_t>("Target position") == -140000);
}

void an_sdo_future_and_its_client_go_in_either_order()
{
    Drive on;
    std::optional<weft::SdoClient> sdo(std::in_place, on.bus.core(), 2, on.dict, on.patient);
    for (int round = 0; round < 300; round++)
        sdo->read_async<std::string>("Axis name").wait(std::chrono::microseconds(round % 60));
    auto unread = sdo->read_async<std::string>("Axis name");
    auto refused = sdo->write_async<uint16_t>(0x6081, 0, 1);
    CHECK(refused.wait(600s));

    sdo.emplace(on.bus.core(), 3, on.dict, on.patient);
    CHECK(throws(EREMOTEIO, std::move(refused), "(Profile velocity) of node 2"));
    auto given_up = sdo->read_async<std::string>("Axis name");
    auto unanswered = sdo->read_async<int16_t>("Statusword");
    given_up.cancel();
    sdo.reset();
    CHECK(throws(ECANCELED, std::move(given_up)));
    CHECK(throws(ECANCELED, std::move(unanswered), "of node 3"));
}

void lss_finds_a_device_and_gives_it_a_node_id()
{
    Drive on(WEFT_UNCONFIGURED);
    weft_lss_options options{};
    options.timeout_ms = 1; /* The device is on the same core, so its answer comes first. */
    weft::Lss lss(on.bus.core(), options);
    const weft::LssAddress address{0x57454654, 0x402, 0x10000, 1};
    const weft::LssAddress known{UINT32_MAX, UINT32_MAX, UINT32_MAX, 0};
    CHECK(throws(ETIMEDOUT, lss.inquire_node_id(), "no device"));
    auto devices = lss.list_unconfigured().get();
    CHECK(devices.size() == 1 && devices[0].address[WEFT_LSS_PRODUCT] == 0x402);
    CHECK(throws(ETIMEDOUT, lss.fastscan({}, known)));
    CHECK(lss.fastscan({address[0], address[1], address[2], 0}, known).get() == address);
    CHECK(lss.inquire_address().get() == address);
    CHECK(throws(EREMOTEIO, lss.set_bit_timing(0, 0x80), "error 1"));
    CHECK(throws(EREMOTEIO, lss.store()));
    CHECK(fails(EINVAL, [&] { return lss.set_node_id(128); }));
    CHECK(fails(ERANGE, [&] { return lss.activate_bit_timing(66s); }));
    lss.set_node_id(9).get();
    lss.switch_global(WEFT_LSS_WAITING).get();
    lss.switch_selective(address).get();
    CHECK(lss.inquire_node_id().get() == 9);
    weft_lss_request request{};
    request.service = WEFT_LSS_INQUIRE_PART;
    request.value = WEFT_LSS_PRODUCT;
    CHECK(lss.start(request).get().address[WEFT_LSS_PRODUCT] == 0x402);
}

void an_lss_future_and_its_master_go_in_either_order()
{
    Drive on(WEFT_UNCONFIGURED);
    weft_lss_options options{};
    options.timeout_ms = 600000;
    std::optional<weft::Lss> lss(std::in_place, on.bus.core(), options);
    for (int round = 0; round < 100; round++)
        lss->list_unconfigured().wait(std::chrono::microseconds(round));
    lss->switch_global(WEFT_LSS_WAITING).get(); /* None of those holds it up. */
    auto unanswered = lss->inquire_address();
    lss.reset();
    CHECK(throws(ECANCELED, std::move(unanswered)));
}

void streams_carry_more_than_a_socket_holds_and_end()
{
    const std::string piece(65536, 'x');
    enum { PIECES = 256 };
    Running on;
    Promise<size_t> received;
    Future<size_t> total = received.get_future();
    size_t count = 0;
    std::optional<weft::Stream> server;
    weft::Acceptor acceptor(on.strand, "0", [&](weft::Socket socket) {
        weft::StreamCallbacks callbacks;
        callbacks.on_data = [&](weft::Connection, std::string_view data) { count += data.size(); };
        callbacks.on_end = [&](weft::Connection, std::error_code cause) {
            received.set_value(cause ? 0 : count);
            server.reset();
        };
        server.emplace(on.strand, std::move(socket), callbacks);
    });

    int written = 0;
    auto fill = [&](weft::Connection connection) {
        for (; written < PIECES; written++) {
            if (std::error_code cause = connection.write(piece)) {
                CHECK(cause == std::errc::no_buffer_space && connection.pending() > 0);
                return;
            }
        }
        connection.shutdown();
        CHECK(connection.write("late") == std::errc::broken_pipe);
    };
    weft::StreamCallbacks callbacks;
    callbacks.on_drained = fill;
    weft::Connector connector(on.strand, acceptor.address(), 600s);
    weft::Stream client(on.strand, connector.socket().get(), callbacks);
    on.strand.call([&] {
        fill(client);
        CHECK(written < PIECES);
    });
    CHECK(total.get() == PIECES * piece.size());
    on.strand.call([&] { CHECK(!server); });
}

void a_socket_that_nobody_takes_is_closed()
{
    Running on;
    Promise<void> ended;
    Future<void> end = ended.get_future();
    weft::Acceptor acceptor(on.strand, "0", [](weft::Socket) {});
    weft::StreamCallbacks callbacks;
    callbacks.on_end = [&](weft::Connection connection, std::error_code cause) {
        if (connection.get() && !cause)
            ended.set_value();
    };
    weft::Stream client(
        on.strand, weft::Connector(on.strand, acceptor.address(), 600s).socket().get(), callbacks);
    end.get();
    CHECK(weft::Connector(on.strand, acceptor.address(), 600s).socket().wait(600s));

    Future<weft::Socket> given_up;
    on.strand.call([&] { given_up = weft::Connector(on.strand, acceptor.address()).socket(); });
    CHECK(throws(ECANCELED, std::move(given_up)));
    weft::Connector nowhere(on.strand, "unix:" EXAMPLES "absent");
    CHECK(throws(ENOENT, nowhere.socket(), "absent"));
    CHECK(fails(EINVAL, [&] { weft::Connector(on.strand, "no address"); }));
}

} // namespace

int main()
{
    return run_each(
        {a_promise_gives_one_value_or_exception_or_is_cancelled,
         a_chain_passes_on_values_exceptions_and_inner_futures,
         a_step_outlasts_its_strand_and_may_destroy_its_own_future,
         no_step_runs_once_its_future_is_destroyed, a_long_chain_is_destroyed_on_a_small_stack,
         futures_are_joined, fibers_keep_their_exceptions_while_they_wait,
         sdo_transfers_complete_futures, an_sdo_future_and_its_client_go_in_either_order,
         lss_finds_a_device_and_gives_it_a_node_id, an_lss_future_and_its_master_go_in_either_order,
         streams_carry_more_than_a_socket_holds_and_end, a_socket_that_nobody_takes_is_closed});
}
