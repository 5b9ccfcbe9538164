/* The C++ header's handles, lambdas and typed values. */
#include <atomic>
#include <csignal>
#include <filesystem>
#include <future>
#include <optional>

#include <sys/wait.h>
#include <unistd.h>

#include <weft/weft.hpp>

#include "cpp/checks.hpp"

using namespace std::chrono_literals;

namespace
{

weft_network_options simulated()
{
    weft_network_options options{};
    options.simulate = true;
    return options;
}

void lambdas_run_as_tasks_and_are_then_destroyed()
{
    auto token = std::make_shared<std::atomic<int>>(0);
    {
        weft::Loop loop;
        weft::Strand strand(loop);
        weft::Worker worker;
        loop.start();
        loop.post([token] { *token += 1; });
        worker.post([token] { *token += 10; });
        worker.spawn([token] { *token += weft_in_fiber() ? 100 : 0; });
        std::string order;
        std::packaged_task<void()> move_only([&] { order += 'a'; });
        strand.post(std::move(move_only));
        strand.call([&] { order += weft_strand_is_current(strand) ? 'b' : '?'; });
        CHECK(order == "ab");
    }
    CHECK(*token == 111 && token.use_count() == 1);
}

void a_handle_that_is_moved_keeps_its_lambda_and_closes_what_it_replaces()
{
    weft::Loop loop;
    weft::Strand strand(loop);
    auto token = std::make_shared<int>(0);
    weft::Timer timer(strand, [token](uint64_t) { ++*token; });
    timer.set(0ns);
    int ticks = 0;
    timer = weft::Timer(strand, [&](uint64_t) {
        if (++ticks == 3)
            std::raise(SIGUSR1);
    });
    CHECK(token.use_count() == 1);
    weft::Signals signals(strand, {SIGUSR1}, [&](int number) {
        CHECK(number == SIGUSR1);
        timer.stop();
        loop.stop();
    });
    timer.set(std::chrono::nanoseconds::max());
    timer.set(1ms, 1ms);
    loop.run();
    CHECK(ticks >= 3 && *token == 0);
}

void a_handle_can_be_destroyed_from_its_own_lambda()
{
    weft::Loop loop;
    weft::Strand strand(loop);
    std::optional<weft::Timer> timer;
    timer.emplace(strand, [&](uint64_t) {
        loop.stop();
        timer.reset();
    });
    timer->set(0ns, 1ms);
    loop.run();
    CHECK(!timer);
}

/* In a child process, which must end by std::terminate(), and not for an exception. */
template <class Make> bool ends_the_program_on_another_strand(Make make)
{
    pid_t child = fork();
    if (child == 0) {
        std::set_terminate([] { _exit(std::current_exception() ? 1 : 0); });
        weft::Loop loop;
        weft::Strand own(loop);
        weft::Strand other(loop);
        weft::Bus bus(loop, "virtual:astray");
        std::optional handle(make(own, bus));
        other.call([&] { handle.reset(); });
        _exit(1);
    }
    int status = -1;
    return waitpid(child, &status, 0) == child && status == 0;
}

void a_task_that_cannot_close_a_handle_ends_the_program()
{
    CHECK(ends_the_program_on_another_strand([](weft::Strand &strand, weft::Bus & /* bus */) {
        return weft::Timer(strand, [](uint64_t) {});
    }));
    CHECK(ends_the_program_on_another_strand(
        [](weft::Strand & /* strand */, weft::Bus &bus) { return weft::Lss(bus.core()); }));
    CHECK(ends_the_program_on_another_strand(
        [](weft::Strand & /* strand */, weft::Bus &bus) { return std::move(bus); }));
    CHECK(ends_the_program_on_another_strand(
        [](weft::Strand & /* strand */, weft::Bus & /* bus */) { return weft::Loop(); }));
    CHECK(ends_the_program_on_another_strand([](weft::Strand & /* strand */, weft::Bus &bus) {
        static weft_bus_config config{};
        weft_master_options options{};
        options.config = &config;
        weft_master *master = nullptr;
        weft::check(weft_master_open(bus.core(), &options, &master, nullptr));
        return weft::View(master);
    }));
}

void a_failure_is_thrown_with_its_errno_and_words()
{
    weft::Loop loop;
    CHECK(fails(
        ENOENT, [] { weft::Dict dict("absent.eds"); }, "absent.eds"));
    CHECK(fails(
        ENOENT, [&] { weft::Network network(loop, "absent.yml"); }, "absent.yml"));
    CHECK(fails(
        EINVAL, [] { weft::check(-EINVAL); }, "Invalid argument"));
    weft::Network network(loop, EXAMPLES "machine.yml", simulated());
    CHECK(fails(
        ENOENT, [&] { network.master("line9"); }, "no bus 'line9'"));
}

void values_keep_their_types_or_are_refused()
{
    weft::Loop loop;
    loop.start();
    weft::Dict dict(EXAMPLES "drive.eds");
    weft::Bus bus(loop, "virtual:typed");
    weft::Node node(bus.core(), 2, dict);
    weft::SdoClient sdo(bus.core(), 2, dict);
    node.start();

    sdo.write("Target position", -70000);
    CHECK(sdo.read<int32_t>(0x607A, 0) == -70000);
    CHECK(sdo.read<double>("Target position") == -70000.0);
    CHECK(node.read<int64_t>("607A:00") == -70000);
    CHECK(fails(ERANGE, [&] { sdo.read<int16_t>("Target position"); }));
    CHECK(fails(ERANGE, [&] { sdo.read<uint32_t>("Target position"); }));
    CHECK(fails(EMSGSIZE, [&] { sdo.read<uint64_t>("Target position"); }));
    CHECK(fails(
        EINVAL, [&] { node.read<uint32_t>("Target position"); }, "INTEGER32"));

    node.write("Profile velocity", UINT32_MAX);
    CHECK(sdo.read<uint32_t>("Profile velocity") == UINT32_MAX);
    CHECK(fails(EINVAL, [&] { node.read<int32_t>("Profile velocity"); }));
    CHECK(fails(ERANGE, [&] { sdo.write("Modes of operation", 300); }));
    CHECK(fails(
        EREMOTEIO, [&] { sdo.write<uint16_t>(0x6081, 0, 1); }, "06070013"));
    CHECK(fails(EREMOTEIO, [&] { sdo.write("Target position", UINT64_MAX); }));
    CHECK(fails(ERANGE, [&] { node.write("Target position", UINT64_MAX); }));

    sdo.write(0x2000, 0, "left");
    CHECK(sdo.read<std::string>("Axis name") == "left");
    sdo.write("Data block", std::string("a\0b", 3));
    CHECK((sdo.read<weft::Bytes>("Data block") == weft::Bytes{'a', 0, 'b'}));
}

void a_node_calls_its_lambdas()
{
    weft::Loop loop;
    loop.start();
    weft::Dict dict(EXAMPLES "drive.eds");
    weft::Bus bus(loop, "virtual:device");
    weft::NodeCallbacks callbacks;
    callbacks.on_state = [](weft::Objects objects, weft_nmt_state state) {
        objects.write("Statusword", int{state});
    };
    weft::Node node(bus.core(), 2, dict, callbacks);
    weft::Node::Handler handler;
    handler.on_write = [](const weft_object_call *call) -> weft_abort {
        return call->value == 3 ? 0 : WEFT_ABORT_VALUE;
    };
    node.handle("Modes of operation", handler);
    node.start();

    weft::SdoClient sdo(bus.core(), 2, dict);
    CHECK(sdo.read<uint16_t>("Statusword") == WEFT_PRE_OPERATIONAL);
    sdo.write("Modes of operation", 3);
    CHECK(fails(
        EREMOTEIO, [&] { sdo.write("Modes of operation", 1); }, "06090030"));
    CHECK(node.read<int8_t>("Modes of operation") == 3);
}

void a_driver_that_throws_fails_the_boot()
{
    std::promise<char> status;
    weft::Loop loop;
    loop.start();
    weft::Network network(loop, EXAMPLES "machine.yml", simulated(),
                          [&, told = false](const weft_event *event) mutable {
                              if (event->kind == WEFT_EVENT_BOOT && event->node_id == 2 &&
                                  !std::exchange(told, true))
                                  status.set_value(event->boot.status);
                          });
    weft::Driver driver;
    driver.node_id = 2;
    driver.mode = WEFT_ON_THREAD;
    driver.on_configure = [](weft::Sdo sdo) { sdo.write<uint8_t>(0x5FFF, 0, 1); };
    network.add(driver);
    network.start();
    CHECK(status.get_future().get() == 'J');
}

void exchange_variables(weft::Network &network)
{
    weft::View view(network.master());
    CHECK(fails(
        EINVAL, [&] { view.input<int16_t>(2, "Position actual value"); }, "INTEGER32"));
    auto position = view.input<int32_t>(2, "Position actual value");
    auto target = view.output<int32_t>(2, "Target position");
    auto controlword = view.output<uint16_t>(2, "Controlword");
    CHECK(fails(ERANGE, [&] { view.set(controlword, 0x10000); }));
    weft::Objects drive = weft_network_device(network, nullptr, 2);
    CHECK(!view.wait(1ms) && !view.age(position));
    network.start();
    while (view.get(position) != -5 || drive.read<int32_t>("Target position") != -7) {
        CHECK(view.wait(60s));
        drive.write("Position actual value", -5);
        view.acknowledge(2);
        view.set(target, -7);
        view.set(controlword, 6);
        view.commit();
    }
    CHECK(view.get(target) == -7 && view.age(position) && !view.restarted(2));
    CHECK(position.decode(0xFFFFFFFB0000) == -5);
}

void a_group_enables_its_axes_and_says_why_it_has_stopped()
{
    weft::Loop loop;
    loop.start();
    weft::Network network(loop, EXAMPLES "axis.yml", simulated());
    weft_cycle_options options{};
    options.unsupervised = true; // The sanitizers may hold this thread up.
    weft::Cycle cycle(network, {}, options);
    CHECK(fails(
        ENOENT, [&] { weft::Axis(cycle, "y"); }, "'y'"));
    weft::Group group(cycle, {"x"});
    weft::Axis x = group.axes().at(0);
    network.start();
    CHECK(!x.move_to(1) && group.enable() && x.move_to(0.25));
    CHECK(fails(ENOTSUP, [&] { x.set_torque(1); }));
    while (group.busy() && cycle.wait(60s))
        cycle.commit();
    CHECK(group.ready() && group.why().empty() && x.position() == 0.25);
    CHECK(!x.set_position(100) && x.status().trip == WEFT_TRIP_SPEED);
    CHECK(group.why().find("max_speed") != std::string::npos);
}

void a_cycle_has_its_own_clock_stalls_and_resumes()
{
    weft::Loop loop;
    loop.start();
    weft::Network network(loop, EXAMPLES "gantry.yml", simulated());
    CHECK(fails(
        ENOENT, [&] { weft::Cycle(network, {"middle"}); }, "middle"));
    weft_cycle_options options{};
    options.own_clock = true;
    weft::Cycle cycle(network, {"right"}, options);
    CHECK(fails(
        ENOENT, [&] { cycle.view("left"); }, "left"));
    weft::View view = cycle.view("right");
    network.start();
    CHECK(!cycle.wait(1ms) && cycle.read() == 0);
    cycle.sync();
    CHECK(cycle.wait(60s) == 0 && network.timing("right").sync_lateness.count == 1);
    view.set(view.output<uint16_t>(2, "Controlword"), 0);
    CHECK(cycle.commit() == weft::Commit::sent && view.commit() != weft::Commit::sent);
    while (!cycle.stalled())
        pause_ms(10);
    CHECK(view.stalled() && cycle.commit() == weft::Commit::stalled);
    view.unsupervise();
    cycle.resume();
    while (view.stalled())
        pause_ms(1);
}

void a_cycle_takes_a_master_without_a_network()
{
    weft::Loop loop;
    loop.start();
    weft::Bus bus(loop, "virtual:alone");
    weft_bus_config config{};
    config.name = "alone";
    config.master.id = 1;
    config.master.sync_period_us = 1000;
    weft_master_options options{};
    options.config = &config;
    weft_master *master = nullptr;
    weft::check(weft_master_open(bus.core(), &options, &master, nullptr));
    weft::Cycle cycle;
    CHECK(fails(ENOENT, [&] { cycle.view("alone"); }));
    cycle.add(master);
    CHECK(fails(EEXIST, [&] { cycle.add(master); }));
    weft::check(weft_master_start(master));
    CHECK(cycle.wait(60s) && cycle.view("alone"));
    weft_master_close(master);
}

void a_network_exchanges_variables_and_deconfigures_its_drivers()
{
    uint32_t velocity = 0;
    {
        weft::Loop loop;
        loop.start();
        weft::Worker worker;
        weft::Network network(loop, EXAMPLES "machine.yml", simulated());
        weft::Driver driver;
        driver.node_id = 2;
        driver.mode = WEFT_ON_FIBER;
        driver.worker = worker;
        driver.on_configure = [](weft::Sdo sdo) { sdo.write("Profile velocity", 2500); };
        driver.on_deconfigure = [&](weft::Sdo sdo) { velocity = sdo.read<uint32_t>(0x6081, 0); };
        network.add(driver);
        exchange_variables(network);
    }
    CHECK(velocity == 2500);
}

void a_recorder_and_a_monitor_close_round_their_network()
{
    std::string folder = std::filesystem::temp_directory_path() / "weft-cpp-XXXXXX";
    CHECK(mkdtemp(folder.data()));
    std::string recorded;
    {
        weft::Recorder recorder(folder, {},
                                [&](const weft_event *event) { recorded = event->message; });
        weft::Loop loop;
        loop.start();
        weft_network_options options = simulated();
        options.recorder = recorder;
        weft::Network network(loop, EXAMPLES "machine.yml", options);
        weft::Monitor monitor(network, "0");
        CHECK(std::string(monitor.address()).find("127.0.0.1:") == 0);
        CHECK(fails(EBUSY, [&] { weft::Monitor second(network, "0"); }));
        network.start();
        CHECK(weft::Cycle(network).wait(60s));
        CHECK(fails(ENOENT, [&] { recorder.trigger("jam", "line9"); }));
        recorder.trigger("jam");
    }
    CHECK(recorded.find("jam") != std::string::npos && std::filesystem::file_size(recorded) > 0);
    std::filesystem::remove_all(folder);
}

} // namespace

int main()
{
    return run_each(
        {a_task_that_cannot_close_a_handle_ends_the_program,
         lambdas_run_as_tasks_and_are_then_destroyed,
         a_handle_that_is_moved_keeps_its_lambda_and_closes_what_it_replaces,
         a_handle_can_be_destroyed_from_its_own_lambda,
         a_failure_is_thrown_with_its_errno_and_words, values_keep_their_types_or_are_refused,
         a_node_calls_its_lambdas, a_driver_that_throws_fails_the_boot,
         a_network_exchanges_variables_and_deconfigures_its_drivers,
         a_cycle_has_its_own_clock_stalls_and_resumes, a_cycle_takes_a_master_without_a_network,
         a_group_enables_its_axes_and_says_why_it_has_stopped,
         a_recorder_and_a_monitor_close_round_their_network});
}
