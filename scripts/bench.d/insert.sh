# shellcheck shell=bash disable=SC2154 # scripts/bench sets the options
# One StarPU program, built against StarPU and against Rigel's layer.

section_insert() {
    local handles round
    for handles in 1 64; do
        echo "starpu_task_insert, with handles: $handles, on $cores cores, in ns per task"
        forget layer starpu
        for ((round = 0; round < rounds; round++)); do
            sample layer 60 "RIGEL_NCUDA=0 insert_rigel" "$handles" 1000000
            if ! $alone && [ -x "$folder/bench/overhead/insert_starpu" ]; then
                sample starpu 120 insert_starpu "$handles" 200000
            fi
        done
        row Rigel layer
        row StarPU starpu layer
        target "StarPU's insert over Rigel's with handles: $handles" \
            "$(ratio "$(median starpu)" "$(median layer)")" '>=' 10
    done
}
