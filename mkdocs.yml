site_name: dfdiag
strict: true
use_directory_urls: false

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]

nav:
  - Start: index.md
  - concepts.md
  - Guides:
      - report.md
      - one-test.md
      - cohorts.md
      - review.md
      - reader-study.md
      - published-example.md
      - claims.md
      - classifier.md
      - detector.md
      - planning.md
      - models.md
      - large-data.md
      - other-tools.md
  - Reference:
      - frames.md
      - metrics.md
      - formats.md
      - charts.md
      - gallery.md
      - api.md
  - Background:
      - methods.md
      - validation.md
      - performance.md
      - architecture.md

validation:
  omitted_files: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            force_inspection: true
            docstring_style: numpy
            docstring_section_style: list
            heading_level: 3
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
