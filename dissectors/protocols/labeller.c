/* The one file that knows nDPI, whose API changes between releases; this is written for 4.2 to 5.x.
 *
 * nDPI wants IP packets, so it is given two that are made up around the reassembled bytes. It never
 * sees more than those, and only a few of its dissectors are on: that keeps hostile traffic away
 * from most of its code, and random bytes from getting a name. */
#include "egret/labeller.h"

#include <ndpi_api.h>
#include <pthread.h>
#include <stdio.h>

#include "base/buffer.h"

#define NDPI_SINCE(major, minor) (NDPI_MAJOR * 100 + NDPI_MINOR >= (major)*100 + (minor))

/* From 6.0 on, a program must declare under which licence it uses nDPI. */
#if !NDPI_SINCE(4, 2) || NDPI_SINCE(6, 0)
#error "egret needs nDPI 4.2 to 5.x"
#endif

#if NDPI_SINCE(4, 6)
#define NO_INPUT_INFO , NULL
#else
#define NO_INPUT_INFO
#endif

#if NDPI_SINCE(4, 10)
#define NO_PREFERENCES NULL
#define REDIS_ID NDPI_PROTOCOL_RESP
#else
#define NO_PREFERENCES ndpi_no_prefs
#define REDIS_ID NDPI_PROTOCOL_REDIS
#endif

#if NDPI_SINCE(4, 12)
#define IDS_OF(result) (result).proto
#else
#define IDS_OF(result) (result)
#endif

enum { HEADERS_SIZE = 40, CLIENT_PORT = 49152, PADDING = 64 };

struct labeller {
    struct ndpi_detection_module_struct *module;
};

static const uint16_t wanted[] = {
    REDIS_ID,
    NDPI_PROTOCOL_SSH,
    NDPI_PROTOCOL_POSTGRES,
    NDPI_PROTOCOL_MYSQL,
    NDPI_PROTOCOL_MONGODB,
    NDPI_PROTOCOL_MEMCACHED,
    NDPI_PROTOCOL_MSSQL_TDS,
    NDPI_PROTOCOL_CASSANDRA,
    NDPI_PROTOCOL_AMQP,
    NDPI_PROTOCOL_MQTT,
    NDPI_PROTOCOL_LDAP,
    NDPI_PROTOCOL_SMBV23,
    NDPI_PROTOCOL_RDP,
    NDPI_PROTOCOL_VNC,
    NDPI_PROTOCOL_MAIL_SMTP,
    NDPI_PROTOCOL_FTP_CONTROL,
};

struct labeller *labeller_new(void) {
    return allocate(sizeof(struct labeller));
}

/* nDPI's set-up and tear-down touch globals of its own, so two threads must not be in them at once.
 */
static pthread_mutex_t module_lock = PTHREAD_MUTEX_INITIALIZER;

void labeller_free(struct labeller *labeller) {
    if (labeller->module) {
        pthread_mutex_lock(&module_lock);
        ndpi_exit_detection_module(labeller->module);
        pthread_mutex_unlock(&module_lock);
    }
    free(labeller);
}

static void enable_only_wanted(struct ndpi_detection_module_struct *module) {
#if NDPI_SINCE(5, 0)
    ndpi_set_config(module, "all", "enable", "0");
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        char id[8];
        snprintf(id, sizeof id, "%u", wanted[i]);
        ndpi_set_config(module, id, "enable", "1");
    }
#else
    NDPI_PROTOCOL_BITMASK mask;
    NDPI_BITMASK_RESET(mask);
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        mask.fds_bits[wanted[i] / NDPI_BITS] |= 1U << wanted[i] % NDPI_BITS;
    }
    ndpi_set_protocol_detection_bitmask2(module, &mask);
#endif
}

