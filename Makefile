# Every target sets up the virtual environment that it needs. PYTHON=path chooses the interpreter.
VENV ?= .venv
LIGHT_VENV ?= .venv-light
UV_VENV ?= .venv-uv
UV_VERSION = 0.13.15
LEGACY_VENV ?= .venv-legacy
COREAI_VENV ?= .venv-coreai

# The tests start Python hundreds of times, and without bytecode it would compile netconv each time.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-quick test-repeats test-all-nets test-coreai test-swift test-legacy test-install
.PHONY: test-web test-uci test-languages test-systems other-environments lint bench fuzz clean

demo: $(LIGHT_VENV)/.installed
	@echo "Converting examples/untrained.pb.gz. Its weights are random, so it plays badly."
	$(LIGHT_VENV)/bin/netconv info examples/untrained.pb.gz
	$(LIGHT_VENV)/bin/netconv onnx examples/untrained.pb.gz -o build/
	@if $(LIGHT_VENV)/bin/python -c 'import sys; sys.exit(sys.version_info < (3, 14))'; then \
	    echo "Leaving out Core ML: coremltools needs Python 3.11 to 3.13 to write it."; \
	else \
	    set -ex; \
	    $(LIGHT_VENV)/bin/netconv coreml examples/untrained.pb.gz -o build/; \
	    $(LIGHT_VENV)/bin/netconv check build/untrained.pb.gz.mlpackage; \
	fi

test: $(VENV)/.installed
	$(VENV)/bin/python -m pytest -n 2 --dist worksteal -m "not repeat"

# The reader, chess and the direct conversions, without TensorFlow.
test-quick: $(VENV)/.installed
	$(VENV)/bin/python -m pytest -n 2 --dist worksteal -m "not repeat" tests/games tests/encoding tests/lc0 \
	    --ignore tests/lc0/test_limits.py tests/formats/coreml/test_coreml.py tests/formats/onnx

# The checks of `make test` again: at full size, and on the nets, formats and options that it leaves out.
test-repeats: $(VENV)/.installed
	$(VENV)/bin/python -m pytest -n 2 --dist worksteal -m repeat

# `make test` and `make test-repeats` take only a sample of the reference nets through TensorFlow's slow converters.
test-all-nets: $(VENV)/.installed
	NETCONV_ALL_NETS=1 $(VENV)/bin/python -m pytest -n 2 tests/formats/tensorflow/test_keras.py -k match

# Core AI needs an older ml-dtypes than the one that is pinned for TensorFlow.
test-coreai: $(COREAI_VENV)/.installed
	$(COREAI_VENV)/bin/python -m pytest -n 2 --dist worksteal tests/formats/coreai tests/maia3/test_maia3.py \
	    tests/formats/test_conformance.py tests/test_released.py -k "coreai or aimodel"

# Builds a generated Swift package and runs its tests. It needs Swift 6.
test-swift: $(VENV)/.installed
	NETCONV_SWIFT=1 $(VENV)/bin/python -m pytest -rP tests/swift/test_library.py tests/swift/test_core_ml_calls.py \
		tests/swift/test_search.py

# Installs a generated web package, and tests its library and its page. It needs Node 20.19, and the
# browsers that .ci/run installs.
test-web: $(VENV)/.browser-installed
	NETCONV_WEB=1 $(VENV)/bin/python -m pytest tests/web

# Runs the examples of docs/languages.md, and fen models in ONNX Runtime 1.15. It needs Java 17, Maven and Node.
test-languages: $(VENV)/.litert-installed
	NETCONV_LANGUAGES=1 $(VENV)/bin/python -m pytest tests/languages

# Plays a match in a real chess GUI. It needs Debian's xboard, polyglot, xvfb and xauth.
test-uci: $(VENV)/.installed
	NETCONV_XBOARD=1 $(VENV)/bin/python -m pytest tests/uci/test_in_xboard.py

# The trainers' stack: TensorFlow 2.15 with Keras 2, coremltools 7.1, NumPy 1.26 and protobuf 3.20.
test-legacy: $(LEGACY_VENV)/.installed
	$(LEGACY_VENV)/bin/python -m pytest tests/patches tests/test_old_stack.py

