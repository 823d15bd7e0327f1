#!/usr/bin/env bash
# Packs the npm launcher, and a package for each binary, into a folder.
set -euo pipefail
out=$(realpath "${1:?usage: pack.sh FOLDER OS-CPU=BINARY...}")
shift
root=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

shared=$(cargo metadata --no-deps --format-version 1 --manifest-path "$root/Cargo.toml" |
  jq '.packages[] | select(.name == "devgate") | {version, description, license, repository}
      | with_entries(select(.value))')

# Takes the package's name, and a jq filter for its own fields.
pack() {
  jq --arg name "$1" "{name: \$name} + . + ($2)" <<<"$shared" >"$work/$1/package.json"
  cp "$root"/LICENSE-* "$work/$1"
  npm pack --silent --pack-destination "$out" "$work/$1"
}

names=()
for pair in "$@"; do
  platform=${pair%%=*}
  names+=("devgate-$platform")
  mkdir "$work/devgate-$platform"
  install -m 755 "${pair#*=}" "$work/devgate-$platform/devgate"
  pack "devgate-$platform" "{os: [\"${platform%-*}\"], cpu: [\"${platform#*-}\"], preferUnplugged: true}"
done

mkdir "$work/devgate"
cp "$root/packaging/npm/devgate.cjs" "$root/README.md" "$work/devgate"
pack devgate "{bin: {devgate: \"devgate.cjs\"}, engines: {node: \">=18\"},
  optionalDependencies: (.version as \$version | \"${names[*]}\" / \" \" | map({(.): \$version}) | add)}"
