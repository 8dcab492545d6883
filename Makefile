# build, install, run, demo, dist and test need only Go. Other tools go into .tools/.

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PREFIX ?= $(if $(or $(DESTDIR),$(filter 0,$(shell id -u))),/usr/local,$(HOME)/.local)
FUZZTIME ?= 30s
FUZZGUIDED ?= yes
ARGS ?=
TARGETS ?= linux/amd64 linux/arm64 linux/amd64/fips darwin/amd64 darwin/arm64 windows/amd64
MAINTAINER ?= Folkmoot
SOURCE_DATE_EPOCH ?= $(shell git log -1 --format=%ct 2>/dev/null)

TOOLS := $(CURDIR)/.tools
WITH_PEERS := PATH="$(TOOLS)/redis/bin:$(TOOLS)/etcd/bin:$(TOOLS)/python/bin:$(TOOLS)/node/bin:$$PATH:$(TOOLS)/checkers/bin:$(TOOLS)/llama/bin:$(TOOLS)/ollama/bin:$(TOOLS)/postgres/bin:$(TOOLS)/valkey/bin:$(TOOLS)/promtool/usr/bin" NODE_PATH="$(TOOLS)/npm/node_modules" \
	REDIS_6_SERVER="$(TOOLS)/redis6/bin/redis-server"
CLIENTS := cmd/folkmoot/testdata/clients
NPM_CLIENTS := .tools/npm/node_modules/.package-lock.json
LINT_VERSION := v2.15.0
LINT := .tools/golangci-lint-$(LINT_VERSION)/golangci-lint

.PHONY: build install run demo picture dist clients test test-race test-real fuzz faults lint bench redis redis6 valkey etcd postgres python checkers nodejs llama ollama promtool clean

build:
	CGO_ENABLED=0 go build -trimpath -ldflags "-X folkmoot/node.release=$(VERSION)" -o bin/folkmoot ./cmd/folkmoot
	ln -sf folkmoot bin/subagent_spawn

install: build
	install -d "$(DESTDIR)$(PREFIX)/bin"
	install -m 0755 bin/folkmoot "$(DESTDIR)$(PREFIX)/bin/folkmoot"
	ln -sf folkmoot "$(DESTDIR)$(PREFIX)/bin/subagent_spawn"
	@[ -n "$(DESTDIR)" ] || case ":$$PATH:" in *":$(PREFIX)/bin:"*) ;; *) echo "Add $(PREFIX)/bin to your PATH." ;; esac

run: build
	bin/folkmoot serve $(ARGS)

demo: build
	bin/folkmoot demo $(ARGS)

# The README's picture of the console. It needs Chromium.
picture: build $(NPM_CLIENTS)
	$(WITH_PEERS) node $(CLIENTS)/picture.js bin/folkmoot docs/console.png "$$(command -v chromium)"

dist:
	rm -rf dist
	CGO_ENABLED=0 go -C packaging/mkdist run -trimpath . -source ../.. -out ../../dist \
		-version "$(VERSION)" -date "$(SOURCE_DATE_EPOCH)" -maintainer "$(MAINTAINER)" $(TARGETS)

# The generated files of the Python and TypeScript clients, for editors and checkers. make dist generates its own.
clients:
	CGO_ENABLED=0 go run -trimpath ./node/mkclients packaging/clients

# $(call having,PREFIX) is the packages that have such a test, since linking all the others is slow.
having = $(sort $(dir $(shell grep -rl --include='*_test.go' '^func $(1)' ./cmd ./node ./packaging ./replicate ./tiers ./ttlstore)))

# Tests without the race detector compile as the program does, and so share that work with it.
GO_TEST := CGO_ENABLED=0 go test -trimpath -vet=off

# Several packages and tests run at once because clusters spend their time waiting. make lint runs vet.
AT_ONCE := -p 4 -parallel 8

# A TestBulk moves much data for one client, which the race detector makes ten times slower to no purpose.
RACE_TEST := GORACE=atexit_sleep_ms=0 CGO_ENABLED=1 go test -race -trimpath -vet=off -skip '^TestBulk'

# These packages share state between goroutines. A feature's handlers run one at a time, or on a view of their own.
CONCURRENT := ./replicate ./ttlstore ./node/internal/engine ./node/internal/door/share ./node/internal/door/resp

# Some tests build the program, and would each compile it if it were not built first.
test: build
	$(GO_TEST) $(AT_ONCE) $(ARGS) ./...
	@if CGO_ENABLED=1 go build -race -trimpath runtime/cgo 2>/dev/null; then set -x; $(RACE_TEST) $(AT_ONCE) $(ARGS) $(CONCURRENT); \
	else echo "The race detector was not run: it needs a C compiler."; fi

# Whole members are so slow under the detector that more tests than cores would starve them into timeouts.
test-race: build
	$(RACE_TEST) -timeout 30m $(ARGS) ./...

test-real: redis redis6 valkey etcd postgres python checkers llama ollama promtool $(NPM_CLIENTS)
	$(WITH_PEERS) $(GO_TEST) -tags real -run '^TestReal' -count 1 -timeout 30m $(ARGS) $(call having,TestReal)
	@$(MAKE) --no-print-directory fuzz FUZZTIME=3000x FUZZGUIDED=

