# shellcheck shell=bash disable=SC2154 # scripts/abi sets `work` and `includes`
# Describing one library. Its symbols come from the file, and their types from its headers, by way
# of a probe with a pointer to each symbol and each struct. The library's own debugging information
# would vary with the build, and lacks what passes as `void *`, such as StarPU's data interfaces.

# Compiles stdin after the library's headers.
compile() { gcc -x c -D_GNU_SOURCE -I. "${includes[@]}" -include "$work/headers.h" "$@" -; }

# own_text HEADERS [FLAG]: the preprocessed lines that come from those headers.
own_text() {
    compile -E "${@:2}" </dev/null |
        awk -v own=" $1 " '/^# [0-9]+ "/ { gsub(/"(\.\/)?/, "", $3); is_own = index(own, " " $3 " "); next } is_own'
}

# write_probe HEADERS, with the names of the symbols on stdin.
write_probe() {
    sed 's/.*/__typeof__(&) *symbol_&;/'
    own_text "$1" | sed -nE 's/.*\b(struct|union|enum) +(\w+) *\{.*/\1 \2 *\1_\2;/p' | sort -u
}

# The enumerators, and the macros that expand to whole numbers. One with a parameter gets 0 and 1.
list_constants() {
    local enumerators arithmetic='[-+*~|&<>() ]|\b((0x[0-9a-fA-F]+|[0-9]+)[uUlL]*|unsigned|long|u?int([0-9]+_t)?)\b'
    enumerators=$(own_text "$1" | { grep -owE '(RIGEL|STARPU)_[A-Z0-9_]+' || true; } | sort -u)
    echo "$enumerators"
    {
        sed -n 's/..*/#define & 0/p' <<<"$enumerators"
        own_text "$1" -dD | sed -nE '/^#define RIGEL_VERSION_/d
            s/^#define (\w+) .+/"\1" \1/p
            s/^#define (\w+)\(\w+\) .*/"\1(0)" \1(0)\n"\1(1)" \1(1)/p'
    } | compile -E -P | sed -nE "s/^\"([A-Z][^\"]*)\" ($arithmetic)+\$/\\1/p"
}

print_constants() {
    {
        printf '#include <stdio.h>\nint main(void) {\n'
        list_constants "$1" | sed -n 's/..*/printf("constant & %lld\\n", (long long)(&));/p'
        echo '}'
    } | compile -o "$work/constants"
    "$work/constants"
}

# describe LIBRARY STEM HEADER...: writes the types to STEM.abi, and the rest to STEM.values.
describe() {
    local library=$1 stem=$2 symbols
    shift 2
    printf '#include "%s"\n' "$@" >"$work/headers.h"
    symbols=$(nm -D --defined-only "$library" | awk '$2 != "A" && $3 !~ /_PRIVATE$/ { print $3 }')

    cut -d @ -f 1 <<<"$symbols" | write_probe "$*" | compile -g -shared -fPIC -o "$work/probe.so"
    abidw --no-corpus-path --no-comp-dir-path --no-show-locs --no-elf-needed --no-parameter-names \
        --short-locs --type-id-style hash --suppressions scripts/abi.d/foreign.suppr "$work/probe.so" >"$stem.abi"

    {
        readelf -d "$library" | sed -n 's/.*soname: \[\(.*\)\]/soname \1/p'
        awk '{ sub(/@@/, "@"); print "symbol " $0 }' <<<"$symbols"
        print_constants "$*"
    } | sort -u >"$stem.values"
}
