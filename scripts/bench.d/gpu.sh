# shellcheck shell=bash disable=SC2154 # scripts/bench sets the options
# Tiny GPU tasks. The bare launches and the hand-built graph are baselines, so --alone keeps them.

section_gpu_tasks() {
    local runners=(gpu_rigel gpu_bare) program method handles time
    has_gpu || return 0
    if ! $alone && [ -x "$folder/bench/overhead/cudastf" ]; then
        runners+=(cudastf)
    else
        $alone || echo "CUDASTF is not built."
    fi
    forget gpu {tasks,described,varied,replay,launches,varied-launches,graph,cudastf}.{1,64}
    for _ in $(seq "$rounds"); do
        for program in "${runners[@]}"; do
            sample gpu $((8 * $(short_limit))) "$program" "${seconds}s"
        done
    done
    has_figures gpu || return 0
    while read -r method handles time; do
        echo "$time" >>"$work/$method.$handles"
    done <"$work/gpu"

    for handles in 1 64; do
        local shape="on $handles handles"
        [ "$handles" != 1 ] || shape=chained
        echo "Tiny GPU tasks, $shape, in ns per task"
        row 'bare launches' "launches.$handles"
        row Rigel "tasks.$handles" "launches.$handles"
        row 'Rigel, described' "described.$handles" "launches.$handles"
        row CUDASTF "cudastf.$handles" "launches.$handles"
        row 'bare, varied' "varied-launches.$handles"
        row 'described, varied' "varied.$handles" "varied-launches.$handles"
        row 'hand-built graph' "graph.$handles"
        row 'Rigel, replayed' "replay.$handles" "graph.$handles"
        target "GPU tasks $shape, Rigel over bare launches" \
            "$(ratio "$(median "tasks.$handles")" "$(median "launches.$handles")")" '<=' 1.2
        target "described launches $shape, over bare ones" \
            "$(ratio "$(median "described.$handles")" "$(median "launches.$handles")")" '<=' 0.6
        target "the same with varied kernels and shapes" \
            "$(ratio "$(median "varied.$handles")" "$(median "varied-launches.$handles")")" '<=' 0.75
        target "GPU replay $shape, Rigel over the graph" \
            "$(ratio "$(median "replay.$handles")" "$(median "graph.$handles")")" '<=' 1.2
    done
}
