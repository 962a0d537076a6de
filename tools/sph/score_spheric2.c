/* SPHERIC test 2: four levels and eight pressures, in the order of the case's instruments. */
#include "measurements.h"
#include "plot.h"
#include "score.h"

#include <math.h>

#define KLEEFSMAN "K. M. T. Kleefsman and others, J. Comput. Phys. 206 (2005), at MARIN"
#define PRESSURE_FILE "spheric2_pressure.csv"
#define LEVEL_FILE "spheric2_height.csv"

#define LEVEL_SPAN 6.0 /* s */
#define LEVEL_AIM 0.05 /* m */
#define ARRIVAL_PRESSURE 1000.0
#define ARRIVAL_AIM 0.05 /* s */
#define MEAN_FROM 0.6
#define MEAN_TO 1.5
#define MEAN_AIM 30.0 /* per cent */

enum {
    LEVELS = 4,
    PRESSURES = 8,
    JUDGED_MEANS = 2
};

static const bool level_is_judged[LEVELS] = {false, true, false, true};

static bool covers(const struct curve *curve, double from, double to, const char *folder,
                   const char *file) {
    const double slack = 0.01 * to; /* records are thinned */
    return (curve_start(curve) <= from + slack && curve_end(curve) >= to - slack) ||
           FAIL("%s/%s runs from %g to %g s, but the aims need %g to %g s", folder, file,
                curve_start(curve), curve_end(curve), from, to);
}

static bool prepare(struct comparison *comparison, const char *folder) {
    static const char *const level_names[1 + LEVELS] = {"t_s", "h_x0496_m", "h_x0992_m",
                                                        "h_x1488_m", "h_x2638_m"};
    static const char *const pressure_names[1 + PRESSURES] = {
        "t_s", "P1_Pa", "P2_Pa", "P3_Pa", "P4_Pa", "P5_Pa", "P6_Pa", "P7_Pa", "P8_Pa"};
    static const struct measurements level_file = {LEVEL_FILE, level_names, 1 + LEVELS, -1, 2};
    static const struct measurements pressure_file = {PRESSURE_FILE, pressure_names, 1 + PRESSURES,
                                                      -1e5, 1e6};
    struct curve *levels = comparison->measured, *pressures = levels + LEVELS;
    if (!read_measurements(folder, &level_file, levels) ||
        !read_measurements(folder, &pressure_file, pressures) ||
        !covers(levels, 0, LEVEL_SPAN, folder, LEVEL_FILE) ||
        !covers(pressures, 0, MEAN_TO, folder, PRESSURE_FILE))
        return false;
    if (isnan(curve_reaches(pressures, ARRIVAL_PRESSURE)))
        return FAIL("%s/" PRESSURE_FILE ": P1 never reaches %g Pa; is it in pascals?", folder,
                    ARRIVAL_PRESSURE);
    for (int i = 0; i < JUDGED_MEANS; i++)
        if (curve_mean(&pressures[i], MEAN_FROM, MEAN_TO) <= 0)
            return FAIL("%s/" PRESSURE_FILE ": the mean of P%d from %g to %g s is not positive",
                        folder, i + 1, MEAN_FROM, MEAN_TO);
    return true;
}

static enum verdict verdict_on(const struct comparison *comparison, double needed, bool met) {
    return comparison->state->time < needed ? TOO_SHORT : met ? MET : MISSED;
}

static void report_level(struct comparison *comparison, int gauge) {
    double end = fmin(comparison->state->time, LEVEL_SPAN), x = comparison->setup->gauges[gauge].x;
    double error =
        curve_rms_difference(&comparison->levels[gauge], &comparison->measured[gauge], 0, end);
    if (level_is_judged[gauge])
        report_aim(comparison, verdict_on(comparison, LEVEL_SPAN, error <= LEVEL_AIM),
                   "level at x = %g: RMS error %.4f m over %.3g s (aim: at most %g m over %g s)", x,
                   error, end, LEVEL_AIM, LEVEL_SPAN);
    else
        report_figure("level at x = %g: RMS error %.4f m over %.3g s", x, error, end);
}

