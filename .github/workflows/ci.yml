name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    container:
      image: swift:6.3-bookworm
      # The tests trace and kill their own child processes.
      options: --init --cap-add SYS_PTRACE
    steps:
      - uses: actions/checkout@v4
        with:
          # tools/check-release builds the releases from history.
          fetch-depth: 0
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run

  macos:
    runs-on: macos-26
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - name: Install the C libraries
        run: |
          brew install lz4 libpq openssl@3 pkgconf
          echo "CPATH=$(brew --prefix openssl@3)/include:$(brew --prefix libpq)/include" >> "$GITHUB_ENV"
      - run: swift build --build-tests
      - run: swift test --skip-build
        env:
          # The tests are a bundle, and only a program can allow a fork for itself.
          OBJC_DISABLE_INITIALIZE_FORK_SAFETY: "YES"
