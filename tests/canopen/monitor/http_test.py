"""What `weft run --http` answers, and what it refuses."""

import contextlib
import json
import re
import signal
import socket
import time
from urllib.parse import urlencode


def status(controller, **query):
    answer = controller.get(f"/status.json?{urlencode(query)}")
    assert (answer.status, answer.getheader("Content-Type")) == (200, "application/json")
    return json.loads(answer.body)


def node_when(controller, node_id, holds):
    def look():
        node = status(controller, bus=controller.bus, node=node_id)
        return node if holds(node) else None

    return controller.until(look)


def values_of(node):
    return {value["object"]: value for pdo in node["pdos"] for value in pdo["values"]}


def test_the_status_has_every_bus_and_node_with_their_names_as_text(controller):
    whole = status(controller)
    [bus] = whole["buses"]
    assert (bus["name"], bus["grid"], bus["link"]) == (controller.bus, " ###", "up")
    assert (bus["bit_rate"], bus["sync_period_us"]) == (500000, 50000)
    assert [(node["id"], node["name"], node["boots"]) for node in bus["nodes"]] == [
        (2, controller.name, 1),
        (3, "watched", 1),
        (4, "hübsch", 1),
    ]
    assert abs(time.time() - whole["time"]) < 60
    assert {event["node"] for event in whole["events"] if event["event"] == "boot"} == {2, 3, 4}

    brief = status(controller, after=2)
    assert "nodes" not in brief["buses"][0] and brief["events"][0]["id"] == 3

    history = controller.until(lambda: status(controller, bus=controller.bus, after=1)["history"])
    point = history[0]
    assert point["id"] == 2 and point["sync_lateness"]["longest_us"] > 0
    assert 47 <= point["load"] * 500000 / point["frames_per_s"] <= 112  # Bits in a frame.


def test_a_node_has_its_identity_values_and_axes_although_nobody_has_opened_them(controller):
    controller.simulate("2 sim set 0x6064 0 i32 -1234")
    controller.simulate("4 sim set 0x6064 0 i32 250")
    drive = node_when(controller, 2, lambda node: node["axes"][0].get("position") == -1234)
    assert drive["axes"][0]["state"] == "Switch on disabled"
    identity = drive["identity"]
    assert identity["product"] == controller.product and drive["boot"]["status"] == "ok"
    assert identity["expected"]["product_code"] == identity["found"]["product_code"] == 0x402
    assert identity["found"]["serial_number"] == 0xC0FFEE
    assert "serial_number" not in identity["expected"]
    position = {"object": "6064:00", "name": controller.position, "text": "-1234", "value": -1234}
    assert values_of(drive)["6064:00"] == position
    lift = node_when(controller, 4, lambda node: node["axes"][0].get("position"))
    assert (lift["axes"][0]["name"], lift["axes"][0]["position"]) == ("lift", 2.5)
    assert "value" not in values_of(lift)["607A:00"]  # Nobody has set that output.


def test_a_wrong_device_shows_what_it_is_and_a_missing_serial_number_does_no_harm(
    weft, idle_controller, examples, tmp_path
):
    eds = (examples / "drive.eds").read_text()
    (tmp_path / "bare.eds").write_text(re.sub(r"(?s)\[1018sub4\].*?\n\n", "", eds))
    sim = weft.start("sim", "virtual:x", tmp_path / "bare.eds", "--nodes", "2-3", "--socketcand", 0)
    server = next(line for line in sim.stderr if "listens on" in line).split()[-1]
    nodes = {
        "any": {"node_id": 2, "dcf": "drive.eds"},
        "newer": {"node_id": 3, "dcf": "drive.eds", "revision_number": 0x20000},
    }
    controller = idle_controller
    bus = {"master": {"node_id": 1}, "nodes": nodes}
    controller.network.write_text(json.dumps({"buses": {controller.bus: bus}}))
    controller.start(0, buses=("--bus", f"socketcand://{server}/x"))
    booted = node_when(controller, 2, lambda node: node["boots"])
    assert booted["failed_boots"] == 0 and "serial_number" not in booted["identity"]["found"]
    wrong = node_when(controller, 3, lambda node: "revision_number" in node["identity"]["found"])
    assert wrong["identity"]["found"]["revision_number"] == 0x10000
    assert wrong["identity"]["expected"]["revision_number"] == 0x20000


