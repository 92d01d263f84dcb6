name: Test and build

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: .ci/run

  bundle:
    strategy:
      fail-fast: false
      matrix:
        include:
          # A bundle runs only on systems as new as its builder, so the runner's own is not used.
          - os: ubuntu-latest
            container: python:3.15-bookworm
            program: dist/handwriting-workbench/workbench
          - os: windows-latest
            program: dist/handwriting-workbench/workbench.exe
          - os: macos-latest
            program: dist/handwriting-workbench/Handwriting Workbench.app/Contents/MacOS/workbench
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.container }}
    env:
      UV_PYTHON_PREFERENCE: only-system
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
      - if: runner.os != 'Linux'
        uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - if: runner.os == 'Linux'
        run: >-
          apt-get update && apt-get install -y libegl1 libgl1 libdbus-1-3 libfontconfig1
          libglib2.0-0 libxkbcommon-x11-0 libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1
          libxcb-shape0 libcups2 fonts-dejavu-core
      - name: Show Qt's offscreen platform where the fonts are
        if: runner.os == 'Windows'
        run: echo 'QT_QPA_FONTDIR=C:/Windows/Fonts' >> "$GITHUB_ENV"
      - run: pip install uv
      - run: uv sync --locked --extra test --extra bundle
      - run: uv run --no-sync pytest -n auto
      - run: uv run --no-sync python packaging/build_bundle.py
      - run: uv run --no-sync python packaging/try_installed.py "${{ matrix.program }}"
      - uses: actions/upload-artifact@v7
        with:
          name: handwriting-workbench-${{ runner.os }}
          path: |
            dist/*.zip
            dist/*.tar.gz
