/* A login to a provider. The key that it yields is the agent's own, unless the agent logged in with
 * something that outside text gave it. */
#include "agent/issued_keys.h"
#include "policy/cloud.h"
#include "transfer_parts.h"

#define MOST_OF_LOGIN (32 * KIB)

struct login {
    struct content content[2];
    struct buffer text[2];
};

void login_begin(struct transfer *transfer, enum side side, const struct message_info *message) {
    struct budget *budget = transfer->connection->session.budget;
    if (side == CLIENT && message->head && transfer->has_receiver &&
        !transfer->receiver.is_forged &&
        is_login_endpoint(transfer->receiver.name, transfer->request.path)) {
        transfer->login = budget_allocate(budget, sizeof *transfer->login);
        transfer->login->text[CLIENT] = transfer->login->text[SERVER] =
            (struct buffer){.budget = budget, .secret = true};
        buffer_add(&transfer->login->text[CLIENT],
                   http_header_value(message->head, "authorization"));
        buffer_add_byte(&transfer->login->text[CLIENT], ' ');
        buffer_add(&transfer->login->text[CLIENT], transfer->request.query);
        buffer_add_byte(&transfer->login->text[CLIENT], ' ');
    }
    if (transfer->login) {
        content_free(&transfer->login->content[side]);
        content_init(&transfer->login->content[side], message->codings, MOST_OF_LOGIN,
                     agent_content_env(transfer->agent, budget));
    }
}

static void gather(void *text, struct slice bytes) {
    buffer_add(text, bytes);
}

void login_data(struct transfer *transfer, enum side side, struct slice bytes) {
    if (transfer->login->content[side].env.limits) {
        content_feed(&transfer->login->content[side], bytes, gather, &transfer->login->text[side]);
    }
}

void login_end(struct transfer *transfer) {
    struct login *login = transfer->login;
    if (transfer->status == 200 &&
        !login_is_planted(transfer->agent, buffer_slice(&login->text[CLIENT]),
                          transfer->receiver.name)) {
        keys_note_issued(transfer->agent, buffer_slice(&login->text[SERVER]));
    }
    for (enum side side = CLIENT; side <= SERVER; side++) {
        content_free(&login->content[side]);
        buffer_free(&login->text[side]);
    }
    budget_free(transfer->connection->session.budget, login, sizeof *login);
    transfer->login = NULL;
}
