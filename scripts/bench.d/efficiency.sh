# shellcheck shell=bash disable=SC2154 # scripts/bench sets the options
# The stencil's efficiency by task size: the time in bodies over the time that the cores had.
# Each runtime's curve is the series RUNTIME.curve, of "size efficiency".

USUAL_SIZE=10000

# next_size RUNTIME: where to measure next, or nothing once 50% lies within a factor of 1.5.
next_size() {
    sort -g "$work/$1.curve" | awk '
        { size[NR] = $1; share[NR] = $2; if ($2 < 0.5) below = NR }
        END {
            # A runtime that is bound by its overhead reaches 50% at size * 0.5 / share.
            if (below == NR) size_next = size[NR] * (share[NR] < 0.33 ? 0.55 / share[NR] : 1.45)
            else if (!below) size_next = size[1] / (share[1] > 0.7 ? 3 : 1.45)
            else if (size[below + 1] > 1.5 * size[below]) size_next = sqrt(size[below] * size[below + 1])
            if (size_next >= 20 && size_next <= 2e6) printf "%d\n", size_next
        }'
}

# half_size RUNTIME: interpolates between the sizes on either side of 50%, if there are such.
half_size() {
    sort -g "$work/$1.curve" | awk '
        { size[NR] = $1; share[NR] = $2; if ($2 < 0.5) below = NR }
        END {
            if (!below || below == NR) exit
            part = (0.5 - share[below]) / (share[below + 1] - share[below])
            printf "%d\n", size[below] * (size[below + 1] / size[below]) ^ part
        }'
}

# Adds a point to the curve of each runtime in `sizes`, and replaces its size by the next.
extend_curves() {
    local runtime size length
    length=$(calc "$seconds / 2")s
    forget "${!sizes[@]}"
    for _ in $(seq "$rounds"); do
        for runtime in "${!sizes[@]}"; do
            sample "$runtime" "$(short_limit)" "${commands[$runtime]}" stencil "$length" "${sizes[$runtime]}"
        done
    done
    for runtime in "${!sizes[@]}"; do
        size=${sizes[$runtime]}
        unset "sizes[$runtime]"
        has_figures "$runtime" || continue
        echo "$size $(calc "$size / ($cores * $(median "$runtime"))")" >>"$work/$runtime.curve"
        size=$(next_size "$runtime")
        [ -z "$size" ] || sizes[$runtime]=$size
    done
}

section_efficiency() {
    local runtime usual=''
    local -A sizes=()
    echo "The stencil on $cores cores: the task size in ns for 50% efficiency, and the sizes tried"
    choose_settings stencil "$USUAL_SIZE"
    for runtime in rigel "${peers[@]}"; do
        forget "$runtime.curve" "$runtime.half"
        sizes[$runtime]=$USUAL_SIZE
    done
    for _ in {1..8}; do
        [ ${#sizes[@]} = 0 ] || extend_curves
    done
    for runtime in rigel "${peers[@]}"; do
        has_figures "$runtime.curve" || continue
        half_size "$runtime" >"$work/$runtime.half"
        printf '  %-16s %9s  %s\n' "${TITLES[$runtime]}" "$(grep . "$work/$runtime.half" || echo 'not found')" \
            "$(sort -g "$work/$runtime.curve" | awk '{ printf "%s%d: %.0f%%", (NR > 1 ? ", " : ""), $1, 100 * $2 }')"
        [ "$runtime" = rigel ] || printf '%30s%s\n' '' "$(settings_of "$runtime")"
    done
    if [ "$cores" -le 2 ]; then
        echo "  One core alone gives 50% of two, so the targets need more cores."
        return
    fi
    ! has_figures rigel.curve || usual=$(awk 'NR == 1 { print 100 * $2 }' "$work/rigel.curve")
    target "efficiency of 10 us tasks, $cores cores, in %" "$usual" '>=' 85
    $alone || target "size for 50%, $cores cores, Rigel over the best peer" \
        "$(ratio "$(median rigel.half)" "$(least "${peers[@]/%/.half}")")" '<=' 0.5
}
