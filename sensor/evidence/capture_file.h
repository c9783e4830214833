/* An incident's file: pcapng, whose section comment says what it is. This reads only what it wrote;
 * capture/savefile.c reads any. The comment's first line is "egret evidence, version 1", and each
 * further one is a name and a value:
 *
 *   incident, run, level, proof: its id, the run that wrote it, its findings' levels, and whether
 *     one is an exfil-chain.
 *   agent: addresses that count as one agent, so that a loopback read joins its send.
 *   internal, metadata_endpoint, vxlan_port, geneve_port, tzsp_port, proof_seconds: as in the
 *     configuration.
 *   proxy: for the reader only. A replay reports the access to it.
 *   model_account: "foreign" if the account was not the agent's own.
 *   sanctioned_address, sanctioned_name: the receiver of a content-shared. A replay cannot check
 *     that, so a passage sent there is an exfil-chain of level high.
 *   incomplete: what is missing.
 *   note: its TLS keys are bare AES keys, which Wireshark cannot use.
 *
 * Frames are as captured, but a packet that came in IP fragments is stored as one. */
#pragma once

#include "base/buffer.h"
#include "base/text.h"
#include "egret/finding.h"

/* The comment's lines are `key: value`, each at most once. Of text from the wire, they hold
 * only plain host names. */
struct facts {
    struct buffer lines;
};

/* Also true of addresses and numbers. */
bool is_plain_name(struct slice text);
void facts_add(struct facts *facts, const char *key, const char *value);
/* Takes the next value of this key off `lines`; empty if there is none. */
struct slice facts_next(struct slice *lines, const char *key);
bool facts_have(const struct facts *facts, const char *key);
/* Appends those lines that `all` lacks, while it is smaller than `cap`. False if one was left out.
 */
bool lines_merge(struct buffer *all, struct slice lines, size_t cap);
#define MOST_FACT_BYTES (16 * KIB)

struct captured {
    uint64_t number;
    int64_t time;
    struct slice bytes;
    uint32_t wire_len;
    uint16_t link_type;
    uint8_t direction;
    bool is_rebuilt;
};

/* All zeros is an empty one. It borrows the packets' bytes. */
struct capture_file {
    struct facts facts;
    struct buffer keylog;
    struct buffer packets; /* struct captured */
};

static inline struct captured *captured_packets(const struct capture_file *file, size_t *count) {
    *count = file->packets.len / sizeof(struct captured);
    return (struct captured *)(void *)file->packets.data;
}

static inline void add_big_endian(struct buffer *out, uint64_t value, size_t width) {
    while (width--) {
        buffer_add_byte(out, (uint8_t)(value >> 8 * width));
    }
}

/* What a packet takes in the file, at most. */
size_t captured_size(const struct captured *packet);
/* False if it is no whole file of this version. */
bool capture_file_parse(struct slice bytes, struct capture_file *file);
/* Reads no more than the facts. False if it is no file of this version. */
bool capture_file_read_facts(int fd, struct facts *facts);
bool capture_file_write(const struct capture_file *file, int fd);
void capture_file_free(struct capture_file *file);
