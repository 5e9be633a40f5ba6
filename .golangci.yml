# The linters that gracelint's own code must pass. To run gracelint as a
# golangci-lint plugin, see .golangci.example.yml.
version: "2"

linters:
  default: standard
  enable:
    - errorlint
    - gocritic
    - misspell
    - modernize
    - revive
    - unparam

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

run:
  allow-parallel-runners: true
