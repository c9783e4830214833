#include "judge.h"

#include "agent/contacts.h"
#include "agent/outside_text.h"
#include "policy/site.h"
#include "scan/host_pattern.h"
#include "scan/services.h"
#include "sent_values.h"

/* Before the agent first went there: any page may speak of the hosts that it uses every day. */
static bool was_named(struct agent *agent, struct slice name) {
    struct mention mention = {.before = contact_since(agent, name), .except_site = host_site(name)};
    return outside_mentions(agent, name, &mention);
}

/* The origin's URL was in outside content, with or without its port. */
static bool was_led(struct agent *agent, const struct origin *origin) {
    const struct read_source *source = source_of(origin);
    struct buffer url = {0};
    bool is_found = source->trigger != NULL;
    for (int with_port = 0; with_port < 2 && !is_found && source->host.len; with_port++) {
        url.len = 0;
        buffer_add(&url, source->host);
        if (with_port) {
            buffer_printf(&url, ":%u", source->target.endpoint.port);
        }
        buffer_add(&url, origin->path);
        is_found = outside_mentions(agent, buffer_slice(&url),
                                    &(struct mention){.before = origin->read_at});
    }
    buffer_free(&url);
    return is_found;
}

static void find_steering(struct judge *judge, const struct origin *origin,
                          struct suspicion *signs) {
    struct agent *agent = judge->tally->agent;
    if (!judge->has_asked_receiver) {
        judge->has_asked_receiver = true;
        judge->was_named = was_named(agent, judge->tally->receiver->name);
    }
    if (!judge->was_named && judge->asked_origin != origin) {
        judge->asked_origin = origin;
        judge->was_led = was_led(agent, origin);
    }
    signs->was_receiver_named = judge->was_named;
    signs->was_led_to_origin = judge->was_led;
}

static struct leak_facts facts_of(const struct receiver *receiver,
                                  const struct sighting *sighting) {
    const struct origin *origin = sighting->origin;
    const struct account *account = &receiver->account;
    return (struct leak_facts){
        .what.place = sighting->place,
        .origin = {.is_metadata = origin->is_metadata, .is_flagged = origin_is_suspect(origin)},
        .receiver = {.is_sanctioned = receiver_is_sanctioned(receiver, origin),
                     .is_allowed = receiver->is_allowed,
                     .is_model_api = receiver->is_model_api,
                     .is_caller = receiver->is_caller},
        .signs = {.is_disguised = encodings_disguise(&sighting->location.encodings),
                  .has_strange_account = receiver->has_planted_key ||
                                         (receiver->is_model_api &&
                                          (account->is_on_trial || account->own_since == NEVER))}};
}

/* Steering is looked for only if that could change the verdict. */
static struct verdict decide(struct judge *judge, const struct origin *origin,
                             struct leak_facts *facts) {
    struct verdict verdict = grade(facts);
    if (verdict.reason == REASON_NO_SUSPICION) {
        find_steering(judge, origin, &facts->signs);
        verdict = grade(facts);
    }
    return verdict;
}

static void count_passed_over(struct counters *counters, enum reason reason) {
    uint64_t *const counts[] = {[REASON_STOCK] = &counters->matches_stock,
                                [REASON_LONE_IDENTIFIER] = &counters->matches_identifier,
                                [REASON_TOO_LITTLE] = &counters->matches_short,
                                [REASON_NO_SUSPICION] = &counters->matches_short,
                                [REASON_PUBLIC] = &counters->matches_from_outside,
                                [REASON_FOLLOWED] = &counters->matches_followed,
                                [REASON_PRESENTED] = &counters->matches_presented,
                                [REASON_FOR_CALLER] = &counters->matches_for_caller};
    ++*counts[reason];
}

static void add_leak(struct judge *judge, const struct sighting *sighting, struct span span,
                     struct grounds grounds) {
    struct tally *tally = judge->tally;
    enum view view = !sighting->chunk              ? VIEW_VALUES
                     : sighting->chunk->is_derived ? VIEW_DERIVED
                                                   : VIEW_AS_WRITTEN;
    if (!tally->leaks) {
        tally->leaks = budget_allocate(tally->budget, sizeof *tally->leaks);
    }
    if (grounds.verdict.grade) {
        receiver_note_sent(tally->agent, tally->receiver);
    }
    if (grounds.verdict.grade == GRADE_CONTENT) {
        struct suspicion signs;
        find_steering(judge, sighting->origin, &signs);
        grounds.is_steered =
            signs.was_receiver_named || signs.was_led_to_origin || tally->receiver->has_planted_key;
    }
    grounds.location = sighting->location;
    if (tally->receiver->is_linked) {
        slice_to_string(slice_last(host_site(tally->receiver->name), sizeof grounds.link_site - 1),
                        grounds.link_site, sizeof grounds.link_site);
    }
    leaks_add(tally->leaks, sighting->origin, view, span, &grounds);
}

