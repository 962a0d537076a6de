# shellcheck shell=bash disable=SC2154 # scripts/bench sets the options
# Rigel's memory, its start, long runs, and what tracing costs.

measure_long_runs() {
    local count
    echo "$1 on $cores cores by number of tasks, in ns per task; the longest is run once"
    forget 1e5 1e6 1e7
    for _ in $(seq "$rounds"); do
        for count in 1e5 1e6; do sample "$count" 10 rigel "$1" "$count"; done
    done
    sample 1e7 30 rigel "$1" 1e7
    for count in 1e5 1e6 1e7; do row "$count" "$count" 1e5; done
    target "$1, time per task at 1e7 over the least before" \
        "$(ratio "$(median 1e7)" "$(least 1e5 1e6)")" '<=' 1.25
    target "$1, peak MiB of the process with 1e7 tasks" "$(median 1e7 3)" '<' 64
}

section_footprint() {
    measure_long_runs chain
    measure_long_runs stencil
    echo "Handles, run once, and a CPU-only start and stop on $cores cores, run $((3 * rounds)) times"
    forget handles start
    sample handles 20 footprint handles
    for _ in $(seq $((3 * rounds))); do sample start 5 footprint start; done
    row 'start and stop, ms' start
    target "bytes for each of a million handles" "$(median handles)" '<' 400
    target "start and stop in ms" "$(median start)" '<' 10
}

# The runs are long enough to fill the trace's buffers, so that writing the file counts.
section_tracing() {
    local shape added
    for shape in chain stencil; do
        echo "Tracing a million tasks of the $shape on $cores cores, in ns per task"
        forget plain traced
        for _ in $(seq "$rounds"); do
            sample plain 10 rigel "$shape" 1e6
            RIGEL_TRACE=$work/trace.json sample traced 20 rigel "$shape" 1e6
            has_figures trace.json || { failed 1 "RIGEL_TRACE left no trace" && return; }
            forget trace.json
        done
        row 'without a trace' plain
        row 'with RIGEL_TRACE' traced plain
        added=''
        if has_figures plain && has_figures traced; then added=$(calc "$(median traced) - $(median plain)"); fi
        target "$shape, ns that tracing adds to a task" "$added" '<' 100
    done
}