# Guidance by coverage compiles everything again, so test-real does without: inputs are then mutated blindly.
# It also gives a count, since Go's fuzzer now and then reports the end of a time as "context deadline exceeded".
# Each package is built once, and its targets run one at a time. What fails is saved under its testdata/fuzz.
fuzz:
	@set -e; mkdir -p "$(TOOLS)/fuzz"; for package in $(call having,Fuzz); do \
		$(GO_TEST) -c $(if $(FUZZGUIDED),-fuzz .) -o "$(TOOLS)/fuzz/test" "$$package"; \
		for target in $$(cd "$$package" && "$(TOOLS)/fuzz/test" -test.list '^Fuzz'); do \
			echo "fuzz $$package $$target"; \
			(cd "$$package" && "$(TOOLS)/fuzz/test" -test.run '^$$' -test.fuzz "^$$target\$$" -test.fuzztime $(FUZZTIME) \
				-test.fuzzminimizetime 100x -test.fuzzcachedir "$(TOOLS)/fuzz/$$package" </dev/null); \
		done; \
	done

faults:
	CGO_ENABLED=0 go run -trimpath ./cmd/faults $(ARGS)

# The checkers need every package compiled, which with these settings is done already.
AS_BUILT := CGO_ENABLED=0 GOFLAGS="-trimpath $$GOFLAGS"

lint: $(LINT) $(NPM_CLIENTS) checkers clients
	$(AS_BUILT) go vet -tags real ./...
	$(AS_BUILT) $(LINT) run ./...
	cd packaging/mkdist && $(GO_TEST) . && $(AS_BUILT) ../../$(LINT) run .
	cp cmd/bench/*.js $(CLIENTS)/*.js $(CLIENTS)/tsconfig.json .tools/npm/
	$(WITH_PEERS) .tools/npm/node_modules/.bin/tsc -p .tools/npm
	$(WITH_PEERS) .tools/npm/node_modules/.bin/tsc -p packaging/clients/typescript
	$(WITH_PEERS) .tools/npm/node_modules/.bin/eslint .
	export $(WITH_PEERS); mypy --strict --python-version 3.11 --cache-dir .tools/mypy-cache packaging/clients/python/folkmoot
	export $(WITH_PEERS); ruff check .

$(LINT):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

bench: build redis etcd postgres $(NPM_CLIENTS)
	$(WITH_PEERS) CGO_ENABLED=0 go run -trimpath ./cmd/bench --folkmoot bin/folkmoot $(ARGS)

# $(call peer,FOLDER,CHECK,PACKAGES,WHAT) fetches conda-forge's PACKAGES into .tools/FOLDER unless CHECK passes.
peer = @export $(WITH_PEERS); \
	if { $(2); } >/dev/null 2>&1; then :; \
	elif command -v micromamba >/dev/null; then set -x; micromamba create -y -q -p "$(TOOLS)/$(1)" -c conda-forge --override-channels $(3); \
	else echo "Install $(4), or micromamba so that make can fetch it." >&2; exit 1; fi

redis:
	$(call peer,redis,redis-server --version | grep '^Redis server v=8\.' && command -v redis-cli && command -v redis-benchmark,redis-server=8,Redis 8 with redis-cli and redis-benchmark)

redis6:
	$(call peer,redis6,"$(TOOLS)/redis6/bin/redis-server" --version,redis-server=6.2,Redis 6.2 in .tools/redis6)

valkey:
	$(call peer,valkey,valkey-server --version | grep ' v=9\.',valkey-server=9,Valkey 9)

etcd:
	$(call peer,etcd,etcd --version | grep '^etcd Version: 3\.',etcd=3,etcd 3)

postgres:
	$(call peer,postgres,"$(TOOLS)/postgres/bin/postgres" --version,postgresql=18,PostgreSQL 18 in .tools/postgres)

python:
	$(call peer,python,python3 -c 'import celery; import redis; import redisvl; import rq; import yaml; assert redis.VERSION[0] >= 7',python=3.12 redis-py=7 redisvl=0.16 celery=5 rq=2 pyyaml,Python 3 with redis-py 7 and redisvl and Celery and RQ and PyYAML)

checkers:
	$(call peer,checkers,mypy --version && ruff --version,python=3.12 mypy=1.20 ruff=0.16,mypy and ruff)

llama:
	$(call peer,llama,llama-server --version,'llama.cpp=*=cpu*',llama-server from llama.cpp)

ollama:
	$(call peer,ollama,command -v ollama,'ollama=0.24=cpu*',Ollama)

# conda-forge has no promtool. Debian 12 has it in the server's package, which is only unpacked, so that no service starts.
promtool:
	@export $(WITH_PEERS); if promtool --version >/dev/null 2>&1; then :; \
	elif command -v apt-get >/dev/null; then set -ex; rm -rf "$(TOOLS)/promtool"; mkdir -p "$(TOOLS)/promtool"; cd "$(TOOLS)/promtool"; \
		apt-get download -qq promtool 2>/dev/null || apt-get download -qq prometheus; dpkg --extract ./*.deb .; \
	else echo "Install promtool, from Prometheus." >&2; exit 1; fi

nodejs:
	$(call peer,node,node -e 'process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)' && command -v npm,nodejs=22,Node.js 22 or later with npm)

$(NPM_CLIENTS): $(CLIENTS)/package.json $(CLIENTS)/package-lock.json | nodejs
	mkdir -p .tools/npm
	cp $^ .tools/npm/
	export $(WITH_PEERS); cd .tools/npm && npm ci --omit=optional --ignore-scripts --no-audit --no-fund

clean:
	rm -rf bin dist .tools
