/* What a frame means, by the configuration's PDOs or else by the predefined connection set. */
#include "canopen/trace/decoder.h"

#include <string.h>

#include <weft/alloc.h>

#include "canopen/wire/lss_frame.h"
#include "canopen/wire/node_frames.h"

int weft_decoder_open(const struct weft_bus_config *config, struct weft_decoder **decoder,
                      struct weft_error *error)
{
    *decoder = weft_alloc(sizeof **decoder);
    if (!*decoder)
        return WEFT_NO_MEMORY(error);
    int result = config ? weft__decoder_learn(*decoder, config, error) : 0;
    if (result) {
        weft_decoder_close(*decoder);
        *decoder = NULL;
    }
    return result;
}

void weft_decoder_close(struct weft_decoder *decoder)
{
    if (!decoder)
        return;
    for (size_t id = 0; id <= WEFT_MAX_NODE_ID; id++)
        weft_free(decoder->transfers[id].data);
    weft__decoder_forget(decoder);
    weft_free(decoder->name);
    weft_free(decoder);
}

/* Names the service, whose members account for the first `used` bytes of the frame. */
static void classify(struct weft_record *record, enum weft_record_kind service, size_t used)
{
    record->service = service;
    record->rest += used;
    record->rest_size -= used;
}

static void decode_broadcast(const struct weft_frame *frame, struct weft_record *record)
{
    const uint8_t *data = frame->data;
    if (frame->id == WEFT_COB_NMT && frame->len == NMT_BYTES &&
        data[NMT_NODE_AT] <= WEFT_MAX_NODE_ID &&
        (record->meaning = weft_nmt_command_name(data[NMT_COMMAND_AT]))) {
        classify(record, WEFT_RECORD_NMT, NMT_BYTES);
        record->command = data[NMT_COMMAND_AT];
        record->node_id = data[NMT_NODE_AT];
    } else if (frame->id == WEFT_COB_SYNC && frame->len <= 1) {
        classify(record, WEFT_RECORD_SYNC, frame->len);
        record->counter = frame->len ? data[0] : -1;
    } else if (frame->id == WEFT_COB_TIME && frame->len >= TIME_BYTES) {
        classify(record, WEFT_RECORD_TIME, frame->len);
        record->unix_ns = weft__time_decode(frame);
    } else if ((frame->id == WEFT_COB_LSS_REQUEST || frame->id == WEFT_COB_LSS_RESPONSE) &&
               frame->len == 8 && (record->meaning = weft__lss_command_name(data[0]))) {
        uint64_t argument = weft__lss_argument(frame);
        classify(record, WEFT_RECORD_LSS, argument > UINT32_MAX ? 1 + sizeof(uint32_t) : 8);
        record->lss = (struct weft_lss_record){frame->id == WEFT_COB_LSS_RESPONSE, data[0],
                                               (uint32_t)argument};
    }
}

/* Returns false if the frame is none of those that have a node-ID in their identifier. */
static bool decode_node(struct weft_decoder *decoder, const struct weft_frame *frame,
                        struct weft_record *record)
{
    bool remote = frame->id & WEFT_ID_REMOTE;
    uint8_t node_id = frame->id & WEFT_MAX_NODE_ID;
    uint32_t base = node_id ? (frame->id & ~WEFT_ID_REMOTE) - node_id : 0;
    size_t size = record->rest_size;
    if (base >= WEFT_COB_TPDO && base < WEFT_COB_SDO_RESPONSE) {
        base -= WEFT_COB_TPDO;
        classify(record, base % WEFT_COB_PDO_STEP ? WEFT_RECORD_RPDO : WEFT_RECORD_TPDO, 0);
        record->pdo = (struct weft_pdo_record){.number = (uint16_t)(base / WEFT_COB_PDO_STEP + 1)};
    } else if ((base == WEFT_COB_SDO_REQUEST || base == WEFT_COB_SDO_RESPONSE) && size) {
        classify(record, WEFT_RECORD_SDO, 0);
        record->sdo = (struct weft_sdo_record){.from_client = base == WEFT_COB_SDO_REQUEST};
    } else if (base == WEFT_COB_HEARTBEAT && remote) {
        classify(record, WEFT_RECORD_GUARD, 0);
    } else if (base == WEFT_COB_HEARTBEAT && size == HEARTBEAT_BYTES) {
        classify(record, WEFT_RECORD_HEARTBEAT, size);
        record->heartbeat.state = frame->data[0] & HEARTBEAT_STATE_MASK;
        record->heartbeat.toggle = frame->data[0] & HEARTBEAT_TOGGLE;
        record->meaning = weft_nmt_state_name(record->heartbeat.state);
        if (frame->data[0] == WEFT_BOOT_UP)
            weft__decoder_restart(decoder, node_id);
    } else if (base == WEFT_COB_EMCY && size >= EMCY_DATA_AT) {
        classify(record, WEFT_RECORD_EMCY, EMCY_DATA_AT);
        record->emcy = weft__emcy_decode(frame);
        record->meaning = weft_emcy_name(record->emcy.code);
    } else {
        return false;
    }
    record->node_id = node_id;
    return true;
}

int weft_decode(struct weft_decoder *decoder, const struct weft_frame *frame,
                struct weft_record *record)
{
    /* In halves: for the whole, compilers choose an instruction that is slow to start. */
    memset(record, 0, sizeof *record / 2);
    memset((char *)record + sizeof *record / 2, 0, sizeof *record / 2);
    record->rest = frame->data;
    record->rest_size = frame->id & WEFT_ID_REMOTE ? 0 : frame->len;
    decoder->result = 0;
    if (frame->id & WEFT_ID_ERROR) {
        record->service = WEFT_RECORD_ERROR;
        record->meaning = weft__error_frame_class(frame->id);
    } else if (!weft__decode_pdo(decoder, frame, record) && !decode_node(decoder, frame, record)) {
        decode_broadcast(frame, record);
    }
    if (record->service == WEFT_RECORD_SDO) {
        weft__decode_sdo(decoder, frame, record);
        weft__decoder_follow(decoder, record);
    }
    return decoder->result;
}
