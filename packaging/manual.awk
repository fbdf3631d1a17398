# Turns one command's --help into man's macros. Its paragraphs are prose, or a heading and indented lines.

function escape(text) {
    gsub(/\\/, "\\(rs", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    gsub(/~/, "\\(ti", text)
    while (match(text, /`[^`]*`/))
        text = substr(text, 1, RSTART - 1) "\\fB" substr(text, RSTART + 1, RLENGTH - 2) "\\fR" substr(text, RSTART + RLENGTH)
    return "\\&" text
}

function end_paragraph() {
    if (kind == "examples")
        print ".EE\n.RE"
    kind = ""
}

/^$/ { end_paragraph(); next }
/^Usage:/ { kind = "usage"; next }
/^Options:/ { kind = "list"; next }
/^  -h, --help/ { next }
/^Examples?:/ { kind = "examples"; print ".PP\n" $0 "\n.RS 2\n.EX"; next }
kind == "" { kind = /:$/ ? "list" : "prose"; print ".PP\n" escape($0); next }

{ sub(/^  /, "") }
kind == "usage" { print "\\fB" escape($0) "\\fR" }
kind == "prose" || kind == "examples" { print escape($0) }
kind == "list" {
    match($0, /^(-., )?[^ ]+/)
    term = substr($0, 1, RLENGTH)
    meaning = substr($0, RLENGTH + 1)
    sub(/^ +/, "", meaning)
    print ".TP\n\\fB" escape(term) "\\fR\n" escape(meaning)
}

END { end_paragraph() }
