/* Writes the filter of stock.h for these files to standard output: stock_fingerprint FILE... */
#include <stdio.h>

#include "proof/grade/stock.h"
#include "scan/words.h"

int main(int argc, char **argv) {
    static uint8_t filter[STOCK_FILTER_SIZE];
    static uint8_t text[MIB];
    struct words words = {0};
    for (int i = 1; i < argc; i++) {
        FILE *file = fopen(argv[i], "rb");
        if (!file) {
            perror(argv[i]);
            return 1;
        }
        words_extract(&words, slice_make(text, fread(text, 1, sizeof text, file)));
        stock_learn(filter, buffer_slice(&words.text));
        fclose(file);
    }
    words_free(&words);
    return fwrite(filter, sizeof filter, 1, stdout) != 1;
}
