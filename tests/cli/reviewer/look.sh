#!/bin/sh
# Prints a page on loopback as Chromium renders it, and saves a screenshot: look.sh URL FILE SIZE
set -eu
profile=$(mktemp -d)
HOME=$profile chromium --headless --no-sandbox --disable-gpu --disable-dev-shm-usage \
  --no-proxy-server --disable-background-networking --user-data-dir="$profile" \
  --host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' \
  --window-size="$3" --screenshot="$2" --dump-dom "$1"
