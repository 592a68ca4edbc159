# `make run` and `make test` need only Go, make and npm. Downloads go to the user's cache directory.

PKGS    ?= ./...
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
TOOLS   ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/spanledger/tools

FUZZTIME ?= 1m

DIST_DIR   ?= dist
DIST_FLAGS ?= -trimpath
DIST_NAME   = spanledger-$(VERSION)-$(shell go env GOOS)-$(shell go env GOARCH)

GOLANGCI_VERSION := 2.12.2
GOLANGCI_LINT    ?= $(TOOLS)/bin/golangci-lint
COMPOSE          ?= docker compose

INTEROP_PKGS = $(sort $(dir $(shell grep -rl --include='*_test.go' --exclude-dir=node_modules '^//go:build interop' .)))

.PHONY: build run test test-race test-interop test-chaos fuzz lint lint-go lint-examples lint-compose prices dashboards bench dist clean help

build: ## Build bin/ingester, bin/api and bin/spanledger
	go build -o bin/ ./cmd/...

run: ## Build and start everything in one process; pass flags as ARGS=--demo
	go build -o bin/ ./cmd/spanledger
	bin/spanledger up $(ARGS)

test: ## Run the tests, on a real ClickHouse; narrow them with PKGS=./query/...
	go test $(TESTFLAGS) $(PKGS)

test-race: PKGS = ./pipeline/... ./alerts/... ./evals/online ./api ./store ./migrations ./internal/access ./internal/engine
test-race: ## Run the packages that share state between goroutines under the race detector (needs a C compiler)
	CGO_ENABLED=1 go test -race -short -timeout 20m $(TESTFLAGS) $(PKGS)

test-interop: ## Test with real Apache Kafka and the real Collector (needs Java 17, Maven and git)
	go test -tags interop -count=1 -timeout 30m $(TESTFLAGS) $(INTEROP_PKGS)

test-chaos: ## Kill and cut off everything under a million spans (needs Java 17 and Maven); TESTFLAGS=-short takes a minute or two
	go test -tags chaos -count=1 -timeout 60m -v ./test/chaos $(TESTFLAGS)

fuzz: ## Run each fuzz target for FUZZTIME; a finding is saved under testdata/fuzz, where it becomes a test
	grep -rHo --include='*_test.go' --exclude-dir=node_modules '^func Fuzz[[:alnum:]_]*' . | while IFS=': ' read -r file _ target; do \
		echo "== $$target in $$file"; \
		go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 20x "$$(dirname "$$file")" || exit; done

lint: lint-go lint-examples lint-compose ## Run every linter

lint-go: $(GOLANGCI_LINT) ## Lint Go code; narrow it with PKGS=./query/...
	$(GOLANGCI_LINT) run $(PKGS)

lint-examples: ## Lint the Python and TypeScript examples
	$(MAKE) -C examples lint

lint-compose: ## Validate docker-compose.yml (needs Compose, but no Docker engine)
	CLICKHOUSE_WRITER_PASSWORD=x CLICKHOUSE_READER_PASSWORD=x GRAFANA_PASSWORD=x SPANLEDGER_ADMIN_KEY=x $(COMPOSE) config --quiet

$(TOOLS)/bin/golangci-lint:
	GOBIN=$(TOOLS)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_VERSION)

prices: ## Regenerate the embedded price list
	go run ./pipeline/price/generate

dashboards: ## Regenerate the Grafana dashboards
	go run ./dashboards/generate

bench: ## Compare with the OpenTelemetry Collector; pass flags as ARGS
	cd bench && go run . $(ARGS)

dist: ## Pack the binaries, docs and dashboards into dist/; GOOS and GOARCH choose the platform
	rm -rf "$(DIST_DIR)/$(DIST_NAME)"
	CGO_ENABLED=0 go build $(DIST_FLAGS) -ldflags '-s -w' -o "$(DIST_DIR)/$(DIST_NAME)/bin/" ./cmd/...
	tar -cf - LICENSE $(wildcard NOTICE README.md docs dashboards/json) | tar -xf - -C "$(DIST_DIR)/$(DIST_NAME)"
	tar -czf "$(DIST_DIR)/$(DIST_NAME).tar.gz" -C "$(DIST_DIR)" "$(DIST_NAME)"
	rm -rf "$(DIST_DIR)/$(DIST_NAME)"

.env: ## Write random passwords and an API key for docker-compose.yml
	umask 077; for name in CLICKHOUSE_WRITER CLICKHOUSE_READER GRAFANA; do \
		echo "$${name}_PASSWORD=$$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')"; done > $@
	echo "SPANLEDGER_ADMIN_KEY=sl_$$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')" >> $@

clean: ## Remove bin/ and dist/
	rm -rf bin dist

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z.-]+:.*## / {printf "  %-14s %s\n", $$1, $$2}' $(MAKEFILE_LIST)
