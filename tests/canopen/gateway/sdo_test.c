#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include <criterion/criterion.h>

#include "support/gateway_rig.h"
#include "support/peer.h"

TestSuite(sdo, .init = gateway_rig_open, .fini = gateway_rig_close);

static void expect(const char *request, const char *answer)
{
    gateway_rig_expect(gateway_rig.client, request, answer);
}

Test(sdo, every_type_is_written_as_its_bytes_and_read_back)
{
    static const char *const cases[][4] = {
        /* Type, as written, on the wire, as read. */
        {"b", "1", "01", "1"},
        {"i8", "-128", "80", "-128"},
        {"i16", "0xFFFE", "FE FF", "-2"},
        {"i24", "-2", "FE FF FF", "-2"},
        {"i64", "-9223372036854775808", "00 00 00 00 00 00 00 80", "-9223372036854775808"},
        {"u8", "0x010", "10", "16"},
        {"u40", "0x0102030405", "05 04 03 02 01", "4328719365"},
        {"u64", "18446744073709551615", "FF FF FF FF FF FF FF FF", "18446744073709551615"},
        {"x16", "171", "AB 00", "0x00AB"},
        {"r32", "1.5", "00 00 C0 3F", "1.5"},
        {"r32", "0x3FC00000", "00 00 C0 3F", "1.5"},
        {"r64", "-0.1", "9A 99 99 99 99 99 B9 BF", "-0.1"},
        {"t", "2 1000", "E8 03 00 00 02 00", "2 1000"},
        {"vs", "\"a \"\"#\\n\"", "61 20 22 23 5C 6E", "\"a \"\"#\\n\""},
        {"vs", "word", "77 6F 72 64", "\"word\""},
        {"os", "AA==", "00", "AA=="},
        {"us", "YQBiAA", "61 00 62 00", "YQBiAA=="},
        {"d", "+/8KDQA=", "FB FF 0A 0D 00", "+/8KDQA="},
        {"hex", "0a0B ff", "0A 0B FF", "0A 0B FF"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char request[128];
        snprintf(request, sizeof request, "2 write 0x2001 0 %s %s", cases[i][0], cases[i][1]);
        expect(request, "OK");
        expect("2 read 0x2001 0", cases[i][2]);
        snprintf(request, sizeof request, "2 read 0x2001 0 %s", cases[i][0]);
        expect(request, cases[i][3]);
    }
}

Test(sdo, a_value_that_does_not_fit_is_refused_before_anything_is_sent)
{
    static const char *const values[] = {
        "u8 256",  "u8 -1",   "i8 128",  "i8 0x100", "b 2",    "u16",
        "u16 1 2", "u16 1,5", "r32 x",   "t 1",      "vs \"a", "vs a b",
        "d A",     "d AA=A",  "d AAAA=", "hex 1",    "hex",    "x7 1"};
    for (size_t i = 0; i < sizeof values / sizeof *values; i++) {
        char request[128];
        snprintf(request, sizeof request, "2 w 0x2001 0 %s", values[i]);
        expect(request, "ERROR:101 #");
    }
    cr_assert_str_eq(gateway_rig_frames(0x602), "");
}

Test(sdo, failures_are_abort_codes_with_words)
{
    char answer[128];
    snprintf(answer, sizeof answer, "ERROR:0x06020000 #%s", weft_abort_text(WEFT_ABORT_NO_OBJECT));
    expect("2 r 0x5555 0 u8", answer);
    expect("2 w 0x1000 0 u32 1", "ERROR:0x06010002 #");
    expect("2 r 0x1018 1 u8", "ERROR:0x06070010 #the value is no u8");
    expect("set sdo_timeout 5", "OK");
    expect("99 r 0x1000 0 u32", "ERROR:0x05040000 #");
}

Test(sdo, a_devices_control_characters_cannot_break_a_line_or_forge_an_answer)
{
    expect("2 w 0x2001 0 hex 22 0D 0A 5B 38 5D 1B C2 9B FF", "OK");
    expect("2 r 0x2001 0 vs", "\"\"\"\\x0D\\x0A[8]\\x1B\\x9B\\xFF\"");
}

Test(sdo, a_long_value_goes_by_block_transfer_on_request)
{
    enum { LENGTH = 400000 };
    static char text[LENGTH + 1];
    static char answer[LENGTH];
    for (size_t i = 0; i < LENGTH; i++)
        text[i] = (char)('A' + i * i % 23);
    expect("set sdo_block 1", "OK");
    expect("2 w 0x2000 0 vs \"by block transfer\"", "OK");
    cr_assert_eq(strncmp(gateway_rig_frames(0x602), "C6002000", 8), 0);
    peer_send(gateway_rig.client, "[1] 2 2 w 0x2001 0 d ");
    peer_send(gateway_rig.client, text);
    peer_send(gateway_rig.client, "\n[2] 2 2 r 0x2001 0 d\n");
    cr_assert_str_eq(gateway_rig_line(gateway_rig.client), "[1] OK");
    cr_assert_str_eq(peer_read_until(gateway_rig.client, ' '), "[2] ");
    cr_assert_eq(recv(gateway_rig.client, answer, LENGTH, MSG_WAITALL), LENGTH);
    cr_assert_eq(memcmp(answer, text, LENGTH), 0);
    cr_assert_str_eq(gateway_rig_line(gateway_rig.client), "");
}
