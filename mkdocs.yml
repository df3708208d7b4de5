site_name: fastbayes
site_dir: build/site
strict: true
use_directory_urls: false
exclude_docs: |
  requirements.txt
  hooks.py
  parameters.py
hooks: [docs/hooks.py]
not_in_nav: source/
validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn

theme:
  name: material
  font: false
  # With a page's contents in the left sidebar, a code block has room for 100 columns.
  features: [content.code.copy, navigation.footer, navigation.sections, toc.follow, toc.integrate]
extra_css: [assets/site.css]
extra:
  polyfills: [assets/iframe-worker.js]

markdown_extensions:
  - pymdownx.superfences
  - tables
  - toc: {permalink: true}

plugins:
  - offline
  # Names are split at dots and brackets, so that "tune" finds "fastbayes.tune" and "fb.tune(X, y)".
  - search: {separator: '[\s\-,:;=()\[\]<>"/*&]+|\.(?!\d)'}
  # A link's tooltip would name the private module that defines its target.
  - autorefs: {link_titles: false}
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: {warn_missing_types: false}
            extensions: [docs/parameters.py]
            filters: ["!^_", "^__call__$"]
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_labels: false
            show_root_heading: true
            show_root_toc_entry: false
            show_signature_annotations: true
            show_source: false
            signature_crossrefs: true

nav:
  - Overview: index.md
  - tutorial.md
  - Guides:
      - guides/tables.md
      - guides/models.md
      - guides/screening.md
      - guides/costs.md
      - guides/outliers.md
      - guides/rasters.md
      - guides/streams.md
      - guides/scikit-learn.md
      - guides/deployment.md
      - theory.md
  - Reference:
      - python.md
      - Python API:
          - api/fastbayes.md
          - api/fastbayes.sklearn.md
          - api/fastbayes.dask.md
          - api/fastbayes.xarray.md
          - api/fastbayes.plot.md
          - api/fastbayes.export.md
          - api/types.md
      - embedding.md
      - c-interface.md
      - file-format.md
      - numerics.md
      - benchmarks.md
  - Development:
      - design.md
      - contributing.md
