#!/usr/bin/env bash
# Runs devgate, turns its JSON into annotations, a job summary and outputs, and exits with its code.
set -euo pipefail

refuse() {
  echo "::error::$1"
  exit 2
}

target=${INPUT_TARGET:-}
[[ $target != -* ]] || refuse "The input \`target\` must be an issue or a pull request, not a flag."
case $INPUT_COMMAND in
  check | review) arguments=("$INPUT_COMMAND" ${target:+"--pr=$target"}) ;;
  follow) arguments=(follow --once ${target:+"$target"}) ;;
  implement | batch) arguments=("$INPUT_COMMAND" ${target:+"$target"}) ;;
  *) refuse "The input \`command\` must be check, review, implement, batch or follow." ;;
esac
is_static=false
is_trusting=false
while read -r argument; do
  [[ -z $argument ]] || arguments+=("$argument")
  [[ $argument != --static ]] || is_static=true
  [[ $argument != --trust ]] || is_trusting=true
done < <(tr -d '\r' <<<"${INPUT_ARGUMENTS:-}")

# These events have the repository's secrets, whoever wrote the pull request.
case ${GITHUB_EVENT_NAME:-} in
  pull_request_target | workflow_run | issue_comment)
    if [[ $INPUT_COMMAND == check && $is_static == false ]]; then
      refuse "\`check\` runs the pull request's code, and $GITHUB_EVENT_NAME would put secrets near it. Use the pull_request event, or --static."
    elif [[ $INPUT_COMMAND == review && $is_trusting == true ]]; then
      refuse "On $GITHUB_EVENT_NAME, --trust would let any fork's code run beside your model key. Leave it out, or start the review by hand with workflow_dispatch."
    elif [[ $INPUT_COMMAND == review && -z $target ]]; then
      refuse "On $GITHUB_EVENT_NAME, \`review\` needs the input \`target\`, to see whether the pull request is from a fork."
    fi
    ;;
esac

# Settings in the environment reach devgate's own git, but no agent, check or hook.
setting() {
  local index=${GIT_CONFIG_COUNT:-0}
  export "GIT_CONFIG_KEY_$index=$1" "GIT_CONFIG_VALUE_$index=$2" "GIT_CONFIG_COUNT=$((index + 1))"
}
setting "credential.$GITHUB_SERVER_URL.helper" ""
setting "credential.$GITHUB_SERVER_URL.helper" \
  "!f() { echo username=x-access-token; echo \"password=\$GH_TOKEN\"; }; f"
git config user.name >/dev/null || setting user.name "github-actions[bot]"
git config user.email >/dev/null ||
  setting user.email "41898282+github-actions[bot]@users.noreply.github.com"

# Progress quotes issues, agents and tests, and the runner obeys `::` and `##[` in a log.
pause=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
result=$(mktemp "$RUNNER_TEMP/devgate-result.XXXXXX")
code=0
echo "::stop-commands::$pause"
"$INPUT_BINARY" "${arguments[@]}" --json 2>&1 >"$result" </dev/null || code=$?
printf '\n::%s::\n' "$pause"

view() {
  jq -r -L "$(dirname "$0")" "include \"result\"; $1" "$result"
}
view annotations
view summary >>"$GITHUB_STEP_SUMMARY"
view outputs >>"$GITHUB_OUTPUT"
echo "result=$result" >>"$GITHUB_OUTPUT"
exit "$code"
