#include "sigma_files.h"

#include <fts.h>
#include <sys/stat.h>

#include "system/os.h"

static int by_name(const FTSENT **a, const FTSENT **b) {
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static bool load_file(struct sigma_set *set, const char *path, struct problem *problem) {
    struct buffer text = {0};
    bool is_read = file_read(path, YAML_LARGEST_FILE, &text, problem);
    if (is_read) {
        sigma_set_add(set, path, buffer_slice(&text));
    }
    buffer_free(&text);
    return is_read;
}

static bool load_tree(struct sigma_set *set, char *root, struct problem *problem) {
    FTS *tree = fts_open((char *[]){root, NULL}, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    bool is_sound = tree || FAIL(problem, "cannot read %s: %m; check the path", root);
    for (FTSENT *entry; is_sound && (entry = fts_read(tree));) {
        struct slice name = slice_of(entry->fts_name);
        bool is_root = entry->fts_level == FTS_ROOTLEVEL;
        if (!is_root && slice_starts(name, ".")) {
            fts_set(tree, entry, FTS_SKIP);
        } else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_NS ||
                   entry->fts_info == FTS_ERR) {
            is_sound = FAIL(problem, "cannot read %s: %s; check the path and its permissions",
                            entry->fts_path, strerror(entry->fts_errno));
        } else if (!S_ISDIR(entry->fts_statp->st_mode) &&
                   (is_root || slice_ends_nocase(name, ".yml") ||
                    slice_ends_nocase(name, ".yaml"))) {
            is_sound = load_file(set, entry->fts_path, problem);
        }
    }
    if (tree) {
        fts_close(tree);
    }
    return is_sound;
}

bool sigma_files_load(struct settings *settings, struct problem *problem) {
    if (!settings->sigma_paths.count) {
        return true;
    }
    struct sigma_set *set = settings->ruleset->sigma = sigma_set_new(settings->processes);
    for (size_t i = 0; i < settings->sigma_paths.count; i++) {
        if (!load_tree(set, settings->sigma_paths.items[i], problem)) {
            return false;
        }
    }
    sigma_set_seal(set);
    return true;
}

void sigma_files_warn(const struct ruleset *ruleset) {
    enum { MOST_SHOWN = 20 };
    const struct sigma_entry *entry;
    size_t skipped = 0;
    size_t never = 0;
    if (ruleset->sigma && !sigma_set_entry(ruleset->sigma, 0)) {
        log_warning("no Sigma rule was found; a folder's rules must end in .yml or .yaml");
    }
    for (size_t i = 0; ruleset->sigma && (entry = sigma_set_entry(ruleset->sigma, i)); i++) {
        if (entry->skipped && skipped++ < MOST_SHOWN) {
            log_warning("%s: Sigma rule skipped: %s", entry->place, entry->skipped);
        } else if (!entry->skipped && entry->never && never++ < MOST_SHOWN) {
            log_warning("%s: Sigma rule can never fire: %s", entry->place, entry->never);
        }
    }
    if (skipped > MOST_SHOWN) {
        log_warning("%zu Sigma rules were skipped in all; --list-rules shows each", skipped);
    }
    if (never > MOST_SHOWN) {
        log_warning("%zu Sigma rules can never fire in all; --list-rules shows each", never);
    }
}

const char *sigma_describe(const struct sigma_entry *entry, struct buffer *text) {
    const char *fault = entry->skipped ? entry->skipped : entry->never;
    buffer_printf(text, "%s (%s)%s%s", entry->info.name, entry->place, fault ? ": " : "",
                  fault ? fault : "");
    if (fault) {
        return entry->skipped ? "skipped" : "never";
    }
    return entry->is_silent ? "counted" : "on";
}
