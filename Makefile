CLI := node dist/cli.js
COMPOSE := docker compose --file compose/compose.yaml
RUN_TESTS := node scripts/test/main.mjs
# Each of a thousand starts of Node would parse every certificate, which takes longer than the rest of the start.
RUN_OFFLINE_TESTS := env -u NODE_EXTRA_CA_CERTS $(RUN_TESTS)
# The local lab needs root, and sudo's PATH may lack this Node.
AS_ROOT := $(if $(filter Linux,$(shell uname)),$(if $(filter 0,$(shell id -u)),,sudo -E env "PATH=$$PATH"))
INSTALLED := node_modules/.package-lock.json
SLOW_TESTS := test/compose/% test/platforms/% test/kubernetes/% test/soak/%
LAB_TESTS := $(wildcard test/integration/*.test.js)
UNIT_TESTS := $(filter-out $(SLOW_TESTS) $(LAB_TESTS),$(shell find test -name '*.test.js'))

.PHONY: help build install demo test test-lab test-unit lint typecheck lab-images images test-images up down test-compose test-kubernetes test-platforms bench soak

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-18s%s\n", $$1, $$2 }' Makefile

# Every addon comes built in its package, so no dependency's script has to run.
$(INSTALLED): package-lock.json
	test -L node_modules || npm install --no-save --ignore-scripts --include=dev --no-audit --no-fund
	@touch $@

build: $(INSTALLED) ## Install the dependencies and build dist/
	node scripts/build.mjs

install: build ## Put aptl-capture on the PATH, as a global npm package
	npm install --global --ignore-scripts --no-audit --no-fund "./$$(npm pack --silent)"

demo: build ## Record a short engagement in the local lab, and show it
	$(AS_ROOT) $(CLI) demo

test: build ## Run the tests that need no Docker (those with a lab need root)
	@$(RUN_OFFLINE_TESTS) $(LAB_TESTS) $(UNIT_TESTS)

test-lab: ## After `make build`, run only the tests that start a lab
	@$(RUN_OFFLINE_TESTS) $(LAB_TESTS)

test-unit: ## After `make build`, run only the others
	@$(RUN_OFFLINE_TESTS) $(UNIT_TESTS)

lint: $(INSTALLED) ## Check the code's style and formatting
	npx eslint .
	npx prettier --check .

typecheck: $(INSTALLED) ## Check the types
	npx tsc
	npx tsc --project sidecar/review/present/report/page

# One at a time, so that the stage which they share is built once.
lab-images:
	$(COMPOSE) --parallel 1 build

images: lab-images ## Build the images with the engine that DOCKER_HOST names
	docker compose --file compose/existing-lab/compose.yaml build

test-images: images ## Build those, and the stand-ins for other people's labs that test-compose needs
	docker compose --file test/compose/stand-ins/compose.yaml --parallel 1 build

up: lab-images ## Start the compose lab, and print how to log in
	@compose/up.sh

down: build ## Stop the compose lab, harvest it, and only then remove its containers
	@compose/down.sh

test-compose: build ## Test the compose lab and attach, after `make test-images`
	$(RUN_OFFLINE_TESTS) test/compose/*.test.js

test-kubernetes: build ## Test two labs in the current kubectl context, whose nodes have the images
	TAP_TIMEOUT=900 $(RUN_TESTS) test/kubernetes/*.test.js

test-platforms: build ## Record a session on each platform that this host can run or emulate
	TAP_TIMEOUT=3600 $(RUN_TESTS) test/platforms/*.test.js

bench: build ## Measure the recorder beside its peers
	$(AS_ROOT) env -u NODE_EXTRA_CA_CERTS node scripts/bench/main.mjs

soak: build ## Run the long fault test, then a large download and a researcher's day under Docker
	APTL_FAULTS=500 TAP_TIMEOUT=3600 $(RUN_TESTS) test/integration/faults.test.js test/soak/*.test.js
