"""`weft run --simulate --http` on a small machine whose every name is meant to do harm."""

import http.client
import json
import re
import socket
import time

import pytest

PATIENCE_S = 60


class Controller:
    """Node 2 and 3 are drives that the file does not call axes. Node 4 is an axis."""

    bus = 'a"b\\c<i>'
    name = '<img src=x onerror=alert(1)>"\\'
    product = "<script>alert(2)</script>"
    position = "<b>Position</b>"

    def __init__(self, weft, folder, examples):
        self.weft = weft
        eds = (examples / "drive.eds").read_text()
        eds = eds.replace("ProductName=Weft example drive", f"ProductName={self.product}")
        eds = re.sub(r"(?s)(=Serial number.*?DefaultValue=)\w+", r"\g<1>0xC0FFEE", eds, count=1)
        (folder / "drive.eds").write_text(eds.replace("Position actual value", self.position))
        mapping = [{"index": 0x6041}, {"index": 0x6064}]
        tpdo = {1: {"cob_id": "auto", "transmission": 1, "mapping": mapping}}
        drive = {"dcf": "drive.eds", "heartbeat_producer": 0, "heartbeat_consumer": False}
        axis = {"name": "lift", "mode": "csp", "counts_per_unit": 100}
        nodes = {
            self.name: {**drive, "node_id": 2, "tpdo": tpdo},
            "watched": {**drive, "node_id": 3, "tpdo": tpdo, "heartbeat_producer": 500},
            "hübsch": {**drive, "node_id": 4, "axis": axis},
        }
        master = {"node_id": 1, "sync_period": 50000, "baudrate": 500}
        self.network = folder / "network.yml"
        self.network.write_text(
            json.dumps({"buses": {self.bus: {"master": master, "nodes": nodes}}})
        )

    def start(self, address=0, *more, buses=("--simulate",)):
        args = (*buses, "--threads", 1, "--gateway", 0, "--http", address, *more)
        self.process = self.weft.start("run", self.network, *args)
        addresses = {}
        while len(addresses) < 2:
            line = self.process.stderr.readline()
            assert line, "the command has ended"
            addresses.update(re.findall(r"(\w+) listens on (\S+)", line))
        self.address = addresses["http"]
        self.gateway_port = int(addresses["gateway"].rpartition(":")[2])
        return self

    def stop(self):
        self.process.terminate()
        _, errors = self.process.communicate(timeout=PATIENCE_S)
        assert self.process.returncode == 0, errors

    def simulate(self, command):
        """Gives a command of the gateway, such as "3 sim power off"."""
        with socket.create_connection(("127.0.0.1", self.gateway_port), PATIENCE_S) as gateway:
            gateway.sendall(f"[1] {command}\n".encode())
            with gateway.makefile() as lines:
                assert next(line for line in lines if line.startswith("[1]")).strip() == "[1] OK"

    def connect(self):
        if self.address.startswith("unix:"):
            client = socket.socket(socket.AF_UNIX)
            client.settimeout(PATIENCE_S)
            client.connect(self.address.removeprefix("unix:"))
            return client
        host, _, port = self.address.rpartition(":")
        return socket.create_connection((host, int(port)), PATIENCE_S)

    def send(self, request):
        """Returns the answer to a request's text, with its `body`."""
        with self.connect() as client:
            client.sendall(request.encode())
            answer = http.client.HTTPResponse(client, method=request.split()[0])
            answer.begin()
            answer.body = answer.read().decode()
            return answer

    def get(self, path, host="localhost"):
        return self.send(f"GET {path} HTTP/1.1\r\nHost: {host}\r\n\r\n")

    @staticmethod
    def until(look):
        """Returns the first thing that `look` finds."""
        deadline = time.monotonic() + PATIENCE_S
        while not (found := look()):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return found


@pytest.fixture
def idle_controller(weft, tmp_path, examples):
    return Controller(weft, tmp_path, examples)


@pytest.fixture
def controller(idle_controller):
    """It runs, and its nodes are operational. It must end in order."""
    started = idle_controller.start()
    started.until(lambda: json.loads(started.get("/status.json").body)["operational"] == 3)
    yield started
    started.stop()
