# What builds and tries the packages. Sourced by .ci/install.

python3 -m venv "$tools/packages"
"$tools/packages/bin/pip" install -q maturin==1.17.3 pre-commit
