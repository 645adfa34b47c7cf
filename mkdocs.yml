site_name: moltwin
site_description: What predicts outcome in a multi-omic cancer cohort, and how well it will hold
use_directory_urls: false  # so that the built pages open from disk
exclude_docs: hooks/
hooks: [docs/hooks/reference.py]

theme:
  name: readthedocs
  highlightjs: false  # it would come from another host
  titles_only: true
extra_css: [site.css]

markdown_extensions:
  - codehilite: {guess_lang: false, noclasses: true}
  - toc: {permalink: true, toc_depth: 2}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: {warnings: false}  # types are in the signatures
            filters: ["!^_", "!^check$"]
            members_order: source
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Start: index.md
  - Tutorials:
      - A first cohort: tutorial.md
      - transfer.md
      - treatment-tutorial.md
  - Reading data:
      - cohorts.md
      - tables.md
      - DNA formats: formats-dna.md
      - Other formats: formats-expression.md
      - study-file.md
      - download.md
      - inspect.md
  - What predicts outcome:
      - search.md
      - fit-and-predict.md
      - marker.md
      - panel.md
      - signatures.md
      - explain.md
      - treatment.md
      - validate.md
      - model-card.md
  - Subtypes and biology:
      - subtypes.md
      - groups.md
      - enrich.md
      - pathways.md
      - correlate.md
      - biology.md
  - Reports and slides:
      - reports.md
      - pgmrc.md
      - stage.md
      - staging-fit.md
      - slides.md
      - nuclei.md
      - nuclear-features.md
      - tumour-mask.md
  - Patients and whole studies:
      - twin.md
      - web.md
      - run.md
      - cluster.md
  - Methods:
      - papers.md
      - molecular-twin.md
      - preparation.md
      - fusion.md
      - survival-models.md
      - models.md
      - statistics.md
      - survival-statistics.md
      - treatment-method.md
      - a-step.md
  - Reference:
      - commands.md
      - api.md
      - benchmarks.md
      - limits.md
