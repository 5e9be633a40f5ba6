version: 2
project_name: gracelint

builds:
  - main: ./cmd/gracelint
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    # Kustomize's Go plugins are never run, and support for them keeps the
    # linker from dropping unused code.
    tags: [kustomize_disable_go_plugin_support]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [README.md, CHANGELOG.md, docs/*.md]

checksum:
  name_template: checksums.txt

changelog:
  disable: true

release:
  draft: true
