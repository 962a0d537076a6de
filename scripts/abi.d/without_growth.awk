# Reads a baseline and a newer description from abidw, and prints the newer without the growth that
# is allowed: new enumerators, and fields past the old end of rigel_call or of a struct that starts
# with its size. A field in the old padding stays, since an older program leaves anything there.
#
# A suppression file cannot say this: one for fields at the end hides the struct's other changes too.

function attribute(name) {
    if (!match($0, " " name "='[^']*'"))
        return ""
    return substr($0, RSTART + length(name) + 3, RLENGTH - length(name) - 4)
}

/<class-decl / {
    type = attribute("name")
    bits = attribute("size-in-bits")
}
/<data-member / { offset = attribute("layout-offset-in-bits") + 0 }

NR == FNR {
    if (/<var-decl name='size'/ && offset == 0 && type ~ /^rigel_/ ||
        /<class-decl / && type == "rigel_call" && bits)
        old_bits[type] = bits + 0
    if (/<enumerator /)
        old_enumerators[attribute("name")]
    next
}

/<enumerator / && !(attribute("name") in old_enumerators) { next }
/<class-decl / && type in old_bits && bits + 0 > old_bits[type] {
    sub(/size-in-bits='[0-9]+'/, "size-in-bits='" old_bits[type] "'")
}
/<data-member / { is_growth = type in old_bits && offset >= old_bits[type] }
!is_growth { print }
/<\/data-member>/ { is_growth = 0 }
