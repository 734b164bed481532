# In this directory, on a tag: goreleaser release --clean
# To try it without one, or publishing anything: goreleaser release --clean --snapshot
version: 2
project_name: podfit

builds:
- binary: kubectl-podfit
  env: [CGO_ENABLED=0]
  flags: [-trimpath]
  ldflags: ["-s -w -X main.version={{ .Version }}"]
  targets: [linux_amd64_v1, linux_arm64, darwin_amd64_v1, darwin_arm64, windows_amd64_v1]

archives:
- name_template: "kubectl-podfit_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
  formats: [tar.gz]
  format_overrides:
  - {goos: windows, formats: [zip]}
  files: [rbac.yaml, kubectl_complete-podfit]

release:
  github: {owner: podfit, name: podfit}

# Writes dist/krew/podfit.yaml, to be proposed to a Krew index.
krews:
- name: podfit
  homepage: https://github.com/podfit/podfit
  short_description: Say why a pod is Pending, and what a change would do
  description: |
    Says where pods may run and why not elsewhere, as kube-scheduler would decide it.
    Also tries manifests, drains and scale-ups on a copy of the cluster. It only reads.
  skip_upload: true
  repository: {owner: podfit, name: krew-index}
