site_name: rdv_torch
site_description: Offline signature verification in PyTorch
# With plain file names, the built site also opens from a folder.
use_directory_urls: false
exclude_docs: |
  generator/
  hooks/

theme:
  name: material
  font: false
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections

extra_css:
  - style.css

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: google
            extensions: [docs/hooks/examples.py]
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false

hooks:
  - docs/hooks/formulas.py

markdown_extensions:
  - def_list
  - tables
  - toc:
      permalink: true
  - pymdownx.arithmatex:
      generic: true
  - pymdownx.highlight
  - pymdownx.superfences

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Getting started:
      - start/documents.md
      - start/desk.md
      - start/app.md
      - start/research.md
  - Guides:
      - guides/verifier.md
      - guides/galleries.md
      - guides/batch.md
      - guides/desk.md
      - guides/page.md
      - guides/service.md
      - guides/models.md
      - guides/vault.md
      - guides/experiments.md
      - guides/data.md
      - guides/own.md
      - guides/geometry.md
  - Reference:
      - reference/commands.md
      - reference/reasons.md
      - reference/http.md
      - reference/api.md
      - reference/settings.md
      - reference/formats.md
      - reference/glossary.md
  - How it works:
      - decisions.md
      - finder.md
      - shape.md
      - accuracy.md
      - speed.md
      - vault.md
      - method.md
      - metric.md
      - framework.md
      - results.md
      - grid.md
