/* DNS messages (RFC 1035): the questions, and the addresses that answer them. */
#pragma once

#include "base/address.h"

enum { DNS_MAX_NAME = 255, DNS_MAX_QUESTIONS = 4, DNS_MAX_ADDRESSES = 32 };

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
    uint16_t id;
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

/* NULL for a number without a common name. */
const char *dns_type_name(uint16_t type);
const char *dns_response_name(uint8_t code);
