#include "transcript.h"

#include "agent/agents.h"
#include "base/prices.h"

/* About two million tokens. */
#define AGENT_TRANSCRIPT_BYTES (8 * MIB)
/* An entry counts as this much at least, which bounds how many one agent has. */
enum { ENTRY_COST = 512 };

struct transcripts {
    struct table table;
    struct timer_queue timers;
    size_t bytes, agent_count;
    uint64_t serial;
};

static struct transcripts *transcripts_of(const struct agent *agent) {
    return agents_transcripts(agent->agents);
}

static void charge(struct agent *agent, size_t added, size_t removed) {
    struct transcripts *all = transcripts_of(agent);
    all->agent_count -= agent->transcript_bytes > 0;
    agent->transcript_bytes += added - removed;
    all->bytes += added - removed;
    all->agent_count += agent->transcript_bytes > 0;
}

static void forget(struct entry *entry) {
    struct agent *agent = entry->agent;
    LIST_EACH (link, &entry->parts) {
        struct said *said = CONTAINER_OF(link, struct said, in_entry);
        agent->call_count -= said->part.kind == PART_TOOL_CALL;
        charge(agent, 0, sizeof *said + said->size);
        origin_release(said->origin);
        explicit_bzero(said->text, said->size);
        free(said);
    }
    charge(agent, 0, ENTRY_COST);
    timer_stop(&entry->expiry);
    table_remove(&transcripts_of(agent)->table, &entry->node);
    list_remove(&agent->transcript, &entry->in_agent);
    free(entry);
}

static void expire(struct timer *timer) {
    forget(CONTAINER_OF(timer, struct entry, expiry));
}

struct transcripts *transcripts_new(struct clock *clock, int64_t lifetime) {
    struct transcripts *transcripts = allocate(sizeof *transcripts);
    timer_queue_init(&transcripts->timers, clock, lifetime, expire);
    return transcripts;
}

void transcripts_free(struct transcripts *transcripts) {
    table_free(&transcripts->table);
    free(transcripts);
}

uint64_t conversation_new(struct agent *agent) {
    return ++transcripts_of(agent)->serial;
}

static struct entry *entry_of(struct link *link) {
    return link ? CONTAINER_OF(link, struct entry, in_agent) : NULL;
}

void transcript_clear(struct agent *agent) {
    LIST_EACH (link, &agent->transcript) {
        forget(entry_of(link));
    }
}

struct entry *transcript_find(struct agent *agent, uint64_t hash) {
    struct transcripts *all = transcripts_of(agent);
    TABLE_EACH (node, &all->table, hash) {
        struct entry *entry = CONTAINER_OF(node, struct entry, node);
        if (entry->agent == agent) {
            timer_renew(&entry->expiry, &all->timers);
            return entry;
        }
    }
    return NULL;
}

/* What has been idle longest goes first. But an agent above its share cannot push out what another
 * has sent in the last minutes. A history that is sent again is heard again, so only a
 * conversation in use counts as lost. */
static void make_room(struct agent *agent) {
    struct transcripts *all = transcripts_of(agent);
    const struct env *env = agent->env;
    while (agent->transcript_bytes > AGENT_TRANSCRIPT_BYTES ||
           all->bytes > env->limits->conversation_bytes) {
        struct entry *stalest = CONTAINER_OF(all->timers.timers.first, struct entry, expiry.link);
        bool is_in_use =
            stalest->expiry.deadline - all->timers.duration + 2 * RECENT > env->clock->now;
        bool pays_itself = agent->transcript_bytes > AGENT_TRANSCRIPT_BYTES ||
                           (is_in_use && agent->transcript_bytes >
                                             env->limits->conversation_bytes / all->agent_count);
        struct entry *entry = pays_itself ? entry_of(agent->transcript.first) : stalest;
        if (is_in_use) {
            env->counters->limit_conversations++;
            agent_note_loss(entry->agent, LOSS_CONVERSATION);
        }
        all->timers.expire(&entry->expiry);
    }
}

struct entry *transcript_add(const struct hearing *hearing, uint64_t hash) {
    struct agent *agent = hearing->agent;
    struct transcripts *all = transcripts_of(agent);
    make_room(agent);
    struct entry *entry = allocate(sizeof *entry);
    *entry = (struct entry){.agent = agent,
                            .conversation = hearing->conversation,
                            .first_at = agent->env->clock->now,
                            .stamp = hearing->stamp,
                            .is_trusted = hearing->is_trusted};
    table_insert(&all->table, &entry->node,
                 hash ? hash : hash_words(++all->serial, 0, agent->env->seed));
    list_append(&agent->transcript, &entry->in_agent);
    timer_start(&entry->expiry, &all->timers);
    charge(agent, ENTRY_COST, 0);
    work_charge(&agent->allowance, PRICE_ITEM);
    return entry;
}

static struct slice copy_to(uint8_t **room, struct slice text) {
    struct slice copy = slice_make(*room, text.len);
    if (text.len) {
        memcpy(*room, text.data, text.len);
    }
    *room += text.len;
    return copy;
}

struct said *entry_add_part(struct entry *entry, const struct part *part) {
    enum { LONGEST_NAME = 256 };
    struct slice tool = slice_first(part->tool, LONGEST_NAME);
    struct slice call_id = slice_first(part->call_id, LONGEST_NAME);
    size_t size = tool.len + call_id.len + part->text.len;
    struct said *said = reallocate(NULL, sizeof *said + size);
    *said = (struct said){.entry = entry, .part = *part, .size = size};
    uint8_t *room = said->text;
    said->part.tool = copy_to(&room, tool);
    said->part.call_id = copy_to(&room, call_id);
    said->part.text = copy_to(&room, part->text);
    list_append(&entry->parts, &said->in_entry);
    entry->agent->call_count += part->kind == PART_TOOL_CALL;
    charge(entry->agent, sizeof *said + size, 0);
    work_charge(&entry->agent->allowance, PRICE_ITEM + size * PRICE_BYTE_COPIED);
    return said;
}

struct said *said_next(const struct agent *agent, const struct said *said) {
    struct link *part = said ? said->in_entry.next : NULL;
    for (struct link *link = said ? said->entry->in_agent.next : agent->transcript.first;
         !part && link; link = link->next) {
        part = entry_of(link)->parts.first;
    }
    return part ? CONTAINER_OF(part, struct said, in_entry) : NULL;
}

struct said *said_before(const struct agent *agent, const struct said *said) {
    struct link *part = said ? said->in_entry.previous : NULL;
    for (struct link *link = said ? said->entry->in_agent.previous : agent->transcript.last;
         !part && link; link = link->previous) {
        part = entry_of(link)->parts.last;
    }
    return part ? CONTAINER_OF(part, struct said, in_entry) : NULL;
}
