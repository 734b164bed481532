# shellcheck shell=bash
# Shared by the scripts beside it, which then run in the root of the checkout.
set -euo pipefail
shopt -s inherit_errexit
cd "$(dirname "${BASH_SOURCE[0]}")/.."
export GOWORK=off
module=$(go list -m)
export module

tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT

die() {
	echo "$0: $*" >&2
	exit 1
}

# modules prints the directory of each Go module.
modules() {
	git ls-files --cached --others --exclude-standard go.mod '*/go.mod' | sed 's,/\?go.mod$,,; s,^$,.,' | sort
}

# hungry runs a compiler or linter with more memory, which saves it time.
hungry() { GOGC=400 GOMEMLIMIT=6GiB "$@"; }
