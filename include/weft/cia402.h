/* The numbers of CiA 402: objects, states, commands and modes of a drive. Any thread. */
#ifndef WEFT_CIA402_H
#define WEFT_CIA402_H

#include <stdint.h>

#include <weft/api.h>

WEFT_BEGIN_DECLS

enum {
    WEFT_402_MAX_AXES = 8,
    WEFT_402_AXIS_STEP = 0x800, /* From an object of one axis to that of the next. */
};

/* The objects of the first axis. */
enum {
    WEFT_402_CONNECTION_OPTION = 0x6007,
    WEFT_402_ERROR_CODE = 0x603F,
    WEFT_402_CONTROLWORD = 0x6040,
    WEFT_402_STATUSWORD = 0x6041,
    WEFT_402_VL_TARGET = 0x6042,
    WEFT_402_VL_DEMAND = 0x6043,
    WEFT_402_VL_ACTUAL = 0x6044,
    WEFT_402_VL_LIMITS = 0x6046,       /* 01: lowest, 02: highest amount. */
    WEFT_402_VL_ACCELERATION = 0x6048, /* 01: a change of speed, 02: in so many seconds. */
    WEFT_402_VL_DECELERATION = 0x6049,
    WEFT_402_VL_QUICK_STOP = 0x604A,
    WEFT_402_QUICK_STOP_OPTION = 0x605A,
    WEFT_402_SHUTDOWN_OPTION = 0x605B,
    WEFT_402_DISABLE_OPTION = 0x605C,
    WEFT_402_HALT_OPTION = 0x605D,
    WEFT_402_FAULT_OPTION = 0x605E,
    WEFT_402_MODE = 0x6060,
    WEFT_402_MODE_DISPLAY = 0x6061,
    WEFT_402_POSITION_DEMAND = 0x6062,
    WEFT_402_POSITION_COUNTS = 0x6063,
    WEFT_402_POSITION = 0x6064,
    WEFT_402_FOLLOWING_WINDOW = 0x6065,
    WEFT_402_FOLLOWING_TIME = 0x6066,
    WEFT_402_POSITION_WINDOW = 0x6067,
    WEFT_402_POSITION_WINDOW_TIME = 0x6068,
    WEFT_402_VELOCITY_DEMAND = 0x606B,
    WEFT_402_VELOCITY = 0x606C,
    WEFT_402_VELOCITY_WINDOW = 0x606D,
    WEFT_402_VELOCITY_WINDOW_TIME = 0x606E,
    WEFT_402_VELOCITY_THRESHOLD = 0x606F,
    WEFT_402_TARGET_TORQUE = 0x6071,
    WEFT_402_MAX_TORQUE = 0x6072,
    WEFT_402_TORQUE_DEMAND = 0x6074,
    WEFT_402_TORQUE = 0x6077,
    WEFT_402_TARGET_POSITION = 0x607A,
    WEFT_402_POSITION_RANGE = 0x607B, /* 01: lowest, 02: highest position, where it wraps. */
    WEFT_402_HOME_OFFSET = 0x607C,
    WEFT_402_POSITION_LIMITS = 0x607D, /* 01: lowest, 02: highest target. */
    WEFT_402_MAX_PROFILE_VELOCITY = 0x607F,
    WEFT_402_PROFILE_VELOCITY = 0x6081,
    WEFT_402_PROFILE_ACCELERATION = 0x6083,
    WEFT_402_PROFILE_DECELERATION = 0x6084,
    WEFT_402_QUICK_STOP_DECELERATION = 0x6085,
    WEFT_402_TORQUE_SLOPE = 0x6087,
    WEFT_402_HOMING_METHOD = 0x6098,
    WEFT_402_HOMING_SPEEDS = 0x6099, /* 01: to the switch, 02: to the zero. */
    WEFT_402_HOMING_ACCELERATION = 0x609A,
    WEFT_402_VELOCITY_UNIT = 0x60A9,
    WEFT_402_POSITION_OFFSET = 0x60B0,
    WEFT_402_VELOCITY_OFFSET = 0x60B1,
    WEFT_402_TORQUE_OFFSET = 0x60B2,
    WEFT_402_IP_DATA = 0x60C1,
    WEFT_402_PERIOD = 0x60C2, /* 01 times ten to the power of 02, in seconds. */
    WEFT_402_IP_BUFFER = 0x60C4,
    WEFT_402_POSITIONING_OPTION = 0x60F2,
    WEFT_402_FOLLOWING_ERROR = 0x60F4,
    WEFT_402_DIGITAL_INPUTS = 0x60FD,
    WEFT_402_TARGET_VELOCITY = 0x60FF,
    WEFT_402_SUPPORTED_MODES = 0x6502,
};

