PYTHON ?= python3
BIN := .venv/bin
# Without cached bytecode, each of the many processes that tests start would take twice as long.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint clean

demo: .venv/with-mpich
	$(BIN)/mpirun -n 2 $(BIN)/python -m parfimi mine examples/orders.csv \
		--transaction order --item product --min-support 8% --min-length 2 --sort

test: .venv/with-mpich .venv/with-test
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(TESTS)

lint: .venv/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

clean:
	rm -rf .venv build dist *.egg-info .mypy_cache .pytest_cache .ruff_cache

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.NOTPARALLEL:
.venv/with-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[$*]'
	touch $@
