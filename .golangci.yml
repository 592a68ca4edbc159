version: "2"

run:
  build-tags: [interop, chaos]
  allow-serial-runners: true

linters:
  default: standard
  enable: [bodyclose, errorlint, gocritic, misspell, revive, unconvert]
  exclusions:
    # Unchecked Close, Flush, print and remove calls.
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
