# Every target sets up what it needs in .venv, and says what it installs.
BIN := .venv/bin
BUILD := build/python
export PATH := $(CURDIR)/$(BIN):$(PATH)
CXX_FILES = $(shell find include src python tests examples -name '*.h' -o -name '*.cpp' -o -name '*.cu' -o -name '*.cuh')

.PHONY: demo test bench lint format docs wheel installs portability sanitize fuzz

demo:
	scripts/setup.sh demo
	$(BIN)/python examples/demo.py build/demo.png

test:
	scripts/setup.sh test
	ctest --test-dir $(BUILD) --output-on-failure --parallel $(shell nproc)
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

# For example: make bench ARGS="--device cpu unet_up"
bench:
	scripts/setup.sh bench
	$(BIN)/python -m benchmarks.table $(ARGS)

lint:
	scripts/setup.sh lint
	clang-format --dry-run --Werror $(CXX_FILES)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	scripts/tidy.sh $(BUILD)

docs:
	scripts/setup.sh docs
	$(BIN)/mkdocs build

wheel:
	scripts/build_wheel.sh
	scripts/check_installs.sh dist

installs:
	scripts/check_installs.sh

portability:
	scripts/check_portability.sh

sanitize:
	scripts/check_sanitizers.sh address thread

# For example: make fuzz FUZZ_SECONDS=60
fuzz:
	scripts/check_sanitizers.sh fuzz

format:
	clang-format -i $(CXX_FILES)
	$(BIN)/ruff format
