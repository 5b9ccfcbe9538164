"""Small traces in each format, and the means to make the binary ones."""

import itertools
import struct
import zlib

# Each of these holds the same frames, as far as its format can.
ASC = """\
date Tue Nov 14 10:13:20.000 pm 2023
base hex  timestamps absolute
internal events logged
// version 12.0.0
Begin Triggerblock Tue Nov 14 10:13:20.000 pm 2023
   0.000000 Start of measurement
   0.100000 1  Statistic: D 0 R 0 XD 0 XR 0 E 0 O 0 B 0.00%
   0.400000 1  182             TxRq d 2 37 02
   0.500000 1  182             Tx   d 2 37 02  Length = 1 BitCount = 68 ID = 386
   0.600000 CAN 1 Status:chip status error active
   1.000000 2  705             Rx   r 1
   1.250000 1  123x            Rx   d 1 AB
   1.500000 1  ErrorFrame ECC: 10100010
   2.000000 CANFD 1 Rx 300 Name 1 0 9 12 00 01 02 03 04 05 06 07 08 09 0a 0b 1 1 3000 0
End TriggerBlock
"""

TRC = """\
;$FILEVERSION=2.1
;$STARTTIME=45244.92592592592593
;$COLUMNS=N,O,T,B,I,d,R,L,D
;   A comment
      1       500.000 DT 1      0182 Tx -  2    37 02
      2       600.000 ST 1         - Rx -  4    00 00 00 08
      3       700.000 EV -  Some words
      4      1000.000 RR 2      0705 Rx -  1
      5      1250.000 DT 1  00000123 Rx -  1    AB
      6      1500.000 ER 1         - Rx -  5    04 00 02 00 00
      7      2000.000 FB 1      0300 Rx -  9    00 01 02 03 04 05 06 07 08 09 0A 0B
"""

CANDUMP = """\
(1700000000.500000) can0 182#3702
(1700000001.000000) can1 705#R1
(1700000001.250000) can0 00000123#AB
(1700000001.500000) can0 20000080#
(1700000002.000000) can0 300##1000102030405060708090A0B
"""

CSV = """\
timestamp,arbitration_id,extended,remote,error,dlc,data
5e-01,0x182,0,0,0,2,NwI=
1,0x705,0,1,0,1,
1.2499999,0x123,1,0,0,1,qw==
1.5,0x0,1,0,1,0,
2.0,0x300,0,0,0,12,AAECAwQFBgcICQoL
"""

IXXAT = """\
ASCII Trace IXXAT MiniMon V3
Date: 14.11.2023
"Time";"Identifier (hex)";"Format";"Flags";"Data (hex)"
"00:00:00.50";"182";"Std";"";"37 02 "
"00:00:01.00";"705";"Std";"Rtr ";"Remote request  DLC = 1 "
"00:00:01.25";"123";"Ext";"";"AB "
"00:00:01.50";"Error";"";"";""
"00:00:02.00";"300";"Std";"";"00 01 02 03 04 05 06 07 08 09 0A 0B "
"""


def blf_object(kind, time_ms, body, version=1):
    """Version 2 of the header is longer, and is given its time in units of 10 us here."""
    if version == 1:
        stamp = struct.pack("<I4xq", 2, time_ms * 10**6)
    else:
        stamp = struct.pack("<I4xQ8x", 1, time_ms * 100)
    size = 16 + len(stamp) + len(body)
    header = struct.pack("<4sHHII", b"LOBJ", 16 + len(stamp), version, size, kind)
    return header + stamp + body + bytes(size % 4)


BLF_OBJECTS = b"".join(
    [
        blf_object(86, 400, struct.pack("<HBBI8s8x", 1, 2, 2, 0x182, b"\x37\x02")),  # A request.
        blf_object(1, 500, struct.pack("<HBBI8s", 1, 1, 2, 0x182, b"\x37\x02")),
        blf_object(65, 600, b"LOBJ, in a text of odd length " * 9 + b"!") + bytes(24),
        blf_object(86, 1000, struct.pack("<HBBI16x", 2, 0x80, 1, 0x705), version=2),
        blf_object(100, 1250, struct.pack("<HBBI5xBB5x64s", 1, 0, 1, 0x80000123, 0, 1, b"\xab")),
        blf_object(73, 1500, struct.pack("<H30x", 1)),
        blf_object(
            101, 2000, struct.pack("<BBBxI4xI24x12s", 1, 9, 12, 0x300, 0x3000, bytes(range(12)))
        ),
    ]
)


