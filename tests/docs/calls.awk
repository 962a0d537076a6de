# Prints a line for each exported function of the given headers that has no comment of its own, or
# whose comment does not end by saying where the function may be called.

BEGIN {
    places = "^(Anywhere|Access checks|Program threads|Task bodies|Replicated|Collective|Before init|" \
             "The holding thread|The thread that|Any thread that)"
}

/^\/\*/ {
    comment = ""
    in_comment = 1
}

in_comment {
    line = $0
    in_comment = !sub(/ *\*\/$/, "", line)
    sub(/^(\/\*| \*) */, "", line)
    comment = comment " " line
    next
}

/^[a-z]/ && !/^(typedef|struct|template|static)/ && match($0, /rigel_[a-z_]+\(/) {
    name = substr($0, RSTART, RLENGTH - 1)
    last_sentence = comment
    sub(/\. *$/, "", last_sentence)
    sub(/.*\. +/, "", last_sentence)
    if (comment == "")
        print FILENAME ": " name " has no comment"
    else if (last_sentence !~ places)
        print FILENAME ": the comment on " name " does not end with where it may be called"
    comment = ""
    count++
}

/^$/ {
    comment = ""
}

END {
    if (!count)
        print "found no function"
}
