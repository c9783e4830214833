#include "draft.h"

#include "secrets/keylog.h"

#define MOST_KEYLOG_BYTES (256 * KIB)

static size_t text_len(const struct capture_file *file) {
    return file->facts.lines.len + file->keylog.len;
}

void draft_start(struct draft *draft, const char *incident, const char *run) {
    struct capture_file *file = &draft->file;
    file->keylog.secret = draft->secrets.secret = true;
    bool is_parsed = capture_file_parse(buffer_slice(&draft->old_bytes), file);
    struct slice lines = buffer_slice(&file->facts.lines);
    bool is_own = slice_is(facts_next(&lines, "run"), run);
    if (!is_parsed || !is_own) {
        capture_file_free(file);
    }
    captured_packets(file, &draft->old_count);
    draft->old_text_len = text_len(file);
    draft->was_incomplete = facts_have(&file->facts, "incomplete");
    facts_add(&file->facts, "incident", incident);
    facts_add(&file->facts, "run", run);
    if (is_own && !is_parsed) {
        facts_add(&file->facts, "incomplete", "an earlier version of the file was damaged");
    }
}

static int by_number(const void *left, const void *right) {
    uint64_t a = ((const struct captured *)left)->number;
    uint64_t b = ((const struct captured *)right)->number;
    return (a > b) - (a < b);
}

static bool is_old(const struct draft *draft, const struct captured *packet) {
    return draft->old_count &&
           bsearch(packet, draft->file.packets.data, draft->old_count, sizeof *packet, by_number);
}

static bool had_packet_at(const struct draft *draft, int64_t time) {
    size_t count;
    const struct captured *packets = captured_packets(&draft->file, &count);
    for (size_t i = 0; i < draft->old_count; i++) {
        if (packets[i].time == time) {
            return true;
        }
    }
    return false;
}

static void take_sessions(struct draft *draft, const struct trail *trail) {
    for (const struct kept_session *session = trail->sessions; session; session = session->next) {
        buffer_add(&draft->sessions, slice_make(&session->ids, sizeof session->ids));
        buffer_add(&draft->secrets, buffer_slice(&session->keylog));
    }
}

/* The first packet that is not wanted. Stamps may run backwards, so it follows the last that is. */
static const struct kept_packet *end_of(const struct pick *pick) {
    const struct kept_packet *end = pick->trail->first;
    for (const struct kept_packet *kept = end; kept; kept = kept->next) {
        end = kept->time <= pick->until ? kept->next : end;
    }
    return end;
}

static void take_trail(struct draft *draft, const struct pick *pick, size_t *room) {
    const struct trail *trail = pick->trail;
    struct facts *facts = &draft->file.facts;
    if (trail->missing_from <= pick->until && trail->missing_from != INT64_MAX) {
        facts_add(facts, "incomplete",
                  trail->missing_from ? "part of a connection did not fit in memory"
                                      : "the start of a connection was not seen or not kept");
    }
    const struct kept_packet *end = end_of(pick);
    for (struct kept_packet *kept = trail->first; kept && kept != end; kept = kept->next) {
        struct captured packet = {kept->number,    kept->time,      {kept->bytes, kept->len},
                                  kept->wire_len,  kept->link_type, kept->direction,
                                  kept->is_rebuilt};
        if (is_old(draft, &packet)) {
            continue;
        }
        if (captured_size(&packet) > *room) {
            facts_add(facts, "incomplete", "it reached evidence.incident_bytes");
            break;
        }
        *room -= captured_size(&packet);
        kept->references++;
        buffer_add(&draft->borrowed, slice_make(&kept, sizeof(struct kept_packet *)));
        buffer_add(&draft->file.packets, slice_make(&packet, sizeof packet));
    }
    if (pick->needs_secrets && trail->first) {
        take_sessions(draft, trail);
    }
}

/* A proof comes first, and has half of the file to itself, so that repeats cannot crowd it out. */
void draft_take(struct draft *draft, const struct selection *selection, size_t cap) {
    size_t used = draft->old_text_len ? draft->old_bytes.len : 0;
    size_t room = size_less(cap, used + MOST_FACT_BYTES + size_min(MOST_KEYLOG_BYTES, cap / 8));
    lines_merge(&draft->file.facts.lines, buffer_slice(&selection->facts.lines), MOST_FACT_BYTES);
    for (size_t i = 0; i < selection->count; i++) {
        if (selection->picks[i].is_proof) {
            take_trail(draft, &selection->picks[i], &room);
        }
    }
    room = size_less(room, cap / 2);
    for (size_t i = 0; i < selection->count; i++) {
        if (!selection->picks[i].is_proof) {
            take_trail(draft, &selection->picks[i], &room);
        }
    }
    draft->keylog_cap = size_min(MOST_KEYLOG_BYTES, cap / 8) / (selection->has_proof ? 1 : 2);
    for (size_t i = 0; i < selection->lost_count; i++) {
        if (!had_packet_at(draft, selection->lost_times[i])) {
            facts_add(&draft->file.facts, "incomplete", GONE_FROM_MEMORY);
        }
    }
}

bool draft_finish(struct draft *draft, struct keyring *secrets) {
    struct capture_file *file = &draft->file;
    const struct tls_ids *sessions = (const void *)draft->sessions.data;
    /* Some of a session's secrets may have come after its first record. */
    for (size_t i = 0; i < draft->sessions.len / sizeof *sessions; i++) {
        keylog_write(secrets, &sessions[i], &draft->secrets);
    }
    if (!lines_merge(&file->keylog, buffer_slice(&draft->secrets), draft->keylog_cap)) {
        facts_add(&file->facts, "incomplete", "it has too many TLS sessions to keep all secrets");
    }
    if (slice_contains(buffer_slice(&draft->secrets), "_AES_KEY ")) {
        facts_add(&file->facts, "note",
                  "it holds bare AES keys, with which Wireshark cannot open its TLS");
    }
    size_t count;
    struct captured *packets = captured_packets(file, &count);
    if (count > draft->old_count) {
        qsort(packets, count, sizeof *packets, by_number);
    }
    return count > draft->old_count || text_len(file) > draft->old_text_len;
}

void draft_give_back(struct draft *draft) {
    struct kept_packet *const *packets = (const void *)draft->borrowed.data;
    for (size_t i = 0; i < draft->borrowed.len / sizeof(struct kept_packet *); i++) {
        kept_packet_release(packets[i]);
    }
}

void draft_free(struct draft *draft) {
    capture_file_free(&draft->file);
    buffer_free(&draft->old_bytes);
    buffer_free(&draft->borrowed);
    buffer_free(&draft->sessions);
    buffer_free(&draft->secrets);
}
