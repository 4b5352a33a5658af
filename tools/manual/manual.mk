# `make docs` renews the pages that are made from tables and headers. The tests compare them.
.PHONY: docs

docs: $(BUILD)/bin/tilec
	for page in options functions instructions; do $< help $$page > docs/$$page.md; done
	python3 -m tools.manual.c_api > docs/c-api.md
