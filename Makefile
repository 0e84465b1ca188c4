export CGO_ENABLED = 0
# The archives need -trimpath. With it everywhere, all targets share one build cache.
export GOFLAGS := $(shell go env GOFLAGS) -trimpath

PYTHON ?= python3
export PYTHON

SMALL_MODEL = hf:HuggingFaceTB/SmolLM2-135M-Instruct
ALL_TAGS = api,cluster,gpu,install,mpi,peers,rdma,soak
PLATFORMS = linux/amd64 linux/arm64 darwin/arm64
ARCHIVES = linux_amd64 linux_amd64_static linux_arm64 linux_arm64_static darwin_arm64
ARM_CPUS = cortex-a57 cortex-a76 max

FUZZTIME ?= 1m
VULNDB ?= https://vuln.go.dev

MODELS ?= bin/models
BENCH_MODELS = $(patsubst %,$(MODELS)/%.gguf,7b-q4_k_m 1.1b-q4_k_m 1.1b-q4_0 1.1b-q8_0 1.1b-f16 smollm2-f16 smollm2-q4_k_m)

.PHONY: build demo test test-race test-arm test-cluster test-cuda gpu-bundle test-rdma test-peers soak vet lint generate bench bench-serve bench-constrained bench-speculation bench-model bench-comm bench-rdma bench-start
.PHONY: libmpi test-mpi bench-mpi dist test-install api test-api fuzz vulncheck
.DELETE_ON_ERROR:

build:
	go build -o bin/goclust ./cmd/goclust

libmpi: build
	$(MAKE) -C cmd/libmpi
	cd bin && ln -sf mpi/lib/libmpi*.so* .

demo: build
	bin/goclust launch -n 2 goclust generate -m $(SMALL_MODEL) --split tensor --quant q8_0 \
		--temp 0 --repeat-penalty 1.1 -n 64 -p "Raspberry Pi computers are"

# Go's test cache cannot see the sources of the programs that tests build. "make vet" does the vetting.
# Many tests wait, so two cores take three packages at a time.
test:
	go test -count=1 -vet=off $(if $(filter 2,$(shell getconf _NPROCESSORS_ONLN)),-p 3) ./...

test-race:
	CGO_ENABLED=1 go test -race -count=1 ./transport/... ./ranks/... ./collectives/... ./internal/... ./engine/internal/backend/cpu/... ./cmd/goclust/internal/...
	CGO_ENABLED=1 go test -race -count=1 ./engine/internal/text/grammar/schema -run Share
	CGO_ENABLED=1 go test -race -count=1 ./engine -skip '(Type|Shapes|Window|Cache|Score|Experts)Match|Stories'

test-arm:
	for cpu in $(ARM_CPUS); do \
		GOARCH=arm64 go test -count=1 -exec "qemu-aarch64-static -cpu $$cpu" ./engine/internal/backend/cpu/kernel ./engine/internal/backend/cpu/panel ./engine/internal/backend/cpu/delta ./engine/internal/backend/cpu/latent ./engine/internal/backend/cpu/rowwise ./engine/internal/backend/cpu/weighted ./internal/messaging/fold ./internal/messaging/trace || exit; \
	done

test-cluster:
	@test/tagged.sh cluster

test-cuda: build
	go build -o bin/ ./examples/transpose
	test/cudadouble/build bin/double
	@test/cudadouble/with bin/double test/tagged.sh gpu
	CGO_ENABLED=1 CGO_CFLAGS="-w -I$$CUDA_INCLUDE" CGO_LDFLAGS="-L$$CUDA_INCLUDE/../lib/stubs" \
		test/cudadouble/with bin/double go test -count=1 -tags gorgonia ./cuda/gorgonia

test-rdma:
	go test -count=1 -tags rdma ./transport/rdma/internal/verbs
	test/rdma/run.sh

gpu-bundle:
	test/gpubundle/build bin/gpu-bundle
	mkdir -p dist && tar -C bin -czf dist/gpu-bundle_linux_$$(go env GOARCH).tar.gz gpu-bundle

test-mpi: libmpi
	@test/tagged.sh mpi

test-peers:
	@test/tagged.sh peers

soak:
	@SOAK_RUNS=$${SOAK_RUNS:-1000} test/tagged.sh soak

fuzz:
	@test/fuzz.sh $(FUZZTIME) '$(FUZZ)'

dist:
	@test/release/dist $(ARCHIVES)

# The suite itself contacts nothing. It runs the model that "make demo" has cached.
test-install:
	go mod download
	@test/tagged.sh install

api:
	@API_RECORD=add test/tagged.sh api

test-api:
	@test/tagged.sh api

vulncheck:
	go run golang.org/x/vuln/cmd/govulncheck@v1.10.0 -db $(VULNDB) ./...

vet:
	for p in $(PLATFORMS); do GOOS=$${p%/*} GOARCH=$${p#*/} go vet -tags $(ALL_TAGS) ./... || exit; done

lint: vet
	golangci-lint run --build-tags $(ALL_TAGS)
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check $$(git ls-files '*.py')
	$(PYTHON) -m mypy --strict --ignore-missing-imports test/bench

generate:
	go generate ./...

bench: bench-start bench-comm bench-model

bench-start:
	go run ./test/bench/start

bench-comm: build
	go run ./test/bench/comm $(BENCH_FLAGS)

bench-mpi: libmpi
	go run ./test/bench/comm -libmpi $(BENCH_FLAGS)

bench-serve: build $(MODELS)/1.1b-q4_k_m.gguf
	go run ./test/bench/serve -model $(MODELS)/1.1b-q4_k_m.gguf $(BENCH_FLAGS)

bench-constrained: $(MODELS)/0.6b-q4_k_m.gguf
	go run ./test/bench/constrained -model $< $(BENCH_FLAGS)

bench-speculation:
	go run ./test/bench/speculation $(BENCH_FLAGS)

bench-rdma: build
	go build -o bin/bench-rdma ./test/bench/rdma
	RDMA_VM_WITH=bin/goclust RDMA_VM_TIMEOUT=$${RDMA_VM_TIMEOUT:-900} test/rdma/vm bin/bench-rdma $(BENCH_FLAGS)

bench-model: $(BENCH_MODELS)
	$(MAKE) build $$(go run ./test/bench/inference -list -models $(MODELS) $(BENCH_FLAGS) | uniq)
	go run ./test/bench/inference -models $(MODELS) $(BENCH_FLAGS)

$(MODELS)/smollm2-f16.gguf:
	mkdir -p $(@D) && $(PYTHON) test/testdata/smollm2_gguf.py $@

$(MODELS)/smollm2-q4_k_m.gguf: $(MODELS)/smollm2-f16.gguf
	llama-quantize $< $@ Q4_K_M

# A name is a shape, a dash and a type.
MODEL_TYPE = $(lastword $(subst -, ,$*))
$(MODELS)/%.gguf:
	mkdir -p $(@D) && $(PYTHON) test/bench/synth_model.py $(patsubst %-$(MODEL_TYPE),%,$*) $(MODEL_TYPE) $@
