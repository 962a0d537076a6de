# Reads preprocessed C, and names the functions and variables that the files matching `wanted`
# declare for another file to define.

/^# [0-9]+ "/ { is_wanted = $3 ~ wanted }
/^#/ { next }
is_wanted { text = text " " $0 }

END {
    gsub(/"([^"\\]|\\.)*"/, "", text)
    while (gsub(/\{[^{}]*\}/, "@", text)) {}
    while (gsub(/\([^()]*\)/, "`", text)) {}
    gsub(/__attribute__ *`|\[[^]]*\]/, "", text)
    gsub(/` *@/, "@;", text) # the end of an inline function
    count = split(text, declarations, ";")
    for (i = 1; i <= count; i++) {
        declaration = declarations[i]
        if (declaration ~ /(^| )(typedef|static) |@|^ *((struct|union) +[A-Za-z0-9_]+ *)?$/)
            continue
        names = split(declaration, declarators, ",")
        for (j = 1; j <= names; j++) {
            sub(/[ `]*$/, "", declarators[j])
            sub(/.*[^A-Za-z0-9_]/, "", declarators[j])
            print declarators[j]
        }
    }
}