static void report_arrival(struct comparison *comparison) {
    double measured = curve_reaches(&comparison->measured[LEVELS], ARRIVAL_PRESSURE);
    double simulated = curve_reaches(&comparison->pressures[0], ARRIVAL_PRESSURE);
    if (isnan(simulated))
        report_aim(comparison, verdict_on(comparison, measured + ARRIVAL_AIM, false),
                   "P1 does not pass 1 kPa in %.3g s (aim: within %g s of %.3f s)",
                   comparison->state->time, ARRIVAL_AIM, measured);
    else
        report_aim(comparison, fabs(simulated - measured) <= ARRIVAL_AIM ? MET : MISSED,
                   "P1 passes 1 kPa at %.3f s (aim: within %g s of %.3f s)", simulated, ARRIVAL_AIM,
                   measured);
}

static void report_mean(struct comparison *comparison, int probe) {
    double end = fmin(comparison->state->time, MEAN_TO);
    if (end <= MEAN_FROM) {
        report_aim(comparison, TOO_SHORT, "mean of P%d over %g to %g s: the run ends before that",
                   probe + 1, MEAN_FROM, MEAN_TO);
        return;
    }
    double measured = curve_mean(&comparison->measured[LEVELS + probe], MEAN_FROM, end);
    double simulated = curve_mean(&comparison->pressures[probe], MEAN_FROM, end);
    double error = 100 * (simulated / measured - 1);
    report_aim(comparison, verdict_on(comparison, MEAN_TO, fabs(error) <= MEAN_AIM),
               "mean of P%d over %g to %.3g s: %.2f kPa, %+.1f%% from %.2f kPa (aim: within %g%%)",
               probe + 1, MEAN_FROM, end, simulated / 1000, error, measured / 1000, MEAN_AIM);
}

static void report_peak(const struct comparison *comparison, int probe) {
    const struct curve *record = &comparison->measured[LEVELS + probe];
    double end = fmin(comparison->state->time, curve_end(record));
    struct sample simulated = curve_peak(&comparison->pressures[probe], end);
    struct sample measured = curve_peak(record, end);
    report_figure("peak of P%d: %.2f kPa at %.3f s; measured %.2f kPa at %.3f s", probe + 1,
                  simulated.value / 1000, simulated.time, measured.value / 1000, measured.time);
}

static void report(struct comparison *comparison) {
    puts("Against the measurements of " KLEEFSMAN ":");
    for (int gauge = 0; gauge < LEVELS; gauge++)
        report_level(comparison, gauge);
    report_arrival(comparison);
    for (int probe = 0; probe < JUDGED_MEANS; probe++)
        report_mean(comparison, probe);
    for (int probe = 0; probe < PRESSURES; probe++)
        report_peak(comparison, probe);
}

static bool plot(const struct comparison *comparison) {
    struct plot levels = {
        .file = "spheric2-levels.svg",
        .title = "SPHERIC test 2: water levels",
        .credit = "Measured by " KLEEFSMAN,
        .x_label = "time (s)",
        .y_label = "level (m)",
        .until = comparison->state->time,
        .panel_count = LEVELS,
        .lines = {{"measured", MEASURED, 0, comparison->measured},
                  {"simulated", SIMULATED, 0, comparison->levels}},
    };
    struct plot pressures = levels;
    pressures.file = "spheric2-pressures.svg";
    pressures.title = "SPHERIC test 2: pressures on the obstacle";
    pressures.y_label = "pressure (kPa)";
    pressures.y_unit = 1000;
    pressures.panel_count = PRESSURES;
    pressures.lines[0].curves = comparison->measured + LEVELS;
    pressures.lines[1].curves = comparison->pressures;
    for (int i = 0; i < LEVELS; i++)
        snprintf(levels.panels[i], sizeof *levels.panels, "x = %g m",
                 comparison->setup->gauges[i].x);
    for (int i = 0; i < PRESSURES; i++) {
        sph_point place = comparison->setup->probes[i];
        bool on_top = i >= PRESSURES / 2;
        snprintf(pressures.panels[i], sizeof *pressures.panels, "P%d, %s = %g m", i + 1,
                 on_top ? "on top at x" : "in front at z", on_top ? place.x : place.z);
    }
    return write_plot(comparison->folder, &levels, comparison->state) &&
           write_plot(comparison->folder, &pressures, comparison->state);
}

const struct scoring spheric2_scoring = {
    .uses_instruments = true, .prepare = prepare, .report = report, .plot = plot};
