# Prints "CALL: WHERE" for each public call of the headers that it is given. WHERE is the last
# sentence of the comment above the call. An inline function with no comment is a helper of the
# macros, and one that ends in _at or _sized is called through the macros below it. All that the
# headers for CUDA offer is for CUDA bodies.

function report(name) {
    if (FILENAME !~ /rigel\/cu/)
        print name ": " where
    else if (name != "rigel_cuda_take_error") # the first of several helpers under one comment
        print name ": cuda bodies"
}

/^\/\*/ && !/clang-format/ {
    comment = ""
    in_comment = 1
}

in_comment {
    line = $0
    in_comment = !sub(/ *\*\/$/, "", line)
    sub(/^(\/\*| \*) */, "", line)
    comment = comment " " line
    if (!in_comment) {
        where = tolower(comment)
        sub(/\. *$/, "", where)
        sub(/.*\. +/, "", where)
        is_fresh = 1
    }
    next
}

/^#define rigel_[a-z_]+\(/ {
    sub(/\(.*/, "", $2)
    report($2)
}

/^[a-z]/ && !/^(typedef|struct|template)/ && match($0, /rigel_[a-z_]+\(/) {
    name = substr($0, RSTART, RLENGTH - 1)
    if (name !~ /_(at|sized)$/ && (is_fresh || $1 != "static"))
        report(name)
}

/^$/ {
    is_fresh = 0
}
