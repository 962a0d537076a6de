# shellcheck shell=bash disable=SC2154 # scripts/bench sets the options
# The Python package. With --built, it must be installed for the python3 on the PATH, with Dask.

run_python() {
    local python=$PYTHON_VENV/bin/python
    [ -z "$built" ] || python=python3
    timeout --foreground -k 2 900 "$python" "$@"
}

# Each line that bench/python/costs.py prints becomes a series.
measure_python() {
    local name figure
    run_python bench/python/costs.py "$@" >"$work/output" || failed $? costs.py "$@"
    while read -r name figure; do
        echo "$figure" >"$work/python.$name"
    done <"$work/output"
}

has_cupy() {
    has_gpu || return
    run_python -c 'import cupy' 2>/dev/null || { echo "CuPy is not installed." && false; }
}

python_ratio() { ratio "$(median "python.$1")" "$(median "python.$2")"; }

section_python_tasks() {
    local name
    echo "Trivial Python tasks, in µs each: the median of five rounds in one run"
    measure_python tasks
    for name in independent chain round-robin ThreadPoolExecutor Dask Dask-graph; do row "$name" "python.$name"; done
    for name in independent chain round-robin; do
        target "Python, $name, over ThreadPoolExecutor" "$(python_ratio $name ThreadPoolExecutor)" '<=' 0.333
        target "Python, $name, over Dask" "$(python_ratio $name Dask)" '<=' 0.05
    done
    measure_python memory 10000000
    row 'MiB after 10⁶ tasks' python.early
    row 'MiB after 10⁷ tasks' python.late
    target "Python's peak after 10⁷ tasks, over that after 10⁶" "$(python_ratio late early)" '<=' 1.05
    has_cupy || return 0
    measure_python gpu-tasks
    row 'a CuPy operation' python.alone
    row 'the same as a task' python.task python.alone
    target "a CuPy task over its operation alone" "$(python_ratio task alone)" '<=' 2
}

# compare_cholesky cpu|gpu N TILE, against the best of bench/cholesky's rows for Rigel.
compare_cholesky() {
    echo "Cholesky of order $2 in tiles of $3 ($1), in Gflop/s: the median of three rounds"
    report cholesky "$@" >"$work/output"
    sed -nE 's/^  Rigel.* ([0-9]+) Gflop.*/\1/p' "$work/output" | sort -n | tail -n 1 >"$work/python.c"
    measure_python cholesky "$@"
    row C python.c
    row Python "python.$1" python.c
    target "Python's Cholesky ($1) over C's" "$(python_ratio "$1" c)" '>=' 0.9
}

section_python_cholesky() {
    compare_cholesky cpu 16384 1024
    measure_python cholesky dask 16384 1024
    row Dask python.dask python.c
    target "Python's Cholesky over Dask's" "$(python_ratio cpu dask)" '>' 1
    if has_cupy; then compare_cholesky gpu 32768 2048; fi
}
