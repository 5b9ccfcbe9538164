"""The commissioning commands on vcan. Run it inside tests/vcan/run."""

import subprocess

PATIENT = ["--timeout", 60000]


def ip_link(command):
    subprocess.run(["ip", "link", *command.split()], check=True)


def test_a_device_is_commissioned_and_watched(weft, examples):
    ip_link("add tools0 type vcan")
    assert "ip link set tools0 up" in weft("nmt", "tools0", 5, "start", status=1).stderr
    ip_link("set tools0 up")
    sim = weft.start("sim", "tools0", examples / "drive.eds", "--nodes", 255)
    assert "simulating" in sim.stderr.readline()
    dump = weft.start("dump", "tools0")
    assert "listening" in dump.stderr.readline()

    weft("lss", "tools0", "set", "--address", "0x57454654:0x402:0x10000:1", "--node-id", 5)
    weft("nmt", "tools0", 5, "start")
    weft("sdo", "write", "tools0", 5, 1017, 100, "--type", "u16", *PATIENT)
    assert weft("sdo", "read", "tools0", 5, 1017, *PATIENT).stdout == "100\n"
    [node] = weft.json("scan", "tools0", "--timeout", 3000)
    assert (node["node"], node["state"], node["name"]) == (5, "operational", "Weft example drive")
    for words in ["set-node-id", "boot-up", "nmt start", "write done 1017:00 size=2 value=100"]:
        assert any(words in line for line in dump.stdout)