static struct ndpi_detection_module_struct *module_of(struct labeller *labeller) {
    if (!labeller->module) {
        pthread_mutex_lock(&module_lock);
        labeller->module = require_memory(ndpi_init_detection_module(NO_PREFERENCES));
        enable_only_wanted(labeller->module);
        ndpi_finalize_initialization(labeller->module);
        pthread_mutex_unlock(&module_lock);
    }
    return labeller->module;
}

static void put_be16(uint8_t *out, size_t value) {
    out[0] = (uint8_t)(value >> 8);
    out[1] = (uint8_t)value;
}

static ndpi_protocol show(struct labeller *labeller, struct ndpi_flow_struct *flow,
                          struct slice payload, bool from_client, uint16_t server_port) {
    _Alignas(8) uint8_t packet[HEADERS_SIZE + LABEL_SAMPLE_SIZE + PADDING] = {
        0x45, [8] = 64, 6, [12] = 192, 0, 2, 0, 192, 0, 2, 0, [27] = 1, [31] = 1, 0x50, 0x18};
    payload = slice_first(payload, LABEL_SAMPLE_SIZE);
    put_be16(packet + 2, HEADERS_SIZE + payload.len);
    packet[from_client ? 19 : 15] = 1;
    put_be16(packet + (from_client ? 20 : 22), CLIENT_PORT);
    put_be16(packet + (from_client ? 22 : 20), server_port);
    memcpy(packet + HEADERS_SIZE, payload.data, payload.len);
    return ndpi_detection_process_packet(module_of(labeller), flow, packet,
                                         (uint16_t)(HEADERS_SIZE + payload.len), 1 NO_INPUT_INFO);
}

static const char *ask_ndpi(struct labeller *labeller, struct slice from_client,
                            struct slice from_server, uint16_t server_port) {
    struct ndpi_flow_struct *flow = allocate(sizeof *flow);
    ndpi_protocol result = show(labeller, flow, from_client, true, server_port);
    if (IDS_OF(result).app_protocol == NDPI_PROTOCOL_UNKNOWN && from_server.len) {
        result = show(labeller, flow, from_server, false, server_port);
    }
    bool is_sure = flow->confidence == NDPI_CONFIDENCE_DPI &&
                   IDS_OF(result).app_protocol != NDPI_PROTOCOL_UNKNOWN;
    ndpi_free_flow(flow);
    uint16_t id = IDS_OF(result).master_protocol ? IDS_OF(result).master_protocol
                                                 : IDS_OF(result).app_protocol;
    if (!is_sure) {
        return NULL;
    }
    return id == REDIS_ID ? "redis" /* which later releases call RESP */
                          : ndpi_get_proto_name(labeller->module, id);
}

/* Openings that nDPI misses, though they are the very ones an SSRF sends. */
static const char *name_by_opening(struct slice from_client, struct slice from_server) {
    bool is_resp_array = slice_at(from_client, 0) == '*' && is_digit(slice_at(from_client, 1)) &&
                         slice_contains(slice_first(from_client, 8), "\r\n$");
    if (is_resp_array || slice_starts(from_server, "+PONG\r\n") ||
        slice_starts(from_server, "-NOAUTH ") ||
        (slice_starts_nocase(from_client, "INFO") && slice_at(from_server, 0) == '$')) {
        return "redis";
    }
    if (slice_starts(from_client, "SSH-") || slice_starts(from_server, "SSH-")) {
        return "ssh";
    }
    return slice_equal(slice_range(from_client, 4, 8), SLICE("\0\3\0\0")) ? "postgresql" : "";
}

void labeller_name(struct labeller *labeller, struct slice from_client, struct slice from_server,
                   uint16_t server_port, char name[LABEL_SIZE]) {
    const char *found = from_client.len || from_server.len
                            ? ask_ndpi(labeller, from_client, from_server, server_port)
                            : NULL;
    slice_to_string(slice_of(found ? found : name_by_opening(from_client, from_server)), name,
                    LABEL_SIZE);
    for (char *c = name; *c; c++) {
        *c = (char)to_lower(*c);
    }
}
