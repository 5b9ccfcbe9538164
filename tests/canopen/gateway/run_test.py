"""The gateway of `weft run`, as the manual shows it."""

import json
import signal
import socket


def test_it_serves_a_socket_file_until_the_network_stops(weft, examples, tmp_path):
    address = "unix:gateway"
    options = ["--simulate", "--gateway", address, "--json"]
    run = weft.start("run", examples / "machine.yml", *options, cwd=tmp_path)
    next(event for event in map(json.loads, run.stdout) if event["event"] == "ready")
    with socket.socket(socket.AF_UNIX) as client, client.makefile("r", newline="") as lines:
        client.settimeout(60)
        client.connect(str(tmp_path / "gateway"))
        client.sendall(b'[1] 1 2 read 0x1018 1 x32\n[2] 2 write 0x2000 0 vs "left axis"\n')
        answers = (line for line in lines if line.startswith("["))
        assert [next(answers), next(answers)] == ["[1] 0x57454654\r\n", "[2] OK\r\n"]

        second = weft("run", examples / "machine.yml", *options, cwd=tmp_path, status=None)
        assert second.returncode != 0
        assert "another program listens there" in second.stderr

        run.send_signal(signal.SIGTERM)
        assert list(answers) == []
    assert run.wait(60) == 0
    assert list(tmp_path.iterdir()) == []
