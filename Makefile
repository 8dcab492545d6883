# build, install, run, demo and test need only Go. Other tools go into .tools/.

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PREFIX ?= $(if $(or $(DESTDIR),$(filter 0,$(shell id -u))),/usr/local,$(HOME)/.local)
FUZZTIME ?= 10s
ARGS ?=

TOOLS := $(CURDIR)/.tools
WITH_PEERS := PATH="$(TOOLS)/redis/bin:$$PATH"
LINT_VERSION := v2.15.0
LINT := .tools/golangci-lint-$(LINT_VERSION)/golangci-lint

.PHONY: build install run demo test test-real fuzz lint bench redis clean

build:
	CGO_ENABLED=0 go build -trimpath -ldflags "-X folkmoot/node/internal/version.release=$(VERSION)" -o bin/folkmoot ./cmd/folkmoot

install: build
	install -d "$(DESTDIR)$(PREFIX)/bin"
	install -m 0755 bin/folkmoot "$(DESTDIR)$(PREFIX)/bin/folkmoot"
	@[ -n "$(DESTDIR)" ] || case ":$$PATH:" in *":$(PREFIX)/bin:"*) ;; *) echo "Add $(PREFIX)/bin to your PATH." ;; esac

run: build
	bin/folkmoot serve $(ARGS)

demo: build
	bin/folkmoot demo $(ARGS)

test:
	@if go build -race runtime/cgo 2>/dev/null; then race=-race; \
	else echo "Testing without the race detector, which needs cgo and a C compiler."; export CGO_ENABLED=0; fi; \
	set -x; go test $$race $(ARGS) ./...

test-real: redis
	$(WITH_PEERS) go test -tags real -run '^TestReal' -count 1 $(ARGS) ./...
	@$(MAKE) --no-print-directory fuzz

# go test fuzzes one target at a time. It lists a package's targets above the package's name.
fuzz:
	@set -e; listed=$$(go test -tags real -list '^Fuzz' ./...) || { echo "$$listed"; exit 1; }; \
	echo "$$listed" | awk '/^Fuzz/ { names[++n] = $$1 } /^ok/ { for (; n; n--) print $$2, names[n] }' | \
	while read -r package target; do \
		echo "fuzz $$package $$target"; \
		$(WITH_PEERS) go test -tags real -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) "$$package" </dev/null; \
	done

lint: $(LINT)
	go vet -tags real ./...
	$(LINT) run ./...

$(LINT):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

bench: build redis
	$(WITH_PEERS) go run ./cmd/bench --folkmoot bin/folkmoot $(ARGS)

redis:
	@export $(WITH_PEERS); \
	if redis-server --version 2>/dev/null | grep -q '^Redis server v=8\.' && command -v redis-cli >/dev/null && command -v redis-benchmark >/dev/null; then :; \
	elif command -v micromamba >/dev/null; then set -x; micromamba create -y -q -p "$(TOOLS)/redis" -c conda-forge --override-channels 'redis-server=8'; \
	else echo "Install Redis 8 (redis-server, redis-cli and redis-benchmark on PATH), or micromamba so that make can fetch it." >&2; exit 1; fi

clean:
	rm -rf bin .tools
