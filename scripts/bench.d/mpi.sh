# shellcheck shell=bash disable=SC2153,SC2154 # scripts/bench sets the options
# Ranks on this one machine: the cost of a hop, of replicated submission, Cholesky and SPH.

# on_ranks SERIES COUNT "[VARIABLE=VALUE]... PROGRAM" [ARGUMENT]...
# Adds the output of a program of bench/mpi, on the first $cores cores, to the series.
on_ranks() {
    local words cpus=${CPUS[*]:0:cores} libraries=$folder/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    read -r -a words <<<"$3"
    words[-1]=$folder/bench/mpi/${words[-1]}
    # mpirun itself must not get the collected libraries.
    timeout --foreground -k 2 60 env OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 \
        mpirun -n "$2" --oversubscribe --bind-to none --mca pml ob1 --mca btl self,vader \
        --mca osc sm --mca plm_rsh_agent false --mca mpi_yield_when_idle 0 \
        taskset -c "${cpus// /,}" env LD_LIBRARY_PATH="$libraries" OPENBLAS_NUM_THREADS=1 \
        "${words[@]}" "${@:4}" >>"$work/$1" </dev/null || failed $? "${@:3}"
}

has_ranks() {
    [[ -x $folder/bench/mpi/$1 && $(mpirun --version 2>/dev/null) == *'Open MPI'* ]] && return
    echo "bench/mpi/$1 is not built or Open MPI's mpirun is missing, so it is skipped."
    return 1
}

section_mpi_costs() {
    has_ranks costs || return 0
    # On few cores, StarPU's spinning threads wait for each other's time slices.
    local round name hops=$((cores >= 8 ? 10000 : 100))
    for ((round = 0; round < rounds; round++)); do
        on_ranks mpi-hop 2 costs hop "$hops"
        # Each rank of StarPU would bind its threads to the same cores.
        $alone || [ ! -x "$folder/bench/mpi/hop_starpu" ] ||
            on_ranks mpi-starpu 2 "STARPU_NCPU=1 STARPU_WORKERS_NOBIND=1 hop_starpu" "$hops"
    done
    echo "A chain that alternates between two ranks of one worker, on $cores cores, in us a hop:"
    row Rigel mpi-hop
    row StarPU-MPI mpi-starpu mpi-hop
    target "a hop, as a share of StarPU-MPI's" "$(ratio "$(median mpi-hop)" "$(median mpi-starpu)")" '<=' 0.5

    for name in passed pruned own message idle; do on_ranks "mpi-$name" 2 costs "$name"; done
    echo "Replicated submission of a task with three handles, in ns; one run each:"
    row "on another rank" mpi-passed
    row "the same with prunes" mpi-pruned
    row "on this rank" mpi-own
    row "a stream of messages" mpi-message
    target "percent of a core while a rank waits for a message" "$(median mpi-idle)" '<=' 1
}

section_mpi_cholesky() {
    has_ranks cholesky || return 0
    local side=$((cores >= 8 ? 16384 : 4096)) ranks=$((cores >= 4 ? 4 : 2)) best
    on_ranks mpi-whole 1 cholesky whole "$side" "$rounds"
    on_ranks mpi-tiles 1 cholesky tiles "$side" "$rounds"
    on_ranks mpi-ranks "$ranks" cholesky tiles "$side" "$rounds"
    echo "Cholesky, n = $side, on $cores cores, in Gflop/s:"
    row "one process" mpi-whole
    row "one rank" mpi-tiles mpi-whole
    row "$ranks ranks" mpi-ranks mpi-whole
    best=$(printf '%s\n' "$(median mpi-whole)" "$(median mpi-tiles)" | sort -g | tail -n 1)
    target "Cholesky on $ranks ranks, as a share of one process's best" \
        "$(ratio "$(median mpi-ranks)" "$best")" '>=' 0.85
}

section_mpi_sph() {
    has_ranks sph || return 0
    local round dp=0.01 ranks=$((cores >= 4 ? 4 : 2))
    [ "$cores" -ge 8 ] || dp=0.02
    for ((round = 0; round < rounds; round++)); do
        on_ranks mpi-sph-alone 1 sph "$dp"
        on_ranks mpi-sph-ranks "$ranks" sph "$dp"
    done
    echo "SPHERIC 2, dp = $dp m, on $cores cores, in million fluid particle-steps a second:"
    row "one process" mpi-sph-alone
    row "$ranks ranks" mpi-sph-ranks mpi-sph-alone
    target "SPH on $ranks ranks, as a share of one process" \
        "$(ratio "$(median mpi-sph-ranks)" "$(median mpi-sph-alone)")" '>=' 0.85
}
