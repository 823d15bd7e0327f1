#!/usr/bin/env bash
# Finds a devgate binary, or builds one, and names it in the output `binary`.
set -euo pipefail

if ! binary=$(command -v -- "${INPUT_BINARY:-devgate}"); then
  if [[ -n ${INPUT_BINARY:-} ]]; then
    echo "::error::The input \`binary\` names no program. Correct it, or leave it out."
    exit 2
  elif ! command -v cargo >/dev/null; then
    echo "::error::Neither devgate nor cargo is on PATH. Install one in an earlier step."
    exit 2
  fi
  # In the workspace, a pull request's own files could choose cargo's toolchain and settings.
  cd "$GITHUB_ACTION_PATH"
  cargo install --locked --path . --root "$RUNNER_TEMP/devgate"
  binary=$RUNNER_TEMP/devgate/bin/devgate
fi
echo "binary=$binary" >>"$GITHUB_OUTPUT"
