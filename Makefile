# Every target sets up the virtual environment that it needs. PYTHON=path chooses the interpreter.
VENV ?= .venv
LEGACY_VENV ?= .venv-legacy

.PHONY: demo test test-legacy test-install lint bench fuzz clean

demo: $(VENV)/.installed
	@echo "Converting examples/untrained.pb.gz. Its weights are random, so it plays badly."
	$(VENV)/bin/netconv info examples/untrained.pb.gz
	$(VENV)/bin/netconv coreml examples/untrained.pb.gz -o build/
	$(VENV)/bin/netconv check build/untrained.pb.gz.mlpackage

test: $(VENV)/.installed
	$(VENV)/bin/python -m pytest -n 2

# The trainers' stack: TensorFlow 2.15 with Keras 2, coremltools 7.1, NumPy 1.26 and protobuf 3.20.
test-legacy: $(LEGACY_VENV)/.installed
	$(LEGACY_VENV)/bin/python -m pytest tests/test_patches.py tests/test_old_stack.py

# `make test` lends its libraries to the installs that it tries. This downloads them anew.
test-install: $(VENV)/.installed
	NETCONV_INSTALL_DEPENDENCIES=1 $(VENV)/bin/python -m pytest -n 2 tests/test_install.py

lint: $(VENV)/.installed
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy

# LC0=path adds the engine's own converter. BENCH="--runs 5 convert" passes options.
bench: $(VENV)/.installed
	$(VENV)/bin/python -m compileall -q netconv patches
	$(VENV)/bin/python benchmarks/run.py $(if $(LC0),--lc0 "$(LC0)") $(BENCH)

fuzz: $(VENV)/.installed
	NETCONV_FUZZ_EXAMPLES=100000 $(VENV)/bin/python -m pytest -n 2 tests/test_fuzzing.py

clean:
	rm -rf build dist *.egg-info $(VENV) $(LEGACY_VENV)

# $(1): the environment, $(2): the minor versions of Python 3 that will do, $(3): why no other will
define make_venv
	@for python in $(or $(PYTHON),python3 $(addprefix python3.,$(2))); do \
	    minor=$$($$python -c 'import sys; print(sys.version_info.minor)' 2>/dev/null); \
	    case " $(2) " in *" $${minor:-none} "*) exec $$python -m venv --clear $(1);; esac; \
	done; \
	echo "netconv needs Python $(addprefix 3.,$(2)), but found $$($(or $(PYTHON),python3) -V 2>&1): $(3)." >&2; \
	echo "Install one of those, and name it if it is not on the PATH: make PYTHON=/path/to/python" >&2; \
	exit 1
	@echo "Installing pinned libraries into $(1); TensorFlow takes a minute or two."
	$(1)/bin/python -m pip install --quiet --disable-pip-version-check -r $<
	$(1)/bin/python -m pip install --quiet --disable-pip-version-check --no-build-isolation -c $< -e .
	@touch $@
endef

$(VENV)/.installed: requirements/dev.txt pyproject.toml
	$(call make_venv,$(VENV),13 12 11,coremltools has no build for a newer one)

$(LEGACY_VENV)/.installed: requirements/legacy.txt pyproject.toml
	$(call make_venv,$(LEGACY_VENV),11,TensorFlow 2.15 has no build for a newer one)
