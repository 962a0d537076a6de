# Reads `nm -AP` of the shared libraries and then of the objects. Prints each use of a symbol that
# runs upward or goes behind a library's exports and, if `is_whole`, each symbol that nobody uses.

# A part is a folder without its subfolders that are parts. It may use itself and those named here.
BEGIN {
    allow("runtime/base", "")
    allow("runtime/trace", "runtime/base")
    allow("runtime/device", "runtime/trace" below["runtime/trace"])
    allow("drivers", "runtime/device runtime/base")
    allow("runtime/data", "drivers runtime/device" below["runtime/device"])
    allow("runtime/graph", "runtime/data" below["runtime/data"])
    allow("runtime/sched", "runtime/graph" below["runtime/graph"])
    allow("runtime", "runtime/sched" below["runtime/sched"])

    allow("frontends/mpi", "librigel")
    allow("frontends/fortran", "librigel")
    allow("frontends/starpu/base", "librigel")
    allow("frontends/starpu/data", "frontends/starpu/base librigel")
    allow("frontends/starpu/tasks", "frontends/starpu/data" below["frontends/starpu/data"])
    allow("frontends/starpu", "frontends/starpu/tasks" below["frontends/starpu/tasks"])
    allow("frontends/starpu_mpi", "librigel librigel-mpi librigel-starpu")

    allow("codelets", "librigel librigel-mpi")
    allow("tools", "codelets" below["codelets"])
    allow("examples", "codelets" below["codelets"])
    allow("bench", "codelets librigel-starpu" below["codelets"])
}

function allow(part, others) { below[part] = " " others " " }

function part_of(object) {
    while (!(object in below) && sub(/\/[^\/]*$/, "", object)) {}
    return object
}

# What is linked together, and so shares its names.
function unit_of(object) {
    if (object ~ /^(runtime|drivers)\//)
        return "runtime"
    match(object, /^(frontends\/)?[^\/]*/)
    return substr(object, 1, RLENGTH)
}

# runtime/base/.libs/libinternal_la-log.o is runtime/base/log.
function shown(object) {
    sub(/\.libs\//, "", object)
    sub(/\/[^\/]*-/, "/", object)
    sub(/\.o$/, "", object)
    return object
}

{ sub(/:$/, "", $1) }

$1 ~ /\.so$/ {
    gsub(/.*\/|\.so$/, "", $1)
    sub(/@.*/, "", $2)
    exporter[$2] = $1
    next
}

$3 == "U" { uses[$1, $2] }

$3 ~ /^[TDBR]$/ && $1 !~ /^tests\/|\/[^\/]*tests-/ {
    definer[unit_of($1), $2] = $1
    if (unit_of($1) !~ /^(tools|examples|bench)$/)
        in_library[$2] = $1
}

function check_use(object, symbol,    owner, target) {
    if ((unit_of(object), symbol) in definer) {
        owner = definer[unit_of(object), symbol]
    } else if (symbol in exporter) {
        target = exporter[symbol]
    } else if (("codelets", symbol) in definer) {
        owner = definer["codelets", symbol]
    } else if (symbol in in_library) {
        owner = in_library[symbol]
    } else {
        return
    }
    if (owner) {
        is_used[owner, symbol]
        target = part_of(owner)
    }
    if (target != part_of(object) && !index(below[part_of(object)], " " target " "))
        print shown(object) ": may not use " symbol ", of " (owner ? shown(owner) : target)
}

END {
    for (use in uses) {
        split(use, pair, SUBSEP)
        if (pair[1] ~ /^tests\/|\/[^\/]*tests-/)
            is_tested[pair[2]]
        else
            check_use(pair[1], pair[2])
    }
    for (definition in definer) {
        split(definition, pair, SUBSEP)
        owner = definer[definition]
        symbol = pair[2]
        # Compilers make the names that start with an underscore.
        if (!is_whole || symbol ~ /^(main$|_)/ || symbol in exporter || symbol in is_tested)
            continue
        if (!((owner, symbol) in is_used) && pair[1] !~ /^(examples|bench)$/)
            print shown(owner) ": no other file uses " symbol "; make it static, or remove it"
    }
}
