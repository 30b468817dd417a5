PREFIX ?= /usr/local
# The real releases that `make test` gets. It also uses any that it has got before; "all" is every one.
RELEASES ?= 1.23.5 1.34.3
# The minor releases of etcd that it gets. They take minutes to build, so by default they come only with "all".
ETCDS ?= $(if $(filter all,$(RELEASES)),3.7 3.6 3.5 3.4)
VERSION ?= $(shell git describe --tags --match 'v*' --dirty 2>/dev/null || echo v0.0.0-dev)
# For dpkg and rpm, v1.0.0-3-gabc becomes v1.0.0+3.gabc. With a dash it would be a pre-release, and sort below its tag.
PACKAGE_VERSION = $(shell echo '$(VERSION)' | sed -E 's/-([0-9]+)-(g[0-9a-f]+)/+\1.\2/; s/(\+.*)-dirty$$/\1.dirty/; s/-dirty$$/+dirty/')
SOURCE_DATE_EPOCH ?= $(shell git log -1 --format=%ct 2>/dev/null || echo 0)
FUZZTIME ?= 5m
# How many cluster tests run at a time.
LABS ?= 2
PYTHON ?= python3
# What `make dist` builds. One package is `make dist SYSTEMS=linux ARCHES=amd64 FORMATS=deb`.
SYSTEMS ?= linux darwin
ARCHES ?= amd64 arm64
FORMATS ?= deb rpm
export SOURCE_DATE_EPOCH
# The tests and the compiler spend much of their time on garbage, and hold little.
test cover: export GOGC ?= 400

MODULE := github.com/kubeadmshim/kubeadm-shim
BUILD := CGO_ENABLED=0 go build -trimpath -buildvcs=false -ldflags '-s -w -X $(MODULE)/cmd/kubeadm-shim/internal/cli.version=$(VERSION)'
NFPM := go run github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.45.2
SHARE = $(DESTDIR)$(PREFIX)/share

.PHONY: build demo test cover e2e bench fuzz generate harvest record install dist wheel clean

build:
	$(BUILD) -o bin/kubeadm-shim ./cmd/kubeadm-shim

demo: build
	@go run ./tools/demo

test:
	@go run ./tools/kube-bin $(RELEASES) >/dev/null || echo "Going on without those releases."
	@go run ./tools/etcd-bin $(ETCDS) >/dev/null || echo "Going on without that etcd."
	@left=$$(mktemp); LEFT_OUT=$$left go test -count=1 -timeout 30m $(TESTFLAGS) ./...; status=$$?; \
	echo; echo "Left out:"; { sort -u $$left; echo "tests on real clusters (make e2e)"; } | sed 's/^/  /'; rm -f $$left; exit $$status

# The share of the goals' statements that the tests reach with no cluster.
cover:
	@profile=$$(mktemp); trap 'rm -f $$profile' EXIT; \
	go test -count=1 -short -timeout 30m -coverprofile=$$profile -coverpkg=./kubeadmwrap/node/... ./kubeadmwrap/node/... >/dev/null && \
	go tool cover -func=$$profile | awk '/^total:/ { print "The tests of the goals cover " $$3 "; 85% is required."; exit $$3 + 0 < 85 }'

# RUN picks tests, as in RUN=LifeCycle/1.34.3. KEEP=1 leaves the lab of a failed test up.
e2e:
	go test -tags cluster -count=1 -timeout 6h -parallel $(LABS) -v -run '$(RUN)' ./e2e/cluster

# KUBESPRAY names a checkout of that project, to compare check with grep on it.
bench: build
	$(BUILD) -o bin/execonly ./e2e/testdata/execonly
	go test -c -o bin/e2e.test ./e2e
	go test -run '^$$' -bench . ./flagmap/...
	$(PYTHON) -B salt/tests/benchmark.py
	go test -run '^$$' -bench . -benchtime 10x ./cmd/kubeadm-shim/internal/scan
	KUBEADM_SHIM_TEST_BINARY=$(CURDIR)/bin/kubeadm-shim go run ./tools/sandbox bin/e2e.test -test.run '^$$' -test.bench DropIn -test.benchtime 2000x
	KUBEADM_SHIM_TEST_BINARY=$(CURDIR)/bin/kubeadm-shim bin/e2e.test -test.run '^$$' -test.bench 'Check$$' -test.benchtime 9x
	KUBEADM_SHIM_TEST_BINARY=$(CURDIR)/bin/kubeadm-shim bin/e2e.test -test.run '^$$' -test.bench Kubespray -test.benchtime 199x
	KUBEADM_SHIM_TEST_BINARY=$(CURDIR)/bin/kubeadm-shim bin/e2e.test -test.run '^$$' -test.bench LargeConfig -test.benchtime 3x
	KUBEADM_SHIM_TEST_BINARY=$(CURDIR)/bin/kubeadm-shim go test -tags cluster -timeout 3h -run '^$$' -bench . -benchtime 3x ./e2e/cluster

