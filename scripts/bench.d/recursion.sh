# shellcheck shell=bash disable=SC2154 # scripts/bench sets the options
# Recursive programs on Rigel and on the fork-join runtimes, all confined to the same cores.

RECURSION_PEERS=(tbb libomp taskflow)
RECURSION_LIMIT=120 # seconds for a run, which does all the work however short --seconds is

# compare_recursion WORK HEADING BOUND: the target is BOUND times the best peer's time.
compare_recursion() {
    local runtime
    echo "$2"
    forget sequential "${!TITLES[@]}"
    choose_among "${RECURSION_PEERS[*]}" "$RECURSION_LIMIT" "$1" "$(calc "$seconds / 4")s"
    commands[sequential]=sequential
    for _ in $(seq "$rounds"); do
        for runtime in rigel "${peers[@]}" sequential; do
            sample "$runtime" "$RECURSION_LIMIT" "${commands[$runtime]}" "$1" "${seconds}s"
        done
    done
    row Rigel rigel
    peer_rows
    row 'plain calls, one core' sequential rigel
    $alone || target "$1, $cores cores, Rigel over the best peer" "$(over_best_peer rigel)" '<=' "$3"
}

section_recursion() {
    # shellcheck disable=SC2034 # launch reads the prefix
    local cores stack program_prefix=recursion_
    # A peer's thread that waits runs any other task on top of its stack, so 8 MiB may not do.
    stack=$(ulimit -S -s)
    ulimit -S -s 262144 || true
    for cores in "${core_counts[@]}"; do
        compare_recursion fib "fib(30) on $cores cores, in ns per task" 1.5
        compare_recursion sort "The merge sort on $cores cores, in ms" 1
        compare_recursion search "The tree search on $cores cores, in ns per task" 1
    done
    ulimit -S -s "$stack"
}
