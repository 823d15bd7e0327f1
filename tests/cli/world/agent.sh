#!/bin/sh
# A `command:` agent. For each job it runs the script that the test named after the job's
# operation or role: `NAME.N` for the Nth such job, else `NAME`.
set -eu
field() { sed -n "s/^  \"$1\": \"\(.*\)\",\$/\1/p" "$DEVGATE_JOB"; }
name=$(field operation)
[ -n "$name" ] || name=$(field role)
count=1
until mkdir "$TMPDIR/$name.$count" 2>/dev/null; do count=$((count + 1)); done
cp "$DEVGATE_JOB" "$TMPDIR/$name.$count/job.json"
echo "$name" >>"$TMPDIR/calls"
script=$(dirname "$0")/$name
[ ! -f "$script.$count" ] || script=$script.$count
[ -f "$script" ] || script=$(dirname "$0")/any-fix
exec sh -eu "$script"
