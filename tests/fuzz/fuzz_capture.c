/* pcap, pcapng and gzip; links, tunnels, IP and fragments; DNS. */
#include "egret/dns.h"
#include "fuzz.h"

/* From a copy of exactly its size, so that a read past the frame is caught. */
static void decode(void *decoder, const struct frame *frame) {
    struct frame exact = *frame;
    struct packet packet;
    struct dns_message message;
    void *copy = memcpy(allocate(frame->bytes.len), frame->bytes.data, frame->bytes.len);
    exact.bytes.data = copy;
    if (packet_decode(decoder, &exact, 1, &packet)) {
        dns_parse(packet.payload, &message);
    }
    free(copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct limits limits = limits_default();
    struct counters counters = {0};
    struct packet_decoder *decoder = packet_decoder_new(&limits, &counters, 1);
    read_as_capture(slice_make(data, size), decode, decoder);
    packet_decoder_free(decoder);
    return 0;
}
