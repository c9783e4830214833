/* The Model Context Protocol: JSON-RPC, over any of its HTTP transports. */
#pragma once

#include "base/json_value.h"
#include "conversation/part.h"

/* Hands over the call, if the members of a request are those of `tools/call`. */
void mcp_read_request(struct json_token method, struct json_token id, struct json_token params,
                      struct part_sink *sink);
/* Whether the text starts a reply in which a server describes itself, its tools or its prompts.
 * Those are meant for the model, and are no inside content. */
bool mcp_describes_server(struct slice text);
