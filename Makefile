# The commands that people type. CMake does the building.
JOBS ?= $(shell nproc)
MAKEFLAGS += --no-print-directory

# Options for the benchmarks, as in: make bench BENCH="slowdown --rounds 3"
BENCH ?=

# The versions for test-jdks, as in: make test-jdks JDKS=21
JDKS ?= 8 11 21 25

# What test-install makes first in its fresh Debian, as in: make test-install FRESH="demo test"
FRESH ?= demo

# Which fuzzers run, and how long each, as in: make fuzz FUZZ="elf text" FUZZ_SECONDS=60
FUZZ ?=
FUZZ_SECONDS ?= 600

# The folders of tests/unit that sanitize runs, as in: make sanitize LAYERS="binary report"
LAYERS ?= $(notdir $(wildcard tests/unit/*))

.PHONY: all demo install uninstall deb tarball test test-install test-quiet test-rest sanitize test-jdks aarch64 test-aarch64 fuzz bench lint clean

all:
	@cmake -S . -B build -DSONDE_TESTS=OFF --log-level=WARNING
	@cmake --build build -j $(JOBS)

demo:
	@scripts/install-packages product demo
	@$(MAKE) all
	build/sonde diagnose -o build/demo.sonde -- sqlite3 :memory: '.read bench/inputs/orders.sql'

# These two take PREFIX (/usr/local) and DESTDIR, as in: make install PREFIX=~/.local
install:
	@scripts/install-packages product
	@packaging/as-builder $(MAKE) all JOBS=$(JOBS)
	@packaging/install build

uninstall:
	@packaging/install --undo

deb:
	@scripts/install-packages product
	@$(MAKE) all
	@packaging/deb build

tarball:
	@scripts/install-packages product
	@$(MAKE) all
	@cmake --build build --target starter
	@packaging/tarball build

test: test-quiet
	@$(MAKE) test-rest

# Builds all the tests, and runs those that nothing else may run beside.
test-quiet:
	@scripts/install-packages product test
	@$(MAKE) node_modules
	@cmake -S . -B build -DSONDE_TESTS=ON --log-level=WARNING
	@cmake --build build -j $(JOBS)
	ctest --test-dir build --output-on-failure --timeout 300 -L alone
	ctest --test-dir build --output-on-failure --timeout 300 -j $(JOBS) -L shares --repeat until-pass:2

test-rest:
	ctest --test-dir build --output-on-failure --timeout 300 -j $(JOBS) -LE 'shares|alone'

test-install:
	@scripts/install-packages roots
	scripts/test-install JOBS=$(JOBS) $(FRESH)

sanitize:
	@scripts/install-packages product test
	@cmake -S . -B build-sanitize -DSONDE_TESTS=ON -DSONDE_SANITIZE=ON --log-level=WARNING
	@cmake --build build-sanitize -j $(JOBS) --target $(LAYERS:%=unit.%)
	ctest --test-dir build-sanitize --output-on-failure --no-tests=error -j $(JOBS) -R '^unit\.($(subst $() ,|,$(LAYERS)))\.'

test-jdks:
	@scripts/install-packages product test
	@cmake -S . -B build -DSONDE_TESTS=ON --log-level=WARNING
	@cmake --build build -j $(JOBS) --target jvm_tests
	scripts/test-jdks build $(JDKS)

aarch64:
	@scripts/install-packages aarch64
	@scripts/aarch64-sysroot build-aarch64/sysroot linux-image-cloud-arm64 busybox xz-utils
	@cmake -S . -B build-aarch64 --toolchain src/arch/aarch64/toolchain.cmake \
		-DCMAKE_SYSROOT=$(CURDIR)/build-aarch64/sysroot --log-level=WARNING
	@cmake --build build-aarch64 -j $(JOBS)

test-aarch64: aarch64
	@scripts/install-packages product test qemu
	@cmake -S . -B build -DSONDE_TESTS=ON --log-level=WARNING
	@cmake --build build -j $(JOBS) --target e2e.aarch64
	scripts/test-aarch64 build-aarch64 build

fuzz:
	@scripts/install-packages product fuzz
	@$(MAKE) all
	scripts/fuzz build/sonde build/fuzz $(FUZZ_SECONDS) $(FUZZ)

bench:
	@scripts/install-packages product bench
	@$(MAKE) node_modules all
	@cmake --build build -j $(JOBS) --target bench_programs
	python3 -B bench/run.py --build build $(BENCH)

lint:
	@scripts/install-packages product test lint
	@$(MAKE) node_modules
	@cmake -S . -B build-lint -DSONDE_TESTS=ON --log-level=WARNING
	scripts/lint build-lint

# What checks the page and drives a browser over it.
node_modules: package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
	@touch $@

clean:
	rm -rf build build-aarch64 build-lint build-sanitize node_modules
