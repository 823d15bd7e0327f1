#!/usr/bin/env bash
# Finds a devgate binary, downloads this version's or builds one, and names it in the output `binary`.
set -euo pipefail
home=${RUNNER_TEMP:-}/devgate

# Fails when there is no such release, and ends the step when the download is not the released file.
download() {
  local version system machine name
  version=$(sed -n 's/^version = "\(.*\)"$/\1/p' "$GITHUB_ACTION_PATH/Cargo.toml")
  # A branch or commit of the Action may be newer than the release whose version it still carries.
  [[ -n ${ACTION_REPOSITORY:-} && ${ACTION_REF:-} == "v$version" ]] || return 1
  system=unknown-linux-musl
  [[ $(uname -s) != Darwin ]] || system=apple-darwin
  machine=$(uname -m)
  name=devgate-${machine/arm64/aarch64}-$system.tar.gz
  mkdir -p "$home/bin" && cd "$home" || return 1
  curl --fail --silent --location --retry 3 --remote-name-all \
    "$GITHUB_SERVER_URL/$ACTION_REPOSITORY/releases/download/v$version/$name"{,.sha256} || return 1
  [[ -f $name && -f $name.sha256 ]] || return 1
  if [[ $(shasum -a 256 "$name" | cut -d' ' -f1) != "$(head -c 64 "$name.sha256")" ]]; then
    echo "::error::$name does not match its published checksum. Run the job again."
    exit 2
  fi
  tar xzf "$name" --strip-components 1 -C bin
}

build() {
  if ! command -v cargo >/dev/null; then
    echo "::error::No release was found, and neither devgate nor cargo is on PATH. Install one in an earlier step."
    exit 2
  fi
  # In the workspace, a pull request's own files could choose cargo's toolchain and settings.
  cd "$GITHUB_ACTION_PATH"
  cargo install --locked --path . --root "$home"
}

if ! binary=$(command -v -- "${INPUT_BINARY:-devgate}"); then
  if [[ -n ${INPUT_BINARY:-} ]]; then
    echo "::error::The input \`binary\` names no program. Correct it, or leave it out."
    exit 2
  fi
  download || build
  binary=$home/bin/devgate
fi
echo "binary=$binary" >>"$GITHUB_OUTPUT"