# The other install tests borrow their libraries. These download them anew.
test-install: $(VENV)/.installed
	NETCONV_INSTALL_DEPENDENCIES=1 $(VENV)/bin/python -m pytest -n 2 tests/test_install.py -k "wheel or light"

# uv looks up the pins' wheels for every system in the README's table. Its tests mostly wait for the index.
test-systems: $(VENV)/.installed $(UV_VENV)/.installed
	NETCONV_UV=$(abspath $(UV_VENV))/bin/uv $(VENV)/bin/python -m pytest -n 6 tests/test_systems.py

# All that the targets above need beside $(VENV), so that CI can install it while the tests run.
other-environments: $(LIGHT_VENV)/.installed $(LEGACY_VENV)/.installed $(COREAI_VENV)/.installed

lint: $(VENV)/.installed
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

# LC0=path adds the engine's own converter. BENCH="--runs 5 convert" passes options.
bench: $(VENV)/.installed
	$(VENV)/bin/python -m compileall -q netconv patches
	$(VENV)/bin/python benchmarks/run.py $(if $(LC0),--lc0 "$(LC0)") $(BENCH)

fuzz: $(VENV)/.installed
	NETCONV_FUZZ_EXAMPLES=100000 $(VENV)/bin/python -m pytest -n 2 tests/lc0/test_fuzzing.py \
	    tests/maia3/test_checkpoint_fuzzing.py

clean:
	rm -rf build dist *.egg-info $(VENV) $(LIGHT_VENV) $(UV_VENV) $(LEGACY_VENV) $(COREAI_VENV)

# $(1): the environment, $(2): the minor versions of Python 3 that will do, $(3): why no other will.
# Python 3.14 is the last choice, since it cannot write Core ML.
define make_venv
	@for wanted in "$(filter-out 14,$(2))" "$(filter 14,$(2))"; do \
	    for python in $(or $(PYTHON),python3 $(addprefix python3.,$(2))); do \
	        minor=$$($$python -c 'import sys; print(sys.version_info.minor)' 2>/dev/null); \
	        case " $$wanted " in *" $${minor:-none} "*) exec $$python -m venv --clear $(1);; esac; \
	    done; \
	done; \
	echo "netconv needs Python $(addprefix 3.,$(2)), but found $$($(or $(PYTHON),python3) -V 2>&1): $(3)." >&2; \
	echo "Install one of those, and name it if it is not on the PATH: make PYTHON=/path/to/python" >&2; \
	exit 1
	@echo "Installing pinned libraries into $(1), which takes a minute or two."
	$(1)/bin/python -m pip install --quiet --disable-pip-version-check --no-deps -r $< -e .
	@touch $@
endef

$(VENV)/.installed: requirements/dev.txt pyproject.toml
	$(call make_venv,$(VENV),13 12 11,the tests write Core ML and coremltools has no build for a newer one)

$(VENV)/.%-installed: requirements/%.txt $(VENV)/.installed
	$(VENV)/bin/python -m pip install --quiet --disable-pip-version-check -r $<
	@touch $@

$(LIGHT_VENV)/.installed: requirements/light.txt pyproject.toml
	$(call make_venv,$(LIGHT_VENV),13 12 11 14,the pinned libraries have no builds for it)

$(UV_VENV)/.installed: Makefile | $(VENV)/.installed
	$(VENV)/bin/python -m venv --clear $(UV_VENV)
	$(UV_VENV)/bin/python -m pip install --quiet --disable-pip-version-check uv==$(UV_VERSION)
	@touch $@

$(LEGACY_VENV)/.installed: requirements/legacy.txt pyproject.toml
	$(call make_venv,$(LEGACY_VENV),11,TensorFlow 2.15 has no build for a newer one)

$(COREAI_VENV)/.installed: requirements/coreai.txt pyproject.toml
	$(call make_venv,$(COREAI_VENV),13 12 11 14,coreai-core has no build for it)