/* Values of 6060. Negative ones are the vendor's. */
enum weft_402_mode {
    WEFT_MODE_VENDOR = -1, /* So is every other negative one. */
    WEFT_MODE_NONE = 0,
    WEFT_MODE_PP = 1,
    WEFT_MODE_VL = 2,
    WEFT_MODE_PV = 3,
    WEFT_MODE_TQ = 4,
    WEFT_MODE_HM = 6,
    WEFT_MODE_IP = 7,
    WEFT_MODE_CSP = 8,
    WEFT_MODE_CSV = 9,
    WEFT_MODE_CST = 10,
};

/* A mode's bit in 6502, or 0 if it has none. */
static inline uint32_t weft_402_mode_bit(int mode)
{
    return mode >= 1 && mode <= 16 ? 1U << (mode - 1) : 0;
}

/* The commands of the controlword, and its other bits. */
enum {
    WEFT_CONTROL_DISABLE_VOLTAGE = 0x00,
    WEFT_CONTROL_QUICK_STOP = 0x02,
    WEFT_CONTROL_SHUTDOWN = 0x06,
    WEFT_CONTROL_SWITCH_ON = 0x07, /* Also "disable operation". */
    WEFT_CONTROL_ENABLE = 0x0F,
    WEFT_CONTROL_START = 1 << 4, /* pp: new set-point; hm: home; ip: interpolate. */
    WEFT_CONTROL_AT_ONCE = 1 << 5,
    WEFT_CONTROL_RELATIVE = 1 << 6,
    WEFT_CONTROL_VL_RUN = 7 << 4, /* Enable the ramp, unlock it, use the target. */
    WEFT_CONTROL_FAULT_RESET = 1 << 7,
    WEFT_CONTROL_HALT = 1 << 8,
    WEFT_CONTROL_BLEND = 1 << 9,
};

/* The bits of the statusword that are not part of the state. */
enum {
    WEFT_STATUS_VOLTAGE = 1 << 4,
    WEFT_STATUS_WARNING = 1 << 7,
    WEFT_STATUS_REMOTE = 1 << 9,
    WEFT_STATUS_REACHED = 1 << 10,
    WEFT_STATUS_LIMIT = 1 << 11,
    /* pp: set-point taken; pv: standstill; hm: home found; ip and cyclic modes: following. */
    WEFT_STATUS_ACKNOWLEDGE = 1 << 12,
    WEFT_STATUS_ERROR = 1 << 13, /* Following error; hm: homing error. */
};

/* Each state but the last has the value of its bits in the statusword. */
enum weft_402_state {
    WEFT_402_NOT_READY = 0x00,
    WEFT_402_DISABLED = 0x40,
    WEFT_402_READY = 0x21,
    WEFT_402_SWITCHED_ON = 0x23,
    WEFT_402_ENABLED = 0x27,
    WEFT_402_QUICK_STOP = 0x07,
    WEFT_402_FAULT_REACTION = 0x0F,
    WEFT_402_FAULT = 0x08,
    WEFT_402_UNKNOWN = 0xFF,
};

static inline enum weft_402_state weft_402_state_of(uint16_t statusword)
{
    unsigned bits = statusword & 0x6FU;
    if (bits == WEFT_402_ENABLED || bits == WEFT_402_SWITCHED_ON || bits == WEFT_402_READY ||
        bits == WEFT_402_QUICK_STOP)
        return (enum weft_402_state)bits;
    bits &= 0x4FU; /* Bit 5, quick stop, may have either value in the other states. */
    if (bits == WEFT_402_NOT_READY || bits == WEFT_402_DISABLED ||
        bits == WEFT_402_FAULT_REACTION || bits == WEFT_402_FAULT)
        return (enum weft_402_state)bits;
    return WEFT_402_UNKNOWN;
}

WEFT_END_DECLS

#endif
