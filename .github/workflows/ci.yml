name: CI

on:
  pull_request:
  push:
    branches: [main]

permissions: {}

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.11"
      - name: Install micromamba, which fetches act and actionlint
        run: >-
          "$CONDA/bin/conda" create --quiet --yes --prefix "$RUNNER_TEMP/mamba"
          --override-channels --channel conda-forge micromamba
      - name: Keep the tests' Slurm on loopback
        run: sudo sed -i "1i 127.0.0.1 $(hostname)" /etc/hosts
      - run: sudo env PATH="$PATH:$RUNNER_TEMP/mamba/bin" PYTHON=python3 .ci/run

  other-systems:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.12"
      - run: python -m pip install .
      - run: python tests/windows/journey.py
      - name: Run an example through the action
        uses: ./ # zizmor: ignore[self-repository] act and actionlint know only this form
        with:
          mode: run
          tests: lj
          base: none
          debug: "true"
