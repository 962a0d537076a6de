# shellcheck shell=bash disable=SC2153,SC2154 # scripts/bench sets the options
# Installing the peers, building what the chosen sections need, and collecting it for another host.

is_chosen() {
    local name
    for name in "$@"; do
        [[ " ${sections[*]} " != *" $name "* ]] || return 0
    done
    return 1
}

make_quietly() { make -s -C "$folder" -j "$(nproc)" V=0 "$@" >/dev/null; }

# Taskflow and CUDASTF are headers alone.
need_conda_packages() {
    local tool
    [ ! -d "$folder/conda/include/taskflow" ] || return 0
    if tool=$(command -v micromamba || command -v mamba || command -v conda); then
        echo "Installing from conda-forge: taskflow cccl" >&2
        "$tool" create -q -y -p "$folder/conda" --override-channels -c conda-forge taskflow cccl >/dev/null &&
            return
    fi
    echo "Taskflow and CUDASTF are left out: they come from conda-forge, by micromamba or conda." >&2
    return 1
}

describe_peers() {
    local package
    [ -z "$starpu" ] || echo "StarPU $(pkg-config --modversion "$starpu")"
    echo "libgomp of gcc $(gcc -dumpfullversion)"
    ! command -v clang >/dev/null || echo "libomp of clang $(clang -dumpversion)"
    ! pkg-config --exists tbb || echo "oneTBB $(pkg-config --modversion tbb)"
    for package in "$folder"/conda/conda-meta/{taskflow,cccl}-*.json; do
        [ ! -f "$package" ] || basename "$package" | cut -d - -f 1,2 --output-delimiter ' '
    done
}

# A peer that does not build is left out, and the sections say so.
build_peers() {
    local peers=() name
    starpu=$(pkg-config --list-all | grep -o '^starpu-1\.[0-9]' | sort | tail -n 1) || true
    if is_chosen "${SHAPES[@]}" efficiency; then
        peers+=(starpu libgomp libomp)
        if need_conda_packages; then peers+=(taskflow taskflow_pooled); fi
    fi
    if is_chosen recursion; then
        peers+=(recursion_tbb recursion_libomp)
        if need_conda_packages; then peers+=(recursion_taskflow recursion_taskflow_pooled); fi
    fi
    if is_chosen insert; then peers+=(insert_starpu); fi
    if [[ " ${programs[*]} " == */gpu_bare\ * ]] && { [ -n "$collected" ] || gpu_is_in_use; }; then
        if need_conda_packages; then peers+=(cudastf); fi
    fi
    if [[ " ${programs[*]} " == *" bench/lambdas/rigel "* ]] && { [ -n "$collected" ] || gpu_is_in_use; } &&
        need_conda_packages && make_quietly bench/lambdas/cudastf; then
        programs+=(bench/lambdas/cudastf)
    fi
    if [[ " ${programs[*]} " == *" bench/mpi/costs "* ]] &&
        make_quietly STARPU_PACKAGE="$starpu" bench/mpi/hop_starpu; then
        programs+=(bench/mpi/hop_starpu)
    fi
    [ ${#peers[@]} -gt 0 ] || return 0
    make_quietly -k STARPU_PACKAGE="$starpu" "${peers[@]/#/bench/overhead/}" || true
    for name in "${peers[@]/#/bench/overhead/}"; do
        [ ! -x "$folder/$name" ] || programs+=("$name")
    done
    echo "Peers: $(describe_peers | paste -sd , | sed 's/,/, /g')" >"$folder/peers.txt"
}

build_sections() {
    local section name available
    if ! $alone && is_chosen "${SHAPES[@]}" efficiency insert; then
        need_packages libstarpu-dev clang libomp-dev
    fi
    if ! $alone && is_chosen recursion; then need_packages libtbb-dev clang libomp-dev; fi
    if ! $alone && is_chosen mpi-costs; then need_packages libstarpu-dev; fi
    if is_chosen python-tasks python-cholesky && [ -z "$collected" ]; then
        need_packages python3-dev python3-venv
        install_python bench
    fi
    if is_chosen cholesky mpi-cholesky python-cholesky; then need_packages libopenblas-dev liblapacke-dev; fi
    if is_chosen mpi-costs mpi-cholesky mpi-sph; then need_packages libopenmpi-dev openmpi-bin; fi
    if is_chosen checkpoint; then need_packages libhdf5-dev; fi
    echo "Building in build/ ..." >&2
    if is_chosen cholesky mpi-costs mpi-cholesky mpi-sph checkpoint python-cholesky || [ ! -f "$folder/Makefile" ]; then build "$folder"; fi

    available=" $(make_variable "$folder" noinst_PROGRAMS) "
    programs=(tools/rigel)
    for section in "${sections[@]}"; do
        for name in ${PROGRAMS[$section]}; do
            [[ $available != *" $name "* || " ${programs[*]} " == *" $name "* ]] || programs+=("$name")
        done
    done
    make_quietly "${programs[@]}"
    $alone || build_peers
}

# The other host supplies the C and C++ libraries, CUDA's, MPI's, and the large ones of bench/cholesky.
HOST_LIBRARIES='^lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s|cu[a-zA-Z]*|nv[a-zA-Z]*|[a-z]*blas|lapacke?|tmglib|gfortran|quadmath|mpi|mpi_cxx|open-pal|open-rte|event_[a-z]*-[0-9.]*)\.so'

collect_into() {
    local name file library path
    [ "$1" != "$folder" ] || refuse "--build-only needs a folder other than build/"
    mkdir -p "$1/lib"
    for name in "${programs[@]}"; do
        file=$folder/$(dirname "$name")/.libs/$(basename "$name") # behind libtool's wrapper script
        [ -f "$file" ] || file=$folder/$name
        install -D -s "$file" "$1/$name"
        while read -r library _ path _; do
            [[ $path != /* || $library =~ $HOST_LIBRARIES ]] || install -s "$path" "$1/lib/$library"
        done < <(LD_LIBRARY_PATH=$folder/.libs ldd "$file")
    done
    [ ! -f "$folder/peers.txt" ] || cp "$folder/peers.txt" "$1"
    echo "Collected $(du -sh "$1" | cut -f 1) in $1. Run it with: scripts/bench --built FOLDER"
}