fuzz:
	for package in flagmap flagmap/configfile internal/mask cmd/kubeadm-shim/internal/scan; do \
		go test -run '^$$' -fuzz . -fuzztime $(FUZZTIME) -fuzzminimizetime 2s ./$$package || exit; done

generate:
	go generate ./...
	UPDATE=1 go test -count=1 -run IsCurrent ./flagmap ./kubeadmwrap/node/internal/drift
	UPDATE=1 go test -count=1 -run 'TextOfCommonErrors|RecordedSaltCalls' ./e2e

# Records a release's commands and flags, what it writes and what its components accept, and lists what the rules do not yet explain.
harvest:
	@test -n "$(RELEASE)" || { echo "usage: make harvest RELEASE=1.38.0"; exit 2; }
	go run ./tools/harvest $(RELEASE)
	go run ./tools/harvest-components $(RELEASE)
	UPDATE=1 go test -count=1 -run RecordRenderings ./kubeadmwrap/node/internal/render
	UPDATE=1 go test -count=1 -run IsCurrent ./kubeadmwrap/node/internal/drift
	go generate ./...
	go test -count=1 -run RulesExplain ./flagmap/...

# Records what real kubeadm prints on real clusters, and what fixtures/stored lacks of a released build.
# RUN=RecordStored records only the latter.
record:
	go run ./tools/kube-bin 1.34.3 >/dev/null
	UPDATE=1 go test -count=1 -v -run RecordStored ./e2e
	UPDATE=1 $(MAKE) e2e RUN='$(or $(RUN),Headline|Upgrade|README|Record)'

install: build
	install -d $(DESTDIR)$(PREFIX)/bin $(SHARE)/man/man1 $(SHARE)/bash-completion/completions $(SHARE)/zsh/site-functions \
		$(SHARE)/fish/vendor_completions.d $(SHARE)/doc/kubeadm-shim/docs $(SHARE)/kubeadm-shim
	install -m 755 bin/kubeadm-shim $(DESTDIR)$(PREFIX)/bin/
	go run ./cmd/kubeadm-shim/internal/manpages $(SHARE)/man/man1
	bin/kubeadm-shim --completion bash >$(SHARE)/bash-completion/completions/kubeadm-shim
	bin/kubeadm-shim --completion zsh >$(SHARE)/zsh/site-functions/_kubeadm-shim
	bin/kubeadm-shim --completion fish >$(SHARE)/fish/vendor_completions.d/kubeadm-shim.fish
	chmod 644 $(SHARE)/man/man1/kubeadm-shim*.1 $(SHARE)/*/*completions*/kubeadm-shim* $(SHARE)/zsh/site-functions/_kubeadm-shim
	install -m 644 README.md CHANGELOG.md LICENSE packaging/config.yaml packaging/alerts.yaml $(SHARE)/doc/kubeadm-shim/
	install -m 644 docs/* $(SHARE)/doc/kubeadm-shim/docs/
	for file in $$(find salt -type f ! -name '*.pyc' ! -name 'kubeadm-shim_*' ! -path 'salt/tests/*'); do \
		install -d $(SHARE)/kubeadm-shim/$${file%/*} && install -m 644 $$file $(SHARE)/kubeadm-shim/$$file || exit; done

dist:
	rm -rf dist
	$(MAKE) install DESTDIR=$(CURDIR)/dist/root PREFIX=/usr
	find dist/root -exec touch -t 200001010000 {} +
	for os in $(SYSTEMS); do for arch in $(ARCHES); do \
		GOOS=$$os GOARCH=$$arch $(BUILD) -o dist/kubeadm-shim_$${os}_$$arch ./cmd/kubeadm-shim || exit; done; done
	for format in $(FORMATS); do for arch in $(ARCHES); do \
		ARCH=$$arch VERSION=$(PACKAGE_VERSION) $(NFPM) package --config packaging/nfpm.yaml --packager $$format --target dist/ || exit; done; done
	rm -r dist/root
	cd dist && { sha256sum kubeadm-shim* 2>/dev/null || shasum -a 256 kubeadm-shim*; } >SHA256SUMS

# The Salt extension, in dist/. It needs pip, setuptools 61 or later, and wheel.
wheel:
	@tree=$$(mktemp -d); trap 'rm -rf $$tree' EXIT; set -e; package=$$tree/saltext/kubeadm_shim; \
	for kind in modules states runners; do mkdir -p $$package/$$kind; cp salt/_$$kind/*.py $$package/$$kind; done; \
	touch $$package/__init__.py; cp LICENSE $$tree; \
	sed "s/@VERSION@/$$(echo $(VERSION) | sed 's/^v//; s/-/+/; s/-/./g')/" packaging/wheel.toml >$$tree/pyproject.toml; \
	$(PYTHON) -m pip wheel --quiet --no-deps --no-build-isolation --wheel-dir dist $$tree

clean:
	rm -rf bin dist
