site_name: tenscale
site_dir: build/site
strict: true
validation:
  omitted_files: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search:
      # With the default, a search for resize would not find ts.resize(x).
      separator: '[\s\-.,()=]+'
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_section_style: list
            separate_signature: true
            show_root_heading: true
            show_source: false

nav:
  - Overview: index.md
  - installing.md
  - Train:
      - frameworks.md
      - recipes.md
      - reproducible-training.md
  - Serve:
      - preprocessing.md
      - conventions.md
  - Medical and large arrays:
      - medical.md
      - large-arrays.md
      - command-line.md
  - Look up:
      - python.md
      - reference.md
      - performance.md
  - C++ and development:
      - cpp.md
      - architecture.md
      - contributing.md
