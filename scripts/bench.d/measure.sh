# shellcheck shell=bash disable=SC2154 # scripts/bench sets the options
# Running programs, keeping their figures in named series, and judging targets.

# One hardware thread of each core that this process may use.
list_cpus() {
    local range cpu siblings
    for range in $(taskset -pc $$ | sed 's/.*: //; s/,/ /g'); do
        for cpu in $(seq "${range%-*}" "${range#*-}"); do
            siblings=/sys/devices/system/cpu/cpu$cpu/topology/thread_siblings_list
            echo "$(cat "$siblings" 2>/dev/null || echo "$cpu") $cpu"
        done
    done | awk '!seen[$1]++ { print $2 }'
}
mapfile -t CPUS < <(list_cpus)

# limited SECONDS COMMAND...: only the programs get the collected libraries, not this script's tools.
limited() {
    local libraries=()
    [ ! -d "$folder/lib" ] || libraries=("LD_LIBRARY_PATH=$folder/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}")
    timeout --foreground -k 2 "$1" env "${libraries[@]}" "${@:2}"
}

gpu_is_in_use() { [[ $(limited 60 "$folder/tools/rigel" info) == *'cuda.status: in use'* ]]; }

has_gpu() {
    [ -n "${gpu_found-}" ] || { gpu_is_in_use && gpu_found=true; } || gpu_found=false
    $gpu_found || echo "No GPU is in use, so the GPU figures of $section are skipped."
    $gpu_found
}

start_measuring() {
    work=$(mktemp -d)
    trap 'rm -r "$work"' EXIT
    SECONDS=0 held=0 missed=() failures=0
    export STARPU_HOME=$work STARPU_SILENT=1 STARPU_NCUDA=0 STARPU_NOPENCL=0 STARPU_WORKERS_GETBIND=1
    echo "CPU: $(sed -n '/^model name/ { s/.*: //p; q }' /proc/cpuinfo), ${#CPUS[@]} cores; $(uname -sr)"
    timeout 20 nvidia-smi --query-gpu=name,driver_version --format=csv,noheader 2>/dev/null |
        sed 's/^/GPU: /; s/, /, driver /' || true
    $alone || cat "$folder/peers.txt" 2>/dev/null || true
    env | sed -n 's/^RIGEL_/Not the default: &/p'
    echo "Figures are the median (range) of $rounds interleaved runs, unless they say otherwise."
}

finish_measuring() {
    printf '\n%d targets hold, %d are missed and %d runs failed, in %d s.\n' \
        "$held" ${#missed[@]} "$failures" "$SECONDS"
    [ ${#missed[@]} = 0 ] || printf '  missed: %s\n' "${missed[@]}"
    [ "$failures" = 0 ]
}

calc() { awk "BEGIN { print ($1) }"; }
is_true() { [ "$(calc "$1")" = 1 ]; }

# failed STATUS COMMAND...
failed() {
    local why="exit status $1"
    [ "$1" != 124 ] || why="out of time"
    echo "  FAILED ($why): ${*:2}"
    failures=$((failures + 1))
}

# report PROGRAM [ARGUMENT]...: for a program in bench/ that prints its own table.
report() {
    local program=$folder/bench/$1
    if [ ! -x "$program" ] || [[ $(limited 20 ldd "$program") == *'not found'* ]]; then
        echo "bench/$1 is not built or lacks a library, so it is skipped."
    else
        limited 1800 "$program" "${@:2}" || failed $? "$@"
    fi
}

# launch LIMIT "[VARIABLE=VALUE]... PROGRAM" [ARGUMENT]...
# Runs a program of bench/overhead on the first $cores cores, for at most LIMIT seconds. Its name
# is PROGRAM after $program_prefix, if the section sets one.
launch() {
    local words cpus=${CPUS[*]:0:cores}
    read -r -a words <<<"$2"
    words[-1]=$folder/bench/overhead/${program_prefix-}${words[-1]}
    limited "$1" taskset -c "${cpus// /,}" env "${words[@]}" "${@:3}"
}

# sample SERIES LIMIT COMMAND [ARGUMENT]...: adds the output of a launch to the series.
sample() {
    local output
    if output=$(launch "${@:2}"); then
        echo "$output" >>"$work/$1"
    else
        failed $? "${@:3}"
    fi
}

# The time limit of a run that should take $seconds.
short_limit() { echo $((5 + 10 * 10#0${seconds%.*})); }

has_figures() { [ -s "$work/$1" ]; }
forget() { rm -f "${@/#/$work/}"; }

# median SERIES [COLUMN]: prints nothing if every run failed.
median() {
    ! has_figures "$1" || cut -d ' ' -f "${2-1}" "$work/$1" | sort -g |
        awk '{ v[NR] = $1 } END { print (v[int((NR + 1) / 2)] + v[int(NR / 2) + 1]) / 2 }'
}

# ratio A B: prints nothing if either is missing.
ratio() { [[ -z $1 || -z $2 ]] || calc "$1 / $2"; }

# row LABEL SERIES [BASELINE SERIES] [NOTE]
row() {
    has_figures "$2" || return 0
    local range times=''
    range=$(sort -g "$work/$2" | awk 'NR == 1 { low = $1 } { high = $1 } END { print low "-" high }')
    if [ -n "${3-}" ] && has_figures "$3"; then
        times=$(printf '%.2fx' "$(ratio "$(median "$2")" "$(median "$3")")")
    fi
    printf '  %-22s %9.1f %-19s %8s  %s\n' "$1" "$(median "$2")" "($range)" "$times" "${4-}" |
        sed 's/ *$//'
}

# target WHAT VALUE COMPARISON BOUND
target() {
    local text
    if [ -z "$2" ]; then
        echo "  no figure: $1"
        return
    fi
    text=$(printf '%s: %.4g, target %s %s' "$1" "$2" "$3" "$4")
    if is_true "$2 $3 $4"; then
        held=$((held + 1))
        echo "  holds   $text"
    else
        missed+=("$text")
        echo "  MISSED  $text"
    fi
}