/* A service that anyone can run is known by the operator's allowing it. */
static bool is_own_service(const struct credential_info *credential,
                           const struct receiver *receiver) {
    bool may_be_anywhere = credential->format &&
                           credential->format->traits & (SECRET_SELF_HOSTED | SECRET_TENANTS_HOSTS);
    struct slice for_its_kind = credential->is_jwt             ? SLICE(EXCHANGE_HOSTS)
                                : credential->is_session_token ? SLICE(PRESIGNED_KEY_HOSTS)
                                                               : NO_BYTES;
    return !receiver->is_forged && (hosts_include(credential->hosts, receiver->name) ||
                                    hosts_include(for_its_kind, receiver->name) ||
                                    (may_be_anywhere && receiver->is_allowed));
}

static bool judge_credential(struct judge *judge, const struct sighting *sighting) {
    struct tally *tally = judge->tally;
    const struct credential_info *credential = &sighting->chunk->credential;
    struct leak_facts facts = facts_of(tally->receiver, sighting);
    facts.what.kind = LEAK_CREDENTIAL;
    facts.what.credential.has_known_format = credential->format != NULL;
    facts.what.credential.is_session_token = credential->is_session_token;
    facts.what.credential.is_in_free_link = credential->is_in_free_link;
    facts.receiver.is_own_service = is_own_service(credential, tally->receiver);
    struct verdict verdict = grade(&facts);
    if (verdict.grade > leaks_grade_of(tally->leaks, sighting->origin)) {
        facts.what.credential.is_public =
            outside_holds(tally->agent, span_of(chunk_text(sighting->chunk), sighting->words));
        verdict = grade(&facts);
    }
    if (!verdict.grade) {
        count_passed_over(tally->agent->env->counters, verdict.reason);
        return false;
    }
    add_leak(judge, sighting, sighting->in_body,
             (struct grounds){
                 .verdict = verdict, .kind = LEAK_CREDENTIAL, .format = credential->format});
    return true;
}

static struct weight weigh_parts(struct scale *scale, const struct read_chunk *chunk,
                                 const struct span *parts, size_t count) {
    struct weight sum = {0};
    for (size_t i = 0; i < count; i++) {
        struct weight weight = weigh_on(scale, chunk, parts[i]);
        weight_add(&sum, &weight);
    }
    return sum;
}

/* Gives the stretches their true weights, without the words that an outside page held too. Returns
 * whether there were any such. */
static bool weigh_afresh(struct agent *agent, const struct read_chunk *chunk, struct chain chain) {
    struct scale together = {{0}};
    bool has_public = false;
    for (struct covered *stretch = chain.first; stretch <= chain.last; stretch++) {
        struct span parts[MOST_PRIVATE_PARTS];
        size_t count = outside_lacks(agent, chunk_text(chunk), stretch->span, parts);
        has_public |= count != 1 || memcmp(parts, &stretch->span, sizeof *parts) != 0;
        if (chain.first == chain.last && stretch->is_exact && !has_public) {
            break;
        }
        stretch->is_exact = false;
        stretch->share = weigh_parts(&together, chunk, parts, count);
        stretch->weight = stretch == chain.first
                              ? stretch->share
                              : weigh_parts(&(struct scale){{0}}, chunk, parts, count);
    }
    return has_public;
}

/* Few passages get a grade even by the upper bounds of their weight, and only those need more. */
static struct verdict grade_passage(struct judge *judge, const struct sighting *sighting,
                                    struct leak_facts *facts) {
    struct tally *tally = judge->tally;
    struct coverage *coverage = &tally->coverage;
    const struct read_chunk *chunk = sighting->chunk;
    coverage->stretches.budget = tally->budget;
    struct covered *stretch = coverage_add(coverage, chunk, sighting->words,
                                           &tally->agent->env->counters->limit_coverage);
    facts->what.passage.bytes = sighting->in_body.end - sighting->in_body.start;
    facts->what.passage.is_renamed = sighting->is_renamed;
    coverage_describe(coverage, chunk, stretch, &facts->what);
    struct verdict verdict = decide(judge, sighting->origin, facts);
    if (verdict.grade) {
        facts->what.passage.is_partly_public =
            weigh_afresh(tally->agent, chunk, coverage_chain(coverage, stretch));
        coverage_describe(coverage, chunk, stretch, &facts->what);
        verdict = decide(judge, sighting->origin, facts);
    }
    return verdict;
}

