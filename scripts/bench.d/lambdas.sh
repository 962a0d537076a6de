# shellcheck shell=bash disable=SC2154 # scripts/bench sets the options
# rigel.hpp: its tasks beside those of C, and its solvers beside CUDASTF's and plain CUDA's.

section_cpp_tasks() {
    local shape
    for shape in chain round-robin stencil nested-listed; do
        echo "$shape on $cores cores, in ns per task"
        forget c lambdas
        for _ in $(seq "$rounds"); do
            sample c "$(short_limit)" rigel "$shape" "${seconds}s"
            sample lambdas "$(short_limit)" lambdas "$shape" "${seconds}s"
        done
        row C c
        row 'C++ lambdas' lambdas c
        target "$shape, C++ over C" "$(ratio "$(median lambdas)" "$(median c)")" '<=' 1.2
    done
}

lines_of_code() { grep -cvE '^ *(//|$)' "$1"; }

# Each program has its own run of the plain solvers, which it checks its results against.
run_cpp_solvers() {
    local solver side own plain
    limited 60 "$folder/bench/lambdas/$1" >"$work/output" || failed $? "bench/lambdas/$1"
    while read -r solver side own plain; do
        echo "$own" >>"$work/$1.$solver.$side"
        echo "$plain" >>"$work/plain.$solver.$side"
    done <"$work/output"
}

section_cpp_solvers() {
    local solver ours theirs
    for solver in heat cg; do
        ours=$(lines_of_code "examples/cpp/$solver.cpp")
        theirs=$(lines_of_code "bench/lambdas/${solver}_cudastf.cu")
        echo "$solver has $ours lines with rigel.hpp, and $theirs with CUDASTF"
        target "$solver, Rigel's lines" "$ours" '<=' "$theirs"
    done
    has_gpu || return 0
    forget {rigel,cudastf,plain}.{heat,cg}.{512,4096}
    run_cpp_solvers rigel
    if ! $alone && [ -x "$folder/bench/lambdas/cudastf" ]; then
        run_cpp_solvers cudastf
    else
        $alone || echo "CUDASTF is not built."
    fi
    for solver in {heat,cg}.{512,4096}; do
        echo "${solver%.*} on ${solver#*.}² cells, in µs per step: the median within one run"
        row 'plain CUDA' "plain.$solver"
        row rigel.hpp "rigel.$solver" "plain.$solver"
        row CUDASTF "cudastf.$solver" "plain.$solver"
        $alone || target "${solver/./ on }², Rigel over CUDASTF" \
            "$(ratio "$(median "rigel.$solver")" "$(median "cudastf.$solver")")" '<' 1
    done
}
