#include "recent.h"

#include <pthread.h>

#include "base/list.h"
#include "base/table.h"
#include "json.h"

struct kept {
    struct link in_all, in_level;
    struct recent_key key;
    uint64_t number; /* from 1, in order of arrival */
    size_t len;
    uint8_t json[];
};

struct recent {
    pthread_mutex_t lock;
    size_t cap, count;
    uint64_t last_number;
    struct list all, levels[LEVEL_COUNT];
    size_t level_counts[LEVEL_COUNT];
};

struct recent *recent_new(size_t cap) {
    struct recent *recent = allocate(sizeof *recent);
    recent->cap = cap;
    pthread_mutex_init(&recent->lock, NULL);
    return recent;
}

void recent_free(struct recent *recent) {
    if (recent) {
        LIST_EACH (link, &recent->all) {
            free(CONTAINER_OF(link, struct kept, in_all));
        }
        free(recent);
    }
}

static uint64_t rule_hash(const char *id) {
    return hash_bytes(slice_of(id), 0);
}

struct recent_key recent_key_of(const struct finding *finding) {
    return (struct recent_key){finding->level, finding->ends.source.address,
                               rule_hash(finding->rule->id)};
}

static void make_room(struct recent *recent) {
    size_t fullest = 0;
    for (size_t level = 1; level < LEVEL_COUNT; level++) {
        fullest = recent->level_counts[level] > recent->level_counts[fullest] ? level : fullest;
    }
    struct kept *oldest = CONTAINER_OF(recent->levels[fullest].first, struct kept, in_level);
    list_remove(&recent->all, &oldest->in_all);
    list_remove(&recent->levels[fullest], &oldest->in_level);
    recent->level_counts[fullest]--;
    recent->count--;
    free(oldest);
}

void recent_add(struct recent *recent, const struct recent_key *key, struct slice json) {
    struct kept *kept = allocate(sizeof *kept + json.len);
    kept->key = *key;
    kept->len = json.len;
    memcpy(kept->json, json.data, json.len);
    pthread_mutex_lock(&recent->lock);
    if (recent->count == recent->cap) {
        make_room(recent);
    }
    kept->number = ++recent->last_number;
    list_append(&recent->all, &kept->in_all);
    list_append(&recent->levels[key->level], &kept->in_level);
    recent->level_counts[key->level]++;
    recent->count++;
    pthread_mutex_unlock(&recent->lock);
}

static bool matches(const struct kept *kept, const struct recent_query *query, uint64_t rule) {
    return (!query->before || kept->number < query->before) &&
           kept->key.level >= query->least_level && (!query->rule || kept->key.rule == rule) &&
           (!query->has_agents || network_contains(&query->agents, &kept->key.agent));
}

uint64_t recent_write(struct recent *recent, const struct recent_query *query, struct buffer *out) {
    struct json json = {.out = out};
    uint64_t rule = rule_hash(query->rule);
    uint64_t last_written = 0;
    size_t left = query->limit;
    bool has_more = false;
    json_array(&json, NULL);
    pthread_mutex_lock(&recent->lock);
    for (struct link *link = recent->all.last; link && !has_more; link = link->previous) {
        const struct kept *kept = CONTAINER_OF(link, struct kept, in_all);
        if (!matches(kept, query, rule)) {
            continue;
        }
        has_more = !left || out->len >= query->most_bytes;
        if (!has_more) {
            json_raw(&json, NULL, slice_make(kept->json, kept->len));
            last_written = kept->number;
            left--;
        }
    }
    pthread_mutex_unlock(&recent->lock);
    json_close_always(&json);
    return has_more ? last_written : 0;
}
