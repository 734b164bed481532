name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  check:
    if: github.event_name != 'schedule'
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # .ci/install fetches the module from this clone
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.27"
          cache-dependency-path: "**/go.sum"
      - uses: mamba-org/setup-micromamba@v2
      - run: bash .ci/run
      - run: bash .ci/run install

  fuzz:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-latest
    timeout-minutes: 350
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.27"
          cache-dependency-path: "**/go.sum"
      - run: bash .ci/run cover cross
      - run: bash .ci/fuzz 5m
      - name: Keep the failing inputs
        if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: fuzz-inputs
          path: "**/testdata/fuzz/"

  live:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-latest
    timeout-minutes: 70
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.27"
          cache-dependency-path: "**/go.sum"
      - uses: mamba-org/setup-micromamba@v2
      - run: bash .ci/tools >>"$GITHUB_PATH"
      - run: go -C internal/conformance test -v -timeout 60m ./live -scenarios 1040 -first "$((GITHUB_RUN_NUMBER * 1040))"

  releases:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.27"
          cache-dependency-path: "**/go.sum"
      - run: bash .ci/releases -rapid.seed="$GITHUB_RUN_NUMBER"
      - run: go -C fit/dra test -race .

  peers:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.27"
          check-latest: true
          cache-dependency-path: "**/go.sum"
      - run: go -C internal/conformance/peers test -mod=mod -run '^$' -bench . -benchtime 1x -timeout 50m