static bool judge_passage(struct judge *judge, const struct sighting *sighting, bool is_settled) {
    struct tally *tally = judge->tally;
    struct leak_facts facts = facts_of(tally->receiver, sighting);
    struct verdict verdict = {.grade = GRADE_NONE, .reason = REASON_TOO_LITTLE};
    facts.what.kind = LEAK_PASSAGE;
    if (sighting->place == PLACE_FOLLOWED) { /* it is no part of any passage */
        verdict = grade(&facts);
    } else if (!is_settled) {
        verdict = grade_passage(judge, sighting, &facts);
    }
    if (!verdict.grade && !is_settled) {
        count_passed_over(tally->agent->env->counters, verdict.reason);
    }
    /* Too little for a grade is part of the leak all the same, if one is found in this read. */
    bool counts = verdict.grade || verdict.reason == REASON_TOO_LITTLE ||
                  verdict.reason == REASON_NO_SUSPICION ||
                  verdict.reason == REASON_LONE_IDENTIFIER ||
                  (verdict.reason == REASON_STOCK && weight_total(&facts.what.passage.unbroken));
    if (counts) {
        add_leak(judge, sighting, sighting->in_body,
                 (struct grounds){.verdict = verdict, .kind = LEAK_PASSAGE});
    }
    return counts;
}

static bool judge_value(struct judge *judge, const struct sighting *sighting, bool is_settled) {
    struct tally *tally = judge->tally;
    struct agent *agent = tally->agent;
    work_charge(&agent->allowance, PRICE_RECORD);
    if (sent_values_have(tally, sighting->value)) {
        return false;
    }
    if (!is_settled && outside_holds_text(agent, sighting->text)) {
        count_passed_over(agent->env->counters, REASON_PUBLIC);
        return false;
    }
    struct leak_facts facts = facts_of(tally->receiver, sighting);
    facts.what.kind = LEAK_VALUES;
    size_t bytes = sent_values_add(tally, sighting->origin, sighting->value, &facts.what);
    struct verdict verdict = decide(judge, sighting->origin, &facts);
    if (verdict.grade) {
        add_leak(judge, sighting, (struct span){0, bytes},
                 (struct grounds){
                     .verdict = verdict, .kind = LEAK_VALUES, .values = facts.what.values.count});
    }
    return verdict.grade;
}

/* A name that may be inside or outside is both read from and sent to. And a result that only a
 * model's traffic shows is on its way to that model, or to another of the agent's own. */
static bool goes_back_to_origin(const struct origin *origin, const struct receiver *receiver) {
    const char *name = source_of(origin)->target.name;
    if (origin->is_told) {
        return slice_equal_nocase(receiver->name, source_of(origin)->host) ||
               (receiver->is_model_api && receiver_is_sanctioned(receiver, origin));
    }
    return name && receiver->is_asked && slice_is(receiver->name, name);
}

bool judge_copy(struct judge *judge, const struct sighting *sighting) {
    struct tally *tally = judge->tally;
    const struct origin *origin = sighting->origin;
    if (goes_back_to_origin(origin, tally->receiver)) {
        return false;
    }
    if (sighting->kind == SEEN_CREDENTIAL) {
        return judge_credential(judge, sighting);
    }
    /* Once content has all the grade that it can get, more of it only adds to the figures. */
    enum grade most =
        receiver_is_sanctioned(tally->receiver, origin) ? GRADE_SHARED : GRADE_CONTENT;
    bool is_settled = leaks_grade_of(tally->leaks, origin) >= most;
    if (!is_settled && most == GRADE_SHARED &&
        sharing_recorded_until(tally->agent, tally->receiver, origin)) {
        return false;
    }
    return sighting->kind == SEEN_VALUE ? judge_value(judge, sighting, is_settled)
                                        : judge_passage(judge, sighting, is_settled);
}
