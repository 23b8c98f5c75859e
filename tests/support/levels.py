"""A program that prints noise around a level, which a commit can set for each target."""

from tests.support.processes import lines_of

# The noise, of about 0.3, follows from the sample's number, so it is the same on both sides.
# A number after a target's level gives it other noise.
PROGRAM = """
    echo "$1 $2" >>"$CALLS"
    level=$(awk -v t="$1" '$1 == t || $1 == "*" {l = $2} END {print l}' "$(dirname "$0")/level")
    [ "$level" != crash ]
    phase=$(awk -v t="$1" '$1 == t {print $3}' "$(dirname "$0")/level")
    awk -v n="$2" -v l="$level" -v p="$phase" 'BEGIN {print "x"; print l + (n * 0.618 + p) % 1}'
"""


def with_levels(project, calls, program=PROGRAM):
    """Give the project the program, `change` to commit a level, and `calls` to count its calls."""
    project.env["CALLS"] = str(calls)
    project.write("program.sh", program)

    def change(level=""):
        project.write("level", f"* 5\n{level}\n")
        return project.commit()

    def new_calls():
        count = len(lines_of(calls))
        calls.write_text("")
        return count

    project.change, project.calls = change, new_calls
    return project
