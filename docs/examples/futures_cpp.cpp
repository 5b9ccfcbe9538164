/*
 * Asks four simulated drives at once, and changes a value without blocking a thread.
 *
 * Prints: 4 drives, and the velocity went from 1500 to 3000
 */
#include <iostream>

#include <weft/weft.hpp>

int main()
try {
    weft::Loop loop;
    loop.start();
    weft::Strand strand(loop);
    weft::Dict dict("drive.eds");
    weft::Bus bus(loop, "virtual:line");
    std::vector<weft::Node> drives;
    std::vector<weft::SdoClient> clients;
    for (uint8_t id = 2; id <= 5; id++) {
        drives.emplace_back(bus.core(), id, dict).start();
        clients.emplace_back(bus.core(), id, dict);
    }

    std::vector<weft::Future<std::string>> reads;
    reads.reserve(clients.size());
    for (const weft::Sdo &client : clients)
        reads.push_back(client.read_async<std::string>("Axis name"));
    std::vector<std::string> names = weft::when_all(std::move(reads)).get();

    weft::Sdo sdo = clients[0].get();
    sdo.write("Profile velocity", 1500);
    auto twice = [sdo](weft::Future<uint32_t> velocity) {
        return sdo.write_async("Profile velocity", 2 * velocity.get());
    };
    weft::Future<void> done = sdo.read_async<uint32_t>("Profile velocity").then(strand, twice);
    done.get();

    std::cout << names.size() << " drives, and the velocity went from 1500 to "
              << sdo.read<uint32_t>("Profile velocity") << '\n';
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
