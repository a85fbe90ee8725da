# Tests, linters, fuzzers and benchmarks.
MATRIX    ?= 1.9 1.12 1.15 1.17 1.20 1.22
UCX_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/ucxfix
JOBS      := $(BUILD)/tests
JOB_CC     = $(CC) $(DIALECT) $(WARNINGS) -O1 -g
E2E        = TEST_BUILD=$(BUILD) tests/run-e2e

$(UCX_CACHE)/ucx-%/lib/libucp.so.0:
	@tests/install-ucx $(UCX_CACHE)/ucx-$* $*

$(JOBS)/peer: tests/jobs/peer.c
	@mkdir -p $(@D)
	$(JOB_CC) -o $@ $< -lucp -lucs

-include tests/rdma/rdma.mk
