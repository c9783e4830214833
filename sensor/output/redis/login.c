#include "login.h"

#include "base/text.h"

static const char *remedy_for(struct slice error) {
    static const char *const remedies[][2] = {
        {"NOAUTH", "; give the password in the URL or in redis.password_file"},
        {"WRONGPASS", "; check the user and the password"},
        {"NOPERM", "; docs/redis.md has the ACL that egret needs"},
        {"WRONGTYPE", "; delete that key, or name another under `redis`"},
        {"OOM", "; raise maxmemory, or free some with XTRIM or LTRIM: a full Redis refuses the "
                "write that would apply a lower redis.stream_length"},
        {"READONLY", "; point egret at the primary, or at its Sentinels"},
        {"CROSSSLOT", "; in a Cluster, a key's name may have braces only around a hash tag"},
        {"ERR unknown command", "; if scripts are switched off, set redis.exactly_once to false"},
    };
    for (size_t i = 0; i < COUNT_OF(remedies); i++) {
        if (slice_starts(error, remedies[i][0])) {
            return remedies[i][1];
        }
    }
    return "";
}

/* Some errors quote the command's arguments, and one of those may be the password. */
void redis_explain(const struct redis_login *login, struct slice error, struct problem *problem) {
    size_t len = size_min(size_min(slice_find(error, SLICE(", with args")),
                                   slice_find(error, slice_of(login->password))),
                          200);
    problem_set(problem, "%.*s%s", (int)len, error.data,
                login->is_for_sentinel ? "; check the keys under redis.sentinel"
                                       : remedy_for(error));
}

/* `harmless` is how an error starts that is no failure, or NULL. */
static bool run(const struct redis_login *login, struct net_client *client,
                const char *const *words, const char *harmless, struct problem *problem) {
    redisReply *reply = resp_call(client, words, problem);
    struct slice error = resp_error(reply);
    bool is_refused = error.len && !(harmless && slice_starts(error, harmless));
    if (is_refused) {
        redis_explain(login, error, problem);
        net_client_close(client);
    } else if (!reply && !dialler_tls(login->dialler) && client->was_reset) {
        struct problem cause = *problem; /* which is all that a TLS port answers to plain text */
        problem_set(problem, "%s; if this port speaks TLS, write rediss://", cause.text);
    }
    freeReplyObject(reply);
    return net_client_is_open(client);
}

bool redis_log_in(const struct redis_login *login, const struct server_address *server,
                  struct net_client *client, struct problem *problem) {
    const char *password = login->password ? login->password : "";
    char database[16];
    SET_TEXT(database, "%u", login->database);
    if (!net_client_open(client, login->dialler, server, problem)) {
        return false;
    }
    if ((login->user || login->password) &&
        !run(login, client,
             login->user ? NAMES("AUTH", login->user, password) : NAMES("AUTH", password), NULL,
             problem)) {
        return false;
    }
    /* Without a login, a long command gets no useful error, so a short one goes first. */
    return (!login->database || run(login, client, NAMES("SELECT", database), NULL, problem)) &&
           run(login, client, NAMES("PING"), "NOPERM", problem);
}