def test_trouble_shows_until_it_is_over(controller):
    controller.simulate("2 sim emcy 0x4210 8")
    controller.simulate("3 sim power off")
    controller.simulate("4 sim fault 0x2310")
    controller.until(lambda: status(controller, after=0)["buses"][0]["grid"] == " EXF")
    [emcy] = node_when(controller, 4, lambda node: node["last_emergencies"])["last_emergencies"]
    assert (emcy["code"], emcy["meaning"]) == (0x2310, "continuous over-current")
    assert status(controller, bus=controller.bus, node=3)["axes"][0]["state"] is None
    events = status(controller, after=0)["events"]
    assert {("warning", "emcy", 2), ("error", "lost", 3)} <= {
        (event["level"], event["event"], event["node"]) for event in events
    }
    assert [event["id"] for event in events] == list(range(1, len(events) + 1))

    bus = 'bus="a\\"b\\\\c<i>"'
    controller.until(lambda: f'axis_fault{{{bus},node="4",channel="0"}} 1' in metrics(controller))
    assert {
        f"weft_nodes_operational{{{bus}}} 2",
        f'weft_node_operational{{{bus},node="3"}} 0',
        f'weft_node_emergencies_total{{{bus},node="2"}} 1',
        f'weft_node_info{{{bus},node="4",name="hübsch"}} 1',
    } <= set(metrics(controller).splitlines())
    assert float(metrics(controller).split(f"sync_lateness_seconds_sum{{{bus}}}")[1].split()[0]) > 0

    controller.simulate("2 sim clear 0x4210")
    for command in ("3 sim power on", "4 sim power off", "4 sim power on"):
        controller.simulate(command)
    controller.until(lambda: status(controller, after=0)["buses"][0]["grid"] == " ###")


def metrics(controller):
    return controller.get("/metrics").body


def test_a_recording_is_in_the_log(idle_controller, tmp_path):
    folder = tmp_path / "recordings"
    controller = idle_controller.start(0, "--record", folder, "--record-after", 0.01)
    controller.until(lambda: status(controller, after=0)["operational"])
    controller.process.send_signal(signal.SIGUSR1)
    [event] = controller.until(
        lambda: [one for one in status(controller, after=0)["events"] if one["event"] == "recorded"]
    )
    assert event["bus"] == "" and event["message"].startswith(str(folder))
    controller.stop()


def test_only_reading_by_its_own_name_is_answered(idle_controller):
    controller = idle_controller.start()
    assert controller.address.startswith("127.0.0.1:")
    for host in (controller.address, "LocalHost:9", "127.0.0.1", "[::1]:80"):
        assert controller.get("/", host).status == 200, host
    foreign = ("example.invalid", "localhost.example.invalid", "127.0.0.1.example.invalid")
    for host in (*foreign, "192.0.2.1", "localhost:80@example.invalid", "[::1", "", "a" * 300):
        for path in ("/", "/status.json", "/metrics"):
            assert controller.get(path, host).status == 403, host
    for request, refusal in (
        ("GET / HTTP/1.0", 403),
        ("POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000000000", 405),
        ("DELETE /metrics HTTP/1.1\r\nHost: localhost", 405),
        ("GET / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 5", 400),
        ("GET / HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked", 400),
        (f"GET /{'a' * 33000} HTTP/1.1\r\nHost: localhost", 414),
        (f"GET / HTTP/1.1\r\nHost: localhost\r\nCookie: {'a' * 33000}", 431),
    ):
        assert controller.send(request + "\r\n\r\n").status == refusal, request[:40]
    bus = urlencode({"bus": controller.bus})
    for query in ("bus=none", "node=2", f"{bus}&node=0", f"{bus}&node=9", f"{bus}&node=258"):
        assert controller.get(f"/status.json?{query}").status == 404, query
    assert controller.get("/status.json?after=-1").status == 400
    assert controller.get("/../page.h").status == 404

    head = controller.send("HEAD / HTTP/1.1\r\nHost: localhost\r\n\r\n")
    assert (head.status, head.body) == (200, "")
    assert head.getheader("Content-Security-Policy").startswith("default-src 'none'")
    controller.stop()


def test_a_client_too_many_is_turned_away_and_none_delays_the_end(idle_controller, tmp_path):
    path = tmp_path / "http"
    controller = idle_controller.start(f"unix:{path}")
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(controller.connect()) for _ in range(65)]
        assert clients[-1].recv(100).startswith(b"HTTP/1.1 503")
        clients[0].sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")
        with clients[0].makefile("rb") as answer:
            assert answer.read().startswith(b"HTTP/1.1 200")
        assert controller.get("/metrics").status == 200
        controller.stop()
    assert not path.exists()


def test_an_address_that_cannot_be_had_is_reported(weft, examples):
    run = ("run", examples / "machine.yml", "--simulate", "--http")
    assert "is not an address" in weft(*run, "http://", status=2).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "another program listens" in weft(*run, taken.getsockname()[1], status=1).stderr
