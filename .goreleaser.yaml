version: 2
project_name: assay

builds:
  - main: ./cmd/assay
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags:
      - -s -w -X github.com/assay-eval/assay/cmd/assay/internal/early.release={{ .Tag }}
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - name_template: "assay_{{ .Os }}_{{ .Arch }}"
    formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [LICENSE, README.md, docs]

checksum:
  name_template: checksums.txt

release:
  github:
    owner: assay-eval
    name: assay
