# Finds which module uses which, by an include or by a symbol. A module is a source file with the
# header of the same name.
#
# Input, in this order: the table of layers, a list of the sources, and `nm -AP` of the shared
# libraries and then of the objects. Prints each use that the table forbids and, if `is_whole`,
# each symbol that nobody uses. Writes all uses to the file `edges`, as pairs for tsort.

function part_of(path) {
    while (!(path in allowed) && sub(/\/[^\/]*$/, "", path)) {}
    return path
}

# What is linked together, and so shares its names.
function unit_of(path) {
    if (path ~ /^(runtime|drivers)\//)
        return "runtime"
    match(path, /^(frontends\/)?[^\/]*/)
    return substr(path, 1, RLENGTH)
}

# runtime/base/.libs/libinternal_la-log.o and runtime/base/log.h are both runtime/base/log.
function module_of(path) {
    sub(/\.libs\//, "", path)
    sub(/\/[^\/]*-/, "/", path)
    sub(/\.[a-z]*$/, "", path)
    return path
}

function is_test(object) { return object ~ /^tests\/|\/[^\/]*tests-/ }

function check_use(user, target, what,    part) {
    part = target ~ /^lib/ ? target : part_of(target)
    if (part != part_of(user) && !index(allowed[part_of(user)], " " part " "))
        print user ": may not use " what ", of " target
    # Each program has its own main and its own copy of what it shares with the others.
    if (user != target && user !~ /^(examples|bench)\//)
        print user, target > edges
}

# Public headers are written in angle brackets or lie in an include/ folder, and are not followed.
function check_include(source, name,    folder, path) {
    for (folder = source; sub(/\/[^\/]*$/, "", folder);) {
        for (path = folder "/" name; sub(/[^\/.]+\/\.\.\//, "", path);) {}
        if (path in is_source)
            return check_use(module_of(source), module_of(path), name)
    }
    for (folder in is_include_folder) {
        if ((folder "/" name) in is_source)
            return check_use(module_of(source), module_of(folder "/" name), name)
    }
}

function check_symbol(object, symbol,    owner) {
    if ((unit_of(object), symbol) in definer)
        owner = definer[unit_of(object), symbol]
    else if (symbol in exporter)
        owner = exporter[symbol]
    else if (("codelets", symbol) in definer)
        owner = definer["codelets", symbol]
    else if (symbol in in_library)
        owner = in_library[symbol]
    else
        return
    is_used[owner, symbol]
    check_use(object, owner, symbol)
}

BEGIN {
    split("runtime drivers codelets frontends", folders)
    for (i in folders)
        is_include_folder[folders[i]]
}

FNR == 1 { input++ }

input == 1 && NF == 0 { split("", uses_those_below) }

input == 1 && /^[a-z]/ {
    for (above in uses_those_below)
        allowed[above] = allowed[above] $1 " "
    allowed[$1] = " "
    for (i = 2; i <= NF; i++) {
        if ($i == "below")
            uses_those_below[$1]
        allowed[$1] = allowed[$1] $i " "
    }
}

input == 2 { is_source[$0] }

input < 3 { next }

{ sub(/:$/, "", $1) }

$1 ~ /\.so$/ {
    gsub(/.*\/|\.so$/, "", $1)
    sub(/@.*/, "", $2)
    exporter[$2] = $1
    next
}

is_test($1) {
    if ($3 == "U")
        is_tested[$2]
    next
}

$3 == "U" { uses[module_of($1), $2] }

$3 ~ /^[TDBR]$/ {
    definer[unit_of($1), $2] = module_of($1)
    if (unit_of($1) !~ /^(tools|examples|bench)$/)
        in_library[$2] = module_of($1)
}

END {
    for (source in is_source) {
        if (!(part_of(source) in allowed))
            print source ": its folder is not in the table of layers"
        while ((getline line < source) > 0) {
            if (split(line, words, "\"") >= 3 && words[1] == "#include ")
                check_include(source, words[2])
            if (source ~ /^runtime\// && line ~ /^#include [<"](cuda|rigel\/cu(da|blas|solver)\.h)/)
                print source ": the runtime may not include a CUDA header"
        }
        close(source)
    }
    for (use in uses) {
        split(use, pair, SUBSEP)
        check_symbol(pair[1], pair[2])
    }
    for (definition in definer) {
        split(definition, pair, SUBSEP)
        owner = definer[definition]
        symbol = pair[2]
        # Compilers make the names that start with an underscore.
        if (!is_whole || symbol ~ /^(main$|_)/ || symbol in exporter || symbol in is_tested)
            continue
        if (!((owner, symbol) in is_used) && pair[1] !~ /^(examples|bench)$/)
            print owner ": no other file uses " symbol "; make it static, or remove it"
    }
}
