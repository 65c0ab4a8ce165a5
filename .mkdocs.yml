site_name: catoptics
theme: readthedocs
hooks: [docs/site_hooks.py]
exclude_docs: site_hooks.py
validation: {anchors: warn, omitted_files: warn}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: [docs/site_hooks.py:FencedDoctests]
            show_if_no_docstring: true
            show_root_heading: true
            show_source: false
            members_order: source
            inherited_members: true
            heading_level: 3
            filters: ["!^_"]
nav:
  - index.md
  - Starting: [tutorial.md, guide.md, migrating.md, cli.md]
  - Finite models: [models.md, solving.md, risk.md, long-run.md, derivatives.md, tables.md]
  - Continuous models: [continuous.md, savings.md, time.md, diffusions.md]
  - Hidden state: [filtering.md, pomdps.md]
  - Using a solution: [simulation.md, chains.md, pictures.md]
  - Verifying: [verifying.md, proving.md]
  - Learning: [learning.md, approximation.md, networks.md, effects.md]
  - The theory: [optics.md, adding-a-category.md, papers.md, errata.md]
  - Looking up: [glossary.md, combinations.md, api.md, benchmarks.md, architecture.md]
