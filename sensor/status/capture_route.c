#include "capture_route.h"

#include <sys/stat.h>

#define START "/incidents/"

static void answer_with_file(int fd, struct slice incident, enum completeness completeness,
                             struct answer *answer) {
    static const char *const words[] = {[CAPTURE_WHOLE] = "complete",
                                        [CAPTURE_GROWING] = "growing",
                                        [CAPTURE_INCOMPLETE] = "incomplete"};
    struct stat status = {0};
    char disposition[96];
    fstat(fd, &status);
    SET_TEXT(disposition, "attachment; filename=\"%.*s.pcapng\"", (int)incident.len,
             (const char *)incident.data);
    answer->type = "application/x-pcapng";
    answer->file = require_memory(MHD_create_response_from_fd64((uint64_t)status.st_size, fd));
    MHD_add_response_header(answer->file, "Content-Disposition", disposition);
    MHD_add_response_header(answer->file, "Egret-Capture", words[completeness]);
}

bool answer_capture(struct recorder *recorder, const struct stored *stored, const char *path,
                    struct answer *answer) {
    struct slice rest = slice_from(slice_of(path), strlen(START));
    struct slice incident = slice_split(&rest, '/');
    if (!slice_starts(slice_of(path), START) || !slice_is(rest, "capture")) {
        return false;
    }
    enum completeness completeness;
    int fd;
    if (!stored->sensor_name) {
        refuse(answer, MHD_HTTP_NOT_FOUND,
               "a console keeps no packets; ask the sensor in the incident's `capture_on`");
    } else if (!stored->has_token) {
        refuse(answer, MHD_HTTP_FORBIDDEN,
               "a capture holds secrets, so it needs a token; set EGRET_STATUS_TOKEN or "
               "status.token_file");
    } else if (!recorder) {
        refuse(answer, MHD_HTTP_NOT_FOUND, "no packets are kept; give --state and --evidence");
    } else if ((fd = recorder_open_capture(recorder, incident, &completeness)) >= 0) {
        answer_with_file(fd, incident, completeness, answer);
    } else if (completeness == CAPTURE_GROWING) {
        refuse(answer, MHD_HTTP_SERVICE_UNAVAILABLE, "its capture is not written yet; try again");
    } else {
        refuse(answer, MHD_HTTP_NOT_FOUND,
               completeness == CAPTURE_INCOMPLETE
                   ? "its capture could not be written: the disk was full or too slow"
                   : "no capture has that id; it may have been removed");
    }
    return true;
}
