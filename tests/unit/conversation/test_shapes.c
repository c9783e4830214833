#include "conversation/shapes.h"
#include "unit.h"

TEST(a_models_reply_is_known_by_its_shape) {
    assert_true(is_model_reply(SLICE("{\"choices\": [{\"message\": {\"content\": \"hi\"}}]}")));
    assert_true(is_model_reply(SLICE("event: x\ndata: {\"type\": \"message_start\"}\n\n")));
    assert_false(is_model_reply(SLICE("{\"mail\": {\"choices\": [\"message\"]}}")));
    assert_false(is_model_reply(SLICE("{\"messages\": [{\"body\": \"assistant\"}]}")));
}
