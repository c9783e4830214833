/* DNS messages (RFC 1035): the questions, and their answers. */
#pragma once

#include "base/address.h"
#include "base/buffer.h"

enum { DNS_MAX_NAME = 255, DNS_MAX_QUESTIONS = 4, DNS_MAX_ADDRESSES = 32 };
enum { DNS_A = 1, DNS_AAAA = 28 };

/* A name means the same with and without its last dot. */
static inline struct slice name_without_root(struct slice name) {
    return slice_first(name, name.len - (slice_at(name, name.len - 1) == '.'));
}

struct dns_question {
    uint8_t name[DNS_MAX_NAME]; /* the labels as sent, joined by dots */
    size_t name_len;
    uint16_t type;
};

struct dns_message {
    struct slice bytes;   /* borrowed: the whole message */
    struct slice records; /* what follows its questions */
    uint16_t id, flags, answer_count;
    bool is_response;
    uint8_t response_code;
    size_t question_count, address_count;
    struct dns_question questions[DNS_MAX_QUESTIONS];
    struct address addresses[DNS_MAX_ADDRESSES];
};

/* False if the header or a question is malformed. Answers are read as far as they go. */
bool dns_parse(struct slice bytes, struct dns_message *message);

static inline struct slice dns_name(const struct dns_question *question) {
    return slice_make(question->name, question->name_len);
}

/* Takes the next record from a reader of `records`, and appends its data as text: an address, a
 * name, or the strings of a TXT or NULL record, joined. Returns its type; 0 if it has no text. */
uint16_t dns_read_answer(const struct dns_message *message, struct reader *records,
                         struct buffer *text);

/* NULL for a number without a common name. */
const char *dns_type_name(uint16_t type);
const char *dns_response_name(uint8_t code);
