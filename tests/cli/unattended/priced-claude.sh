#!/bin/sh
# Stands in for Claude Code: the scripted agent does the job, and each job costs a dollar.
[ "$1" != auth ] || exit 0
budget=100
for argument; do
    case $argument in --max-budget-usd=*) budget=${argument#*=} ;; esac
done
if [ -e "$TMPDIR/logged-out" ]; then
    echo '{"type": "result", "is_error": true, "api_error_status": 401, "result": "Invalid key"}'
elif [ "${budget%.*}" -lt 1 ]; then
    echo "{\"type\": \"result\", \"is_error\": true, \"subtype\": \"error_max_budget_usd\", \"total_cost_usd\": $budget}"
else
    report=$(DEVGATE_JOB=$CLAUDE_CODE_TMPDIR/../job.json sh "$(dirname "$0")/../agent/agent.sh")
    printf '{"type": "result", "total_cost_usd": 1, "structured_output": %s}\n' "$report"
fi
