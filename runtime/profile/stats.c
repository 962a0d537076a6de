#include "profile/stats.h"

#include "base/log.h"
#include "data/spilling.h"
#include "graph/codelet.h"
#include "profile/diagnosis.h"

static void print_heading(const char *what) {
    log_line(LOG_OFF, "%-32s %10s %10s %10s %11s", what, "count", "time", "each", "bytes");
}

static void print_row(const char *name, struct usage usage) {
    log_line(LOG_OFF, "  %-30s %10llu %10s %10s %11s", name, (unsigned long long)usage.tasks,
             duration_of(usage.time).chars,
             usage.tasks ? duration_of(usage.time / (nanos)usage.tasks).chars : "-",
             bytes_of(usage.bytes).chars);
}

static void print_codelet_on(const struct codelet *codelet, const char *place, int first_worker,
                             int count) {
    struct usage sum = codelet_usage(codelet, first_worker, count);
    if (sum.tasks)
        print_row(phrase_of("%.120s on %s", codelet_label(codelet).chars, place).chars, sum);
}

void stats_print(nanos run_time) {
    log_line(LOG_OFF, "statistics after %s", duration_of(run_time).chars);
    print_heading("tasks by worker");
    for (int worker = 0; worker < worker_count(); worker++)
        print_row(worker_name(worker).chars, codelet_usage(NULL, worker, 1));
    print_heading("tasks by codelet");
    EACH_CODELET (codelet) {
        print_codelet_on(codelet, "CPUs", 0, cpus.count);
        for (int i = 0; i < devices.count; i++)
            print_codelet_on(codelet, devices.at[i]->name, stream_worker(devices.at[i]->streams),
                             devices.at[i]->stream_count);
    }
    struct lane_report in = spilling_report(LANE_IN), out = spilling_report(LANE_OUT);
    if (devices.count || in.copies || out.copies)
        print_heading("copies");
    for (int i = 0; i < devices.count; i++) {
        for (enum lane lane = LANE_IN; lane <= LANE_OUT; lane++) {
            struct lane_report report = transfer_report(devices.at[i], lane);
            print_row(
                phrase_of("%s %s", lane == LANE_IN ? "to" : "from", devices.at[i]->name).chars,
                (struct usage){report.copies, report.bytes, report.time});
        }
    }
    if (in.copies || out.copies) {
        print_row("to disk", (struct usage){out.copies, out.bytes, out.time});
        print_row("from disk", (struct usage){in.copies, in.bytes, in.time});
    }
    diagnosis_print();
}
