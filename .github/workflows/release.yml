name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  DIST_INSTALLER: https://github.com/axodotdev/cargo-dist/releases/download/v0.34.0/cargo-dist-installer.sh

jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update && sudo apt-get install -y musl-tools
          echo "CC_${TARGET//-/_}=musl-gcc" >>"$GITHUB_ENV"
      - run: rustup default stable && rustup update stable && rustup target add "$TARGET"
      - run: curl --proto '=https' -LsSf "$DIST_INSTALLER" | sh
      - name: Build the archive
        run: |
          dist build --tag "$GITHUB_REF_NAME" --artifacts local --target "$TARGET" --output-format json >manifest.json
          mv manifest.json "target/distrib/$TARGET-dist-manifest.json"
      - name: Run the demo with the binary that is released
        run: '"target/$TARGET/dist/devgate" demo'
      - name: Build the wheel
        run: |
          # A static binary suits both families of Linux, so its wheel carries both tags.
          [[ $TARGET != *linux* ]] || tags=(--compatibility manylinux2014 musllinux_1_1)
          pipx run maturin build --profile dist --target "$TARGET" --out target/distrib "${tags[@]}"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: |
            target/distrib/*.tar.gz*
            target/distrib/*.whl
            target/distrib/*-dist-manifest.json

  publish:
    needs: build
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: write
      id-token: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          path: target/distrib
          merge-multiple: true
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - run: curl --proto '=https' -LsSf "$DIST_INSTALLER" | sh
      - name: Build the shell installer, the Homebrew formula and the npm packages
        run: |
          dist build --tag "$GITHUB_REF_NAME" --artifacts global
          mkdir wheels npm unpacked
          mv target/distrib/*.whl wheels
          for archive in target/distrib/devgate-*.tar.gz; do tar xzf "$archive" -C unpacked; done
          bash packaging/npm/pack.sh npm \
            linux-x64=unpacked/devgate-x86_64-unknown-linux-musl/devgate \
            linux-arm64=unpacked/devgate-aarch64-unknown-linux-musl/devgate \
            darwin-x64=unpacked/devgate-x86_64-apple-darwin/devgate \
            darwin-arm64=unpacked/devgate-aarch64-apple-darwin/devgate
      - name: Release on GitHub
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          cd target/distrib
          gh release create "$GITHUB_REF_NAME" --verify-tag --notes "See CHANGELOG.md." \
            devgate-*.tar.gz* devgate-installer.sh devgate.rb
      - uses: pypa/gh-action-pypi-publish@release/v1
        with:
          packages-dir: wheels
      - name: Publish to npm, the launcher last
        run: for package in ./npm/devgate-[dl]*.tgz ./npm/devgate-[0-9]*.tgz; do npm publish "$package"; done
