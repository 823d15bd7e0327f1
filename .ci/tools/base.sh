# Agents, forges, linters and the first test runners. Sourced by .ci/install.

for pair in chromium:chromium git-lfs:git-lfs make:make rg:ripgrep ip:iproute2 gpg:gnupg ssh-keygen:openssh-client jq:jq mvn:maven javac:default-jdk-headless /usr/bin/time:time; do
  command -v "${pair%:*}" >/dev/null || missing+=("${pair#*:}")
done
# Maven finds these offline in /usr/share/maven-repo.
from_apt "${missing[@]}" junit5 libsurefire-java libmaven-{compiler,resources}-plugin-java
cargo clippy --version >/dev/null 2>&1 || rustup component add clippy

from_npm agents @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4 @google/gemini-cli@0.72.0 opencode-ai@1.19.5
from_npm js jest@30.5.2 mocha@12.0.3 typescript@7.1.2 vite@7.3.8 vitest@3.2.7 @types/node@20.19.43
from_npm forges --ignore-scripts @octokit/openapi@24.0.0 @octokit/graphql-schema@16.0.0 @linear/sdk@104.2.0 ajv@8
from_conda conda go=1.26.3 uv=0.12.21 shellcheck cargo-nextest
# Cargo looks for its subcommands there.
command -v cargo-nextest >/dev/null || install -D "$tools/conda/bin/cargo-nextest" "${CARGO_HOME:-$HOME/.cargo}/bin/cargo-nextest"
# An environment of its own keeps its git and curl off the tests' PATH.
from_conda forges/env gitea=1.25.5 act=0.2.87 actionlint=1.7.12 gh
mkdir -p "$tools/forges/bin"
for program in gitea act actionlint gh; do
  ln -sfn "../env/bin/$program" "$tools/forges/bin/$program"
done
python3 -m venv "$tools/py"
"$tools/py/bin/pip" install -q pytest==9.2.0 pytest-xdist==3.9.0 ruff==0.17.8 mypy==2.5.0 checkwash==0.9.0
