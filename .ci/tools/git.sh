# shellcheck shell=bash disable=SC2154
# What people's clones use: filters, hook managers, pnpm and an old git. Sourced by .ci/install.

from_apt git-crypt openssl
# lefthook's install script would put its hooks into the repository that this runs in.
from_npm git --ignore-scripts pnpm@10.18.3 husky@9.1.7 lefthook@1.13.6 lint-staged@15.5.2
from_conda git/old git=2.34.1
python3 -m venv "$tools/git/py"
"$tools/git/py/bin/pip" install -q pre-commit==4.3.0
