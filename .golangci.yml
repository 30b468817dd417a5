version: "2"
run:
  build-tags: [cluster]
linters:
  default: standard
  enable: [bodyclose, errorlint, gocritic, misspell, nilnil, nolintlint, unconvert, usestdlibvars, usetesting]
  settings:
    gocritic:
      disabled-checks: [appendAssign, exitAfterDefer]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
