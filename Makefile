PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed

# Run by root, Postgres starts as another user, who may not be able to read the checkout.
export STENCIL_TEST_SERVERS ?= $(if $(filter 0,$(shell id -u)),/var/cache/stencil-test-servers,$(CURDIR)/.servers)
# The tests start hundreds of processes, each twice as fast with cached bytecode.
unexport PYTHONDONTWRITEBYTECODE
CONDA := $(shell command -v micromamba || command -v mamba || command -v conda || true)
SERVERS := "postgresql=18" "pgvector=0.8" "mysql-server=9" "redis-server=8" "seaweedfs=4" nginx geckodriver docker-compose
BROWSERS := chromium-headless-shell chromium chromium-browser google-chrome

.PHONY: browser servers install demo test check-names check-macos check-gpu lint pins

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet "pip>=25.1"
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable . --group dev
	touch $@

demo: install
	$(BIN)/stencil demo

servers:
	@grep -sqxF '$(SERVERS)' "$(STENCIL_TEST_SERVERS)/.installed" \
	  || { test -n "$(CONDA)" \
	    && "$(CONDA)" create --yes --quiet --prefix "$(STENCIL_TEST_SERVERS)" --override-channels -c conda-forge $(SERVERS) \
	    && echo '$(SERVERS)' > "$(STENCIL_TEST_SERVERS)/.installed"; } \
	  || echo "The test servers could not be installed with micromamba, mamba or conda; tests that need them will skip."

# For the dashboard's tests: the browsers on the PATH, else Debian's, else Playwright's own Chromium.
on_path = $(strip $(foreach name,$(1),$(shell command -v $(name))))
MISSING := $(strip $(if $(call on_path,$(BROWSERS)),,chromium-headless-shell) $(if $(call on_path,firefox-esr firefox),,firefox-esr))
ifeq ($(MISSING),)
browser:
else ifeq ($(shell test "$$(id -u)" = 0 && grep -sx ID=debian /etc/os-release),ID=debian)
browser:
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $(MISSING) >/dev/null
else ifeq ($(MISSING),firefox-esr)
browser:
else
browser: install
	$(BIN)/playwright install --no-shell chromium || echo "Chromium could not be installed; tests that need it will skip."
endif

test:
	@$(MAKE) --no-print-directory --silent --jobs 3 install servers browser
	$(BIN)/pytest --numprocesses 4 --dist loadgroup --no-loadscope-reorder $(TESTS)

# The long form of the test that holds a name to a plain model.
RUNS ?= 20
SEED ?= 1
check-names:
	@$(MAKE) --no-print-directory --silent --jobs 2 install servers
	NAMES_RUNS=$(RUNS) NAMES_SEED=$(SEED) $(BIN)/pytest --long tests/names/test_any_order.py -k test_any_order_of --capture=tee-sys

# Whole services on one machine, under an emulation of how macOS differs.
check-macos:
	@$(MAKE) --no-print-directory --silent --jobs 2 install servers
	STENCIL_TEST_MACOS=1 $(BIN)/pytest tests/stencil_cli/test_databases.py tests/stencil_cli/test_predict.py -k "sqlite"

# It installs nothing, so that it checks the machine's own torch. ARGS may be --small, or --data DIR.
check-gpu:
	$(if $(wildcard $(BIN)/python),$(BIN)/python,$(PYTHON)) -m benchmarks.gpu $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --num-workers 2
	$(BIN)/lint-imports

# Records what is installed. A build's suffix, such as torch's +cpu, is dropped so that the pins hold everywhere.
pins:
	$(BIN)/pip freeze --exclude-editable | sed 's/+[a-z0-9]*$$//' > constraints.txt

# Fresh secrets for docker-compose.yml. An existing file is left alone.
.env:
	umask 077; for name in POSTGRES_PASSWORD REDIS_PASSWORD STENCIL_API_KEYS; do \
	  echo "$$name=$$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')"; done > $@
