/* What work costs an agent's allowance (work.h), in units of about a nanosecond.
 *
 * The prices only have to be right within a factor of two, so kinds of work that cost about the
 * same share one. */
#pragma once

enum price {
    /* For each byte. */
    PRICE_BYTE_COPIED = 1,    /* copied, hashed or compared */
    PRICE_BYTE_SCANNED = 2,   /* passed over by vector code, or written by an inflater */
    PRICE_BYTE_DECODED = 4,   /* unescaped, turned into words, or offered to every decoder */
    PRICE_BYTE_PARSED = 8,    /* taken by a parser that branches on it */
    PRICE_BYTE_EXAMINED = 24, /* weighed, or matched by a regular expression */
    PRICE_BYTE_UNPACKED = 48, /* unpacked and then searched, or taken by bzip2 or xz */

    /* For each thing. */
    PRICE_PROBE = 8,       /* a key tested against a table that was fetched ahead */
    PRICE_STEP = 30,       /* a turn of a parser's loop */
    PRICE_LOOKUP = 60,     /* a lookup that misses the cache */
    PRICE_CALL = 120,      /* starting a scan or a search, however short its text */
    PRICE_ITEM = 300,      /* a link, a token or a number that is looked at closely */
    PRICE_MATCH = 500,     /* a match that is placed and graded; also a packet */
    PRICE_RECORD = 1000,   /* something allocated, filled and filed */
    PRICE_SETUP = 3000,    /* a table of codes, a cipher's key, a search of all keys of XOR */
    PRICE_FINDING = 10000, /* a finding, or a handshake's worth of cryptography */
    PRICE_ARCHIVE = 40000, /* a decoder for bzip2 or xz */
    PRICE_RUNAWAY_PATTERN = 2000000, /* a regular expression that was stopped at its limit */
};
