#include "mask_command.h"

#include "base/address.h"
#include "base/text.h"
#include "mask_shapes.h"

static bool is_listed(struct slice word, const char *list) {
    for (struct slice rest = slice_of(list); rest.len;) {
        if (slice_equal(word, slice_split(&rest, ' '))) {
            return true;
        }
    }
    return false;
}

static bool is_common_word(struct slice word) {
    return is_listed(
        word,
        "| || && ; > >> < - -- \\ 2>&1 GET POST PUT HEAD PATCH DELETE aws az base64 bash cat cd "
        "clone cp curl "
        "docker echo env exec fetch gcloud get gh git grep head import install jq kubectl list "
        "login logs ls nc node npm "
        "npx pip pull push python python3 run s3 serve sh sleep ssh start sudo timeout uv uvx wget "
        "-fsSL -sS -sSL -sL -sk -sf -qO- -lc -ec -jar");
}

static bool takes_harmless_value(struct slice option) {
    return is_listed(option, "-h -m -X -o --host --hostname --port --model --config --output "
                             "--request --namespace --region "
                             "--max-time --timeout --url");
}

static bool is_file(struct slice word) {
    size_t dot = slice_find_last_byte(word, '.');
    bool is_named = slice_starts(word, "/") || slice_starts(word, "./") ||
                    slice_starts(word, "~/") ||
                    is_listed(slice_from(word, dot + 1),
                              "py js mjs cjs ts sh rb pl php jar json yaml yml toml txt conf");
    return is_named && slice_find_any(word, ":=@") == word.len;
}

static void add_url(struct buffer *out, struct slice url, size_t room) {
    mask_tokens(out, slice_take(&url, slice_find(url, SLICE("://")) + 3), SHORTEST_LABEL_TOKEN,
                room);
    size_t at_sign = slice_find_last_byte(url, '@');
    if (at_sign < url.len) {
        mask_all(out, slice_take(&url, at_sign).len);
    }
    mask_tokens(out, slice_take(&url, slice_find_any(url, "/?#;")), SHORTEST_LABEL_TOKEN, room);
    mask_path(out, slice_take(&url, slice_find_any(url, "?#")), UNSUSPECTED, room);
    buffer_add(out, slice_take(&url, 1));
    mask_query(out, url, BESIDE_LEAK, room);
}

static void add_value(struct buffer *out, struct slice word, struct slice option, size_t room) {
    size_t scheme_len = slice_find(word, SLICE("://"));
    bool is_short_option = option.len == 2 && !is_listed(option, "-c -s -L -k -v -i --");
    bool may_be_secret =
        is_private_name(option) || (is_short_option && is_listed(option, "-a -p -P -w -u -d"));
    struct address address;
    if (scheme_len < size_min(word.len, 12) && !may_be_secret) {
        add_url(out, word, room);
    } else if (takes_harmless_value(option) && slice_find_any(word, "=@") == word.len) {
        mask_tokens(out, word, SHORTEST_LABEL_TOKEN, room);
    } else if (is_file(word) && (!may_be_secret || slice_ends_nocase(word, ".py"))) {
        mask_path(out, word, UNSUSPECTED, room);
    } else if (!word.len || (is_common_word(word) && !may_be_secret) ||
               address_parse(word, &address)) {
        buffer_add(out, word);
    } else {
        mask_all(out, word.len);
    }
}

/* Returns the option, if the next word may be its value. */
static struct slice add_word(struct buffer *out, struct slice word, struct slice option,
                             size_t room) {
    if (!slice_starts(word, "-") || is_common_word(word)) {
        add_value(out, word, slice_starts(word, "-") ? NO_BYTES : option, room);
        return word.len && !slice_is(word, "\\") ? NO_BYTES : option;
    }
    bool is_long = slice_starts(word, "--");
    struct slice name = slice_take(&word, is_long ? slice_find_byte(word, '=') : 2);
    mask_tokens(out, name, SHORTEST_PIECE, room);
    if (is_long && word.len) {
        buffer_add(out, slice_take(&word, 1));
        add_value(out, word, name, room);
    } else if (word.len) {
        mask_all(out, word.len);
    }
    return word.len ? NO_BYTES : name;
}

void mask_command(struct buffer *out, struct slice line, size_t room) {
    struct slice option = NO_BYTES;
    mask_path(out, slice_take(&line, slice_find_any(line, " \t\r\n")), UNSUSPECTED, room);
    while (line.len && out->len < room) {
        struct slice between = slice_take(&line, 1);
        buffer_add(out, line.len || !is_space(slice_at(between, 0)) ? between : NO_BYTES);
        option = add_word(out, slice_take(&line, slice_find_any(line, " \t\r\n\"'")), option, room);
    }
}
