name: Tests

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
  everything:
    name: Linux on x86-64
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
      - run: .ci/run

  elsewhere:
    name: ${{ matrix.name }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - {name: Linux on Arm, runner: ubuntu-24.04-arm}
          - {name: macOS on Arm, runner: macos-15}
          - {name: Windows on x86-64, runner: windows-2022}
    env:
      UV_PYTHON: "3.11"
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
      - run: uv sync --extra test
      - name: Train on Keras
        run: uv run nature-dqn train --backend keras --steps 400 --learn-start 200
      - name: Play
        run: uv run nature-dqn eval breakout --episodes 1 --max-frames 1200
      - name: One seed, one result
        run: uv run pytest -m "slow or not slow" tests/test_same_bits.py
      - name: The quick tests
        if: ${{ !cancelled() }}
        run: uv run pytest -n auto --ignore tests/test_same_bits.py
