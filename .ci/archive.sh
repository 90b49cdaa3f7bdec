#!/bin/sh
# Packs a built omac with its completions and man pages, and writes the archive's checksum beside it.
set -eu
omac=${1:?usage: archive.sh OMAC FOLDER}
out=${2:?usage: archive.sh OMAC FOLDER}
top=$(dirname "$0")/..

name=$("$omac" --version | tr ' ' -)-$(rustc --print host-tuple)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
share=$stage/$name/share

mkdir -p "$out" "$stage/$name/bin" "$share/doc/omac" \
    "$share/bash-completion/completions" "$share/zsh/site-functions" "$share/fish/vendor_completions.d"
cp "$omac" "$stage/$name/bin/omac"
cp "$top/LICENSE" "$top/README.md" "$top/CHANGELOG.md" "$share/doc/omac"
"$omac" completions bash >"$share/bash-completion/completions/omac"
"$omac" completions zsh >"$share/zsh/site-functions/_omac"
"$omac" completions fish >"$share/fish/vendor_completions.d/omac.fish"
"$omac" man "$share/man/man1"

tar -czf "$out/$name.tar.gz" -C "$stage" "$name"
cd "$out"
shasum -a 256 "$name.tar.gz" >"$name.tar.gz.sha256"
