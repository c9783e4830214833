#include "egret/dns.h"

enum { POINTER = 0xc0, MAX_POINTERS = 16, IS_RESPONSE = 0x8000 };
enum { NS = 2, CNAME = 5, OPAQUE = 10, PTR = 12, MX = 15, TXT = 16, SRV = 33, DNAME = 39 };

static void skip_name(struct reader *r) {
    for (uint8_t len = read_u8(r); len; len = read_u8(r)) {
        if (len >= POINTER) {
            read_skip(r, 1);
            return;
        }
        read_skip(r, len);
    }
}

static bool read_name(struct slice message, struct reader r, struct dns_question *question) {
    size_t pointers = 0;
    question->name_len = 0;
    for (uint8_t len = read_u8(&r); len; len = read_u8(&r)) {
        if (len >= POINTER) {
            size_t offset = (size_t)(len - POINTER) << 8 | read_u8(&r);
            if (r.failed || ++pointers > MAX_POINTERS) {
                return false;
            }
            r = reader_of(slice_from(message, offset));
        } else if (question->name_len + len + 1 > DNS_MAX_NAME) {
            return false;
        } else {
            if (question->name_len) {
                question->name[question->name_len++] = '.';
            }
            read_into(&r, question->name + question->name_len, len);
            question->name_len += len;
        }
    }
    return !r.failed;
}

static ALWAYS_INLINE struct reader read_record(struct reader *r, uint16_t *type) {
    skip_name(r);
    *type = read_be16(r);
    read_skip(r, 6); /* class and time to live */
    return read_sized(r, 2);
}

static ALWAYS_INLINE bool read_address(struct reader data, uint16_t type, struct address *address) {
    if (type == DNS_A && data.rest.len == 4) {
        read_ipv4(&data, address);
    } else if (type == DNS_AAAA && data.rest.len == 16) {
        read_ipv6(&data, address);
    } else {
        return false;
    }
    return true;
}

static void read_answer(struct reader *r, struct dns_message *message) {
    uint16_t type;
    struct reader data = read_record(r, &type);
    message->address_count += read_address(data, type, &message->addresses[message->address_count]);
}

static bool add_name(struct slice message, struct reader data, size_t numbers,
                     struct buffer *text) {
    struct dns_question named;
    read_skip(&data, numbers * sizeof(uint16_t));
    bool is_name = read_name(message, data, &named);
    buffer_add(text, is_name ? dns_name(&named) : NO_BYTES);
    return is_name;
}

uint16_t dns_read_answer(const struct dns_message *message, struct reader *records,
                         struct buffer *text) {
    uint16_t type;
    struct reader data = read_record(records, &type);
    struct address address;
    char written[ADDRESS_TEXT_SIZE];
    switch (data.failed ? 0 : type) {
    case NS:
    case CNAME:
    case PTR:
    case DNAME:
        return add_name(message->bytes, data, 0, text) ? type : 0;
    case MX: /* its preference comes first; for SRV also a weight and a port */
    case SRV:
        return add_name(message->bytes, data, type == MX ? 1 : 3, text) ? type : 0;
    case TXT:
        while (data.rest.len) {
            size_t len = read_u8(&data);
            buffer_add(text, slice_take(&data.rest, len));
        }
        return type;
    case OPAQUE:
        buffer_add(text, data.rest);
        return type;
    default:
        if (!read_address(data, type, &address)) {
            return 0;
        }
        buffer_add_text(text, address_format(&address, written));
        return type;
    }
}

bool dns_parse(struct slice bytes, struct dns_message *message) {
    struct reader r = reader_of(bytes);
    message->id = read_be16(&r);
    uint16_t flags = read_be16(&r);
    size_t questions = read_be16(&r);
    size_t answers = read_be16(&r);
    read_skip(&r, 4);
    message->bytes = bytes;
    message->flags = flags;
    message->answer_count = (uint16_t)answers;
    message->is_response = flags & IS_RESPONSE;
    message->response_code = flags & 0x0f;
    message->question_count = message->address_count = 0;
    if (questions > DNS_MAX_QUESTIONS) {
        return false;
    }
    while (message->question_count < questions) {
        struct dns_question *question = &message->questions[message->question_count++];
        if (!read_name(bytes, r, question)) {
            return false;
        }
        skip_name(&r);
        question->type = read_be16(&r);
        read_skip(&r, 2);
    }
    bool well_formed = !r.failed;
    message->records = r.rest;
    for (; answers && !r.failed && message->address_count < DNS_MAX_ADDRESSES; answers--) {
        read_answer(&r, message);
    }
    return well_formed;
}

const char *dns_type_name(uint16_t type) {
    static const char *const names[256] = {
        [1] = "A",      [2] = "NS",   [5] = "CNAME",   [6] = "SOA",   [10] = "NULL",
        [12] = "PTR",   [15] = "MX",  [16] = "TXT",    [28] = "AAAA", [33] = "SRV",
        [35] = "NAPTR", [43] = "DS",  [48] = "DNSKEY", [64] = "SVCB", [65] = "HTTPS",
        [252] = "AXFR", [255] = "ANY"};
    return type < COUNT_OF(names) ? names[type] : NULL;
}

const char *dns_response_name(uint8_t code) {
    static const char *const names[] = {"NOERROR",  "FORMERR", "SERVFAIL",
                                        "NXDOMAIN", "NOTIMP",  "REFUSED"};
    return code < COUNT_OF(names) ? names[code] : NULL;
}
