#include "inspect.h"

#include <stdio.h>

#include "capture/filter.h"
#include "config/sigma_files.h"
#include "deliveries.h"
#include "status/server.h"
#include "system/privilege.h"

bool check_config(const struct settings *settings, struct problem *problem) {
    const struct policy *policy = settings->ruleset->policy;
    struct identity identity;
    struct filter *filter = settings->filter ? filter_new(settings->filter, problem) : NULL;
    struct deliveries deliveries = {0};
    struct server *server = settings->status.listen ? server_new(&settings->status, problem) : NULL;
    bool is_sound = (filter || !settings->filter) && (server || !settings->status.listen) &&
                    deliveries_configure(&deliveries, settings, problem) &&
                    identity_find(settings->user, &identity, problem);
    filter_free(filter);
    deliveries_free(&deliveries);
    server_free(server);
    if (is_sound) {
        sigma_files_warn(settings->ruleset);
        printf("The configuration is valid. Agent entries: %zu%s. Allow entries: %zu.\n",
               policy->agents.count + policy->selector_count + policy->discovers_agents,
               policy_trusts_no_client(policy) ? ", so every client is one" : "",
               policy->allow_count);
    }
    return is_sound;
}

static void print_row(int width, const char *id, const char *level, const char *state,
                      const char *text) {
    struct buffer row = {0};
    struct buffer shown = {0};
    buffer_printf(&row, "%-*s  %-8s  %-7s  %s", width, id, level, state, text);
    add_printable(&shown, buffer_slice(&row));
    puts(buffer_string(&shown));
    buffer_free(&row);
    buffer_free(&shown);
}

void list_rules(const struct ruleset *ruleset) {
    int width =
        (int)strlen(ruleset->sigma ? rule_hex_exfil.info.uuid : rule_inspection_evaded.info.id);
    const struct sigma_entry *entry;
    print_row(width, "RULE", "LEVEL", "STATE", "WHAT");
    for (size_t i = 0; i < RULE_COUNT; i++) {
        const struct rule_setting *setting = &ruleset->settings[i];
        print_row(width, setting->info.id, level_name(setting->info.level),
                  setting->disabled ? "off" : "on", setting->info.description);
    }
    for (size_t i = 0; ruleset->sigma && (entry = sigma_set_entry(ruleset->sigma, i)); i++) {
        struct buffer text = {0};
        const char *state = sigma_describe(entry, &text);
        print_row(width, entry->info.id, entry->skipped ? "-" : level_name(entry->info.level),
                  state, buffer_string(&text));
        buffer_free(&text);
    }
}
