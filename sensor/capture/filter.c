#include "filter.h"

#include <pcap.h>

struct program {
    int link_type;
    struct bpf_program code;
};

struct filter {
    const char *expression;
    struct program *programs;
    size_t count;
};

static bool compile(const char *expression, int link_type, struct bpf_program *code,
                    struct problem *problem) {
    enum { LINKTYPE_RAW = 101, BSD_RAW = 14, SNAP_LENGTH = 262144 };
    pcap_t *dead = require_memory(pcap_open_dead(
        link_type == LINKTYPE_RAW || link_type == BSD_RAW ? DLT_RAW : link_type, SNAP_LENGTH));
    bool compiled = pcap_compile(dead, code, expression, 1, PCAP_NETMASK_UNKNOWN) == 0;
    if (!compiled) {
        problem_set(problem, "bad filter \"%s\": %s; see pcap-filter(7)", expression,
                    pcap_geterr(dead));
    }
    pcap_close(dead);
    return compiled;
}

/* Live, the kernel lifts a VLAN tag before it filters. A file's frames get the same treatment. */
static bool compile_for_file(const char *expression, struct program *program,
                             struct problem *problem) {
    struct buffer both = {0};
    buffer_printf(&both, "(%s) or (vlan and (%s))", expression, expression);
    bool sees_through_tags = program->link_type == DLT_EN10MB && !strstr(expression, "vlan");
    bool compiled = (sees_through_tags &&
                     compile(buffer_string(&both), program->link_type, &program->code, problem)) ||
                    compile(expression, program->link_type, &program->code, problem);
    buffer_free(&both);
    return compiled;
}

struct filter *filter_new(const char *expression, struct problem *problem) {
    struct bpf_program code;
    if (!compile(expression, DLT_LINUX_SLL2, &code, problem) &&
        !compile(expression, DLT_EN10MB, &code, problem)) {
        return NULL;
    }
    pcap_freecode(&code);
    struct filter *filter = allocate(sizeof *filter);
    filter->expression = expression;
    return filter;
}

void filter_free(struct filter *filter) {
    if (filter) {
        for (size_t i = 0; i < filter->count; i++) {
            pcap_freecode(&filter->programs[i].code);
        }
        free(filter->programs);
        free(filter);
    }
}

enum filter_result filter_apply(struct filter *filter, const struct frame *frame,
                                struct problem *problem) {
    if (!link_type_supported(frame->link_type)) {
        return FILTER_PASS; /* to be counted as such */
    }
    size_t i = 0;
    while (i < filter->count && filter->programs[i].link_type != frame->link_type) {
        i++;
    }
    if (i == filter->count) {
        struct program program = {.link_type = frame->link_type};
        if (!compile_for_file(filter->expression, &program, problem)) {
            return FILTER_ERROR;
        }
        *ARRAY_ADD(filter->programs, filter->count) = program;
    }
    struct pcap_pkthdr header = {.caplen = (uint32_t)frame->bytes.len,
                                 .len = (uint32_t)frame->wire_len};
    return pcap_offline_filter(&filter->programs[i].code, &header, frame->bytes.data) ? FILTER_PASS
                                                                                      : FILTER_DROP;
}
