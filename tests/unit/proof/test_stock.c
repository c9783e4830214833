#include "proof/grade/stock.h"
#include "scan/words.h"
#include "unit.h"

#define LICENCE                                                                                \
    "Permission is hereby granted, free of charge, to any person obtaining a copy of this "    \
    "software"                                                                                 \
    " and associated documentation files (the \"Software\"), to deal in the Software without " \
    "restriction, including without limitation the rights to use, copy, modify, merge, publish"
#define OWN " The board will sell the northern plant to its largest rival before March. "

static size_t own_letters(const char *text) {
    struct words words = {0};
    size_t letters = 0;
    words_extract(&words, slice_of(text));
    for (struct span own = {0}; stock_next_own(buffer_slice(&words.text), words.text.len, &own);) {
        letters += own.end - own.start;
    }
    words_free(&words);
    return letters;
}

TEST(only_the_words_of_a_licence_are_stock) {
    size_t own = own_letters(OWN);
    assert_int_equal(own, 60);
    assert_in_range(own_letters(LICENCE), 0, 24);
    assert_in_range(own_letters(LICENCE OWN LICENCE), own - 16, own + 64);
}