def blf_container(contents, compress=True, stated_size=None):
    packed = zlib.compress(contents) if compress else contents
    size = 32 + len(packed)
    header = b"LOBJ", 16, 1, size, 10, 2 * compress, stated_size or len(contents)
    return struct.pack("<4sHHIIH6xI4x", *header) + packed + bytes(size % 4)


def blf(body):
    start = 2023, 11, 2, 14, 22, 13, 20, 0
    return struct.pack("<4sI8xQ16x8H88x", b"LOGG", 144, 144 + len(body), *start) + body


def blf_in_pieces(size, compress=True):
    pieces = (BLF_OBJECTS[at : at + size] for at in range(0, len(BLF_OBJECTS), size))
    return blf(b"".join(blf_container(piece, compress) for piece in pieces))


SOCKETCAN, COOKED, COOKED_2 = 227, 113, 276
PACKETS = [  # Milliseconds, interface, identifier, length, flags, data.
    (500, 0, 0x182, 2, 0, b"\x37\x02"),
    (1000, 1, 0x40000705, 1, 0, b""),
    (1250, 0, 0x80000123, 1, 0, b"\xab"),
    (1500, 0, 0x20000080, 0, 0, b""),
    (2000, 0, 0x300, 12, 1, bytes(range(12))),
]


INCOMING, OUTGOING = 1, 4


def packets(link, order, ways=None):
    """`ways` has a direction and an interface for each time that each frame is to be seen."""
    for packet, (way, place) in itertools.product(PACKETS, ways or [(INCOMING, None)]):
        time_ms, interface, identifier, length, flags, data = packet
        interface = interface if place is None else place
        protocol, room = (0x0D, 64) if length > 8 else (0x0C, 8)
        header = {
            SOCKETCAN: b"",
            COOKED: struct.pack(">HH10xH", way, 280, protocol),
            COOKED_2: struct.pack(">H2xIHB9x", protocol, 3 + interface, 280, way),
        }[link]
        layout = f"{order if header else '>'}IBB2x{room}s"
        frame = struct.pack(layout, identifier, length, flags, data)
        yield 1_700_000_000_000 + time_ms, interface, header + frame
        if header:  # A capture of all interfaces has IP too.
            yield 0, 0, header.replace(bytes([protocol]), b"\x08") + b"not CAN!"


def pcap(link=SOCKETCAN, order="<", nanoseconds=False, ways=None):
    magic, per_ms = (0xA1B23C4D, 10**6) if nanoseconds else (0xA1B2C3D4, 1000)
    return struct.pack(f"{order}IHH8xII", magic, 2, 4, 65535, link) + b"".join(
        struct.pack(f"{order}4I", ms // 1000, ms % 1000 * per_ms, len(data), len(data)) + data
        for ms, _, data in packets(link, order, ways)
    )


def pcapng(link=SOCKETCAN, order="<", names=(b"can0", b"can1"), ways=None):
    def block(kind, layout, *values):
        body = struct.pack(order + layout, *values)
        size = struct.pack(f"{order}I", 12 + len(body))
        return struct.pack(f"{order}I", kind) + size + body + size

    blocks = [block(0x0A0D0D0A, "IHHq", 0x1A2B3C4D, 1, 0, -1)]
    blocks += [block(1, f"H2xIHH{len(name)}s4x", link, 65535, 2, len(name), name) for name in names]
    blocks.append(block(0xBAD, "2000x"))
    for ms, interface, data in packets(link, order, ways):
        stamp = divmod(ms * 1000, 1 << 32)
        blocks.append(block(6, f"5I{len(data)}s", interface, *stamp, len(data), len(data), data))
    return b"".join(blocks)
