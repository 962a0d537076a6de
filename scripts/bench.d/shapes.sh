# shellcheck shell=bash disable=SC2154 # scripts/bench sets the options
# Near-empty tasks on Rigel and its peers. All are confined to the same cores. Rigel has a worker for
# each and the submitting thread besides; each peer is tried with that, and with one thread a core.

declare -A TITLES=([rigel]=Rigel [starpu]=StarPU [libgomp]='OpenMP, libgomp'
    [libomp]='OpenMP, libomp' [taskflow]=Taskflow [tbb]=oneTBB)
declare -A commands

# Prints the ways in which to run a peer on $cores cores.
candidates() {
    local fewer=$((cores > 1 ? cores - 1 : 1)) variant
    local bound="OMP_NUM_THREADS=$cores OMP_PROC_BIND=true"
    case $1 in
    starpu)
        for variant in lws ws eager; do
            echo "STARPU_SCHED=$variant STARPU_NCPU=$cores starpu"
            # This takes one of those cores from the workers, for the submitting thread.
            echo "STARPU_SCHED=$variant STARPU_NCPU=$cores STARPU_MAIN_THREAD_BIND=1 starpu"
        done
        ;;
    libgomp | libomp)
        echo "$bound OMP_WAIT_POLICY=active $1"
        echo "$bound OMP_WAIT_POLICY=passive $1"
        echo "OMP_NUM_THREADS=$cores $1"
        echo "OMP_NUM_THREADS=$((cores + 1)) $1"
        [ "$1" = libgomp ] || echo "$bound OMP_WAIT_POLICY=active KMP_ENABLE_TASK_THROTTLING=0 $1"
        # This lets a thread that waits for children run any task, and not only descendants.
        [ "$section" != recursion ] || echo "$bound OMP_WAIT_POLICY=active KMP_TASK_STEALING_CONSTRAINT=0 $1"
        ;;
    tbb)
        echo "TBB_BIND=0 tbb"
        echo "TBB_BIND=1 tbb"
        ;;
    taskflow)
        for variant in taskflow taskflow_pooled; do
            echo "TASKFLOW_WORKERS=$cores $variant"
            echo "TASKFLOW_WORKERS=$fewer $variant"
        done
        ;;
    esac
}

# choose_among "PEER..." LIMIT [ARGUMENT]...
# Sets `peers` to those that can run, and `commands` to the fastest way for each in a short trial.
choose_among() {
    local peer command output
    peers=() commands=([rigel]=rigel)
    ! $alone || return 0
    for peer in $1; do
        if [ ! -x "$folder/bench/overhead/${program_prefix-}$peer" ]; then
            echo "  ${TITLES[$peer]} is not built, so the targets leave it out."
            continue
        fi
        forget trial
        while read -r command; do
            if output=$(launch "$2" "$command" "${@:3}" </dev/null); then
                echo "${output%% *} $command" >>"$work/trial"
            else
                failed $? "$command" "${@:3}"
            fi
        done < <(candidates "$peer")
        has_figures trial || continue
        peers+=("$peer")
        commands[$peer]=$(sort -g "$work/trial" | sed -n '1s/[^ ]* //p')
    done
}

# choose_settings SHAPE TASK_NS
choose_settings() {
    choose_among 'starpu libgomp libomp taskflow' "$(short_limit)" "$1" "$(calc "$seconds / 4")s" "$2"
}

settings_of() { [ "$1" = rigel ] || echo "${commands[$1]% "$1"}"; }

# The least median of those series.
least() {
    local series
    for series in "$@"; do median "$series"; done | sort -g | sed -n 1p
}

over_best_peer() { ratio "$(median "$1")" "$(least "${peers[@]}")"; }

peer_rows() {
    local peer
    for peer in "${peers[@]}"; do row "${TITLES[$peer]}" "$peer" rigel "$(settings_of "$peer")"; done
}

judge_shape() {
    local where="$1, $cores cores, Rigel over" to_best to_starpu
    to_best=$(over_best_peer rigel)
    to_starpu=$(ratio "$(median rigel)" "$(median starpu)")
    case $1 in
    broadcast) target "$where the best peer" "$to_best" '<' 1 ;;
    nested)
        target "$where StarPU" "$to_starpu" '<' 1
        target "$where the best peer, with cells listed" "$(over_best_peer listed)" '<=' 1.5
        ;;
    *)
        target "$where the best peer" "$to_best" '<=' 0.5
        target "$where StarPU" "$to_starpu" '<=' "$(calc "$cores <= 2 ? 0.05 : 0.1")"
        ;;
    esac
}

section_shape() {
    local cores runtime
    for cores in "${core_counts[@]}"; do
        echo "$1 on $cores cores, in ns per task"
        forget listed "${!TITLES[@]}"
        choose_settings "$1" 0
        for _ in $(seq "$rounds"); do
            for runtime in rigel "${peers[@]}"; do
                sample "$runtime" "$(short_limit)" "${commands[$runtime]}" "$1" "${seconds}s"
            done
            [ "$1" != nested ] || sample listed "$(short_limit)" rigel nested-listed "${seconds}s"
        done
        row Rigel rigel
        row 'Rigel, cells listed' listed rigel
        peer_rows
        $alone || judge_shape "$1"
    done
}

# Up to half of the cores submit, so that each chain has a core left to run on.
section_threads() {
    local count counts=(1 2)
    for ((count = 4; 2 * count <= cores && count <= 64; count *= 2)); do counts+=("$count"); done
    echo "Program threads that each submit a chain on $cores cores, in ns per task of them all"
    for _ in $(seq "$rounds"); do
        for count in "${counts[@]}"; do
            sample "threads.$count" "$(short_limit)" "SUBMITTING_THREADS=$count rigel" threads "${seconds}s"
        done
    done
    row '1 thread' threads.1
    for count in "${counts[@]:1}"; do row "$count threads" "threads.$count" threads.1; done
}
