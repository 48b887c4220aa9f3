# tools/docs builds the site. It gathers the pages into `docs_dir`, under their paths in the repository.
site_name: nature-dqn
docs_dir: pages
use_directory_urls: false  # so that it can be read from disk, with no server

theme:
  name: readthedocs
  highlightjs: false  # it would be fetched from elsewhere

extra_css: [docs/site.css]

markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

not_in_nav: |
  /nature_dqn/
  /results/
  /tests/

nav:
  - Home: README.md
  - Tutorial: docs/tutorial.md
  - Guides:
      - docs/guides/your-environment.md
      - docs/guides/your-idea.md
      - docs/guides/reproducing.md
      - docs/guides/old-files.md
      - docs/guides/many-runs.md
  - Topics:
      - docs/runs.md
      - docs/library.md
      - docs/games.md
      - docs/gymnasium.md
      - docs/variants.md
      - docs/parts.md
      - docs/backends.md
      - docs/legacy-weights.md
      - docs/sweeps.md
      - docs/reports.md
      - docs/explain.md
      - docs/planning.md
      - docs/tour.md
  - Evidence:
      - docs/fidelity.md
      - docs/results.md
      - docs/performance.md
      - docs/platforms.md
  - Reference:
      - docs/reference/settings.md
      - docs/reference/commands.md
      - docs/reference/python.md
      - docs/reference/logs.md
      - docs/glossary.md
      - CHANGELOG.md
