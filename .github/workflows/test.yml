name: Test

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        # Both come with Swift 6. On macOS the tests run their models in Core ML itself.
        system: [ubuntu-24.04, macos-15]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
          cache: pip
          cache-dependency-path: requirements/dev.txt
      - run: make test
      - run: make test-repeats
        if: ${{ !cancelled() }}
      - name: swift test, on a generated package
        if: ${{ !cancelled() }}
        run: |
          .venv/bin/netconv swift examples/untrained.pb.gz -o build/Nets --batch 1,8
          swift test --package-path build/Nets
      - run: make test-swift
        if: ${{ !cancelled() }}
      # The runner comes with Node, and with Chromium, Firefox and their drivers.
      - run: sudo apt-get update && sudo apt-get install -y webkit2gtk-driver xvfb && make test-web
        if: ${{ !cancelled() && runner.os == 'Linux' }}
      - name: Convert and check in Core ML
        if: ${{ !cancelled() && runner.os == 'macOS' }}
        run: |
          mkdir -p build/report
          status=0
          try() {
            name=$1
            shift
            .venv/bin/netconv coreml examples/untrained.pb.gz -o "build/$name.mlpackage" --json "$@" \
              > "build/report/$name-convert.json" || status=1
            .venv/bin/netconv check "build/$name.mlpackage" --json > "build/report/$name-check.json" || status=1
          }
          try fp16
          try auto --compress auto
          try int8 --precision int8
          try fixed --batch 1,8 --fixed-batches
          exit "$status"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() && runner.os == 'macOS' }}
        with:
          name: core-ml-report
          path: build/report

  # This downloads every net that has a name, so it runs only on the default branch.
  real-nets:
    if: ${{ github.event_name == 'push' && github.ref_name == github.event.repository.default_branch }}
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-24.04, macos-15]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install --no-deps -r requirements/light.txt .
      - name: Fetch, convert and verify
        shell: bash
        run: |
          mkdir -p build/report
          status=0
          try() { netconv "$@" --json >> "build/report/$name.jsonl" || status=1; }
          names=$(netconv nets --json | jq -r .name)
          for name in $names; do
            try info "$name"
            try onnx "$name" -o build/net.onnx
            try verify "$name" build/net.onnx
            try coreml "$name" -o build/net.mlpackage
            if [ "$RUNNER_OS" = macOS ]; then try check build/net.mlpackage; fi
            rm -rf build/net.*
          done
          exit "$status"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: real-nets-${{ matrix.system }}
          path: build/report
