# shellcheck shell=bash disable=SC2154
# Test runners, and the task runners that start them. Sourced by .ci/install.

from_apt ruby ruby-rspec ruby-minitest ruby-test-unit ruby-railties rake phpunit perl cmake junit4
from_npm runners/js ava@6.4.1 jasmine@5.12.0 tape@5.12.0 tap@21.8.0 @playwright/test@1.66.1 turbo@2.11.19 nx@21.6.4
from_conda runners/env deno=2.8.0 bun=1.3.11 elixir=1.19.5
from_conda runners/dotnet dotnet=10.0.100
# It runs on the system's Java.
from_conda runners/gradle --no-deps gradle=9.3.1
python3 -m venv "$tools/runners/py"
"$tools/runners/py/bin/pip" install -q --no-compile django==5.2.20 tox==4.71.1 nox==2026.12.24
