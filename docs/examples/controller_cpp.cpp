/*
 * A cyclic controller in C++, with a driver that configures the drive at every boot.
 * The drives are simulated. `controller_cpp --move BUS` enables a real one and moves it.
 *
 * Prints: 50 cycles of Weft example drive
 */
#include <cstring>
#include <iostream>
#include <stdexcept>

#include <weft/weft.hpp>

using namespace std::chrono_literals;

enum { DRIVE = 2, CYCLES = 50, ENABLE_OPERATION = 0x0F };

static void control(const weft::View &view)
{
    auto position = view.input<int32_t>(DRIVE, "Position actual value");
    auto target = view.output<int32_t>(DRIVE, "Target position");
    auto controlword = view.output<uint16_t>(DRIVE, "Controlword");
    for (int cycles = 0; cycles < CYCLES;) {
        if (!view.wait(5s) || view.restarted(DRIVE) || view.stalled())
            throw std::runtime_error("the drive has dropped out");
        if (!view.alive(DRIVE) || !view.fresh(position))
            continue;
        view.set(target, view.get(position) + 10);
        view.set(controlword, ENABLE_OPERATION);
        view.commit();
        cycles++;
    }
    view.set(controlword, 0);
    view.commit();
}

int main(int argc, char **argv)
try {
    const char *bus = argc == 3 && std::strcmp(argv[1], "--move") == 0 ? argv[2] : nullptr;
    if (argc > 1 && !bus)
        throw std::runtime_error("usage: controller_cpp [--move BUS], which moves a real drive");
    weft::Loop loop;
    loop.start();
    weft_network_options options{};
    options.simulate = !bus;
    options.address = bus;
    weft::Network network(loop, "machine.yml", options);

    weft::Driver driver;
    driver.node_id = DRIVE;
    driver.mode = WEFT_ON_THREAD;
    driver.on_configure = [](weft::Sdo sdo) {
        sdo.write("Modes of operation", 1);
        sdo.write<uint32_t>(0x6081, 0, 2500);
    };
    network.add(driver);

    weft::View view(network.master());
    network.start();
    control(view);
    std::cout << CYCLES << " cycles of " << network.sdo(DRIVE).read<std::string>(0x1008, 0) << '\n';
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
