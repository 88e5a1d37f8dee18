#!/usr/bin/env bash
# Usage: tests/tools.sh [TOOL...]
#
# Prints a folder that holds the control plane, kubectl, helm (4), helm3, kustomize and jq, and any further tools
# named: actionlint, buildah, bwrap, conftest, gawk, netavark, node, npm, nvim, pre-commit, shellcheck. Each comes from
# the first of these that has a fitting version: the folder in KMOLT_TEST_BIN, an earlier run, PATH, conda-forge, its
# makers' release. KMOLT_TEST_KUBERNETES, such as 1.30, chooses an older control plane.
set -euo pipefail

home="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)/target/tools"
bin="$home/bin"
kubernetes=1.34.3

# Standard output is for the folder alone.
exec 3>&1 1>&2

fail() {
  echo "tests/tools.sh: $*"
  exit 2
}

case "${KMOLT_TEST_KUBERNETES:-1.34}" in
  1.30) server=1.30.3 ;;
  1.31) server=1.31.4 ;;
  1.32) server=1.32.3 ;;
  1.33) server=1.33.4 ;;
  1.34) server="$kubernetes" ;;
  *) fail "KMOLT_TEST_KUBERNETES is a version from 1.30 to 1.34" ;;
esac
[[ "$server" == "$kubernetes" ]] || bin="$home/bin-$server"

# The conda-forge package of a tool.
package() {
  case "$1" in
    kube-apiserver | kube-controller-manager) echo "kubernetes-server=$server" ;;
    kubectl) echo "kubernetes-client=$kubernetes" ;;
    helm) echo "kubernetes-helm=4" ;;
    helm3) echo "kubernetes-helm=3" ;;
    node | npm) echo "nodejs=22" ;;
    bwrap) echo bubblewrap ;;
    etcd | kustomize | jq | actionlint | buildah | conftest | gawk | netavark | nvim | pre-commit | shellcheck) echo "$1" ;;
    *) return 1 ;;
  esac
}

# Whether the file $2 runs, and is a version of the tool $1 that the tests are written for.
fits() {
  [[ -f "$2" && -x "$2" ]] || return 1
  case "$1" in
    kube-apiserver | kube-controller-manager) [[ "$("$2" --version)" == *" v${server%.*}."* ]] ;;
    kubectl) [[ "$("$2" version --client)" == "Client Version: v${kubernetes%.*}."* ]] ;;
    helm) [[ "$("$2" version --short)" == v4.* ]] ;;
    helm3) [[ "$("$2" version --short)" == v3.* ]] ;;
    kustomize) [[ "$("$2" version)" == *v5.* ]] ;;
    node) [[ "$("$2" --version)" =~ ^v(2[2-9]|[3-9][0-9])\. ]] ;;
    npm) PATH="$bin:$PATH" "$2" --version ;;
    nvim) "$2" --clean --headless -c 'if has("nvim-0.11") | quit | else | cquit | endif' ;;
    *) "$2" --version ;;
  esac >/dev/null 2>&1
}

# Links the tool $1 from the first of the other arguments, all folders, that has it.
adopt() {
  local tool="$1" folder name names=("$1")
  shift
  # A program named `helm` may be either major version.
  case "$tool" in
    helm) names+=(helm4) ;;
    helm3) names+=(helm) ;;
  esac
  for folder in "$@"; do
    for name in "${names[@]}"; do
      if [[ -n "$folder" ]] && fits "$tool" "$folder/$name"; then
        [[ "$folder/$name" -ef "$bin/$tool" ]] || ln -sf "$(cd "$folder" && pwd)/$name" "$bin/$tool"
        return 0
      fi
    done
  done
  return 1
}

# Each package has a prefix of its own, because the two Helms cannot share one.
from_conda_forge() {
  local spec prefix installer
  spec="$(package "$1")"
  prefix="$home/conda/${spec/=/-}"
  adopt "$1" "$prefix/bin" "$prefix/lib/podman" && return 0
  for installer in micromamba mamba conda; do
    command -v "$installer" >/dev/null || continue
    echo "installing $spec from conda-forge with $installer"
    rm -rf "$prefix"
    "$installer" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$spec" &&
      adopt "$1" "$prefix/bin" "$prefix/lib/podman" && return 0
  done
  return 1
}

fetch() {
  curl --fail --silent --show-error --location --proto '=https' --retry 3 --output "$2" "$1" ||
    fail "cannot fetch $1"
}

sha256() {
  if command -v sha256sum >/dev/null; then sha256sum "$1"; else shasum -a 256 "$1"; fi | cut -d ' ' -f 1
}

from_release() {
  local tool="$1" os arch base file sums version
  os="$(uname -s | tr '[:upper:]' '[:lower:]')"
  case "$(uname -m)" in
    x86_64 | amd64) arch=amd64 ;;
    aarch64 | arm64) arch=arm64 ;;
    *) fail "no release of $tool is known for $(uname -m); put it in the folder that KMOLT_TEST_BIN names" ;;
  esac
  case "$tool/$os" in
    kube-apiserver/linux | kube-controller-manager/linux | kubectl/*)
      if [[ "$tool" == kubectl ]]; then version="$kubernetes"; else version="$server"; fi
      base="https://dl.k8s.io/release/v$version/bin/$os/$arch"
      file="$tool" sums="$tool.sha256"
      ;;
    etcd/linux)
      base="https://github.com/etcd-io/etcd/releases/download/v3.6.5"
      file="etcd-v3.6.5-$os-$arch.tar.gz" sums=SHA256SUMS
      ;;
    helm/* | helm3/*)
      if [[ "$tool" == helm ]]; then version=4.2.0; else version=3.19.0; fi
      base="https://get.helm.sh"
      file="helm-v$version-$os-$arch.tar.gz" sums="helm-v$version-$os-$arch.tar.gz.sha256sum"
      ;;
    kustomize/*)
      base="https://github.com/kubernetes-sigs/kustomize/releases/download/kustomize%2Fv5.8.1"
      file="kustomize_v5.8.1_${os}_$arch.tar.gz" sums=checksums.txt
      ;;
    actionlint/*)
      base="https://github.com/rhysd/actionlint/releases/download/v1.7.12"
      file="actionlint_1.7.12_${os}_$arch.tar.gz" sums=actionlint_1.7.12_checksums.txt
      ;;
    conftest/linux)
      base="https://github.com/open-policy-agent/conftest/releases/download/v0.68.0"
      file="conftest_0.68.0_Linux_${arch/amd64/x86_64}.tar.gz" sums=checksums.txt
      ;;
    *) fail "no release of $tool with a checksum is known for $os; put it on PATH, or install micromamba" ;;
  esac

  local folder="$home/releases/$tool" expected
  echo "fetching $base/$file"
  rm -rf "$folder"
  mkdir -p "$folder"
  fetch "$base/$file" "$folder/$file"
  fetch "$base/$sums" "$folder/sums"
  # A line is a lone sum, or a sum and a file's name.
  expected="$(awk -v file="$file" 'NF == 1 || $2 == file || $2 == "*" file { print $1; exit }' "$folder/sums")"
  if [[ -z "$expected" || "$(sha256 "$folder/$file")" != "$expected" ]]; then
    rm -rf "$folder"
    fail "$file does not have the SHA-256 in $base/$sums"
  fi
  if [[ "$file" == *.tar.gz ]]; then tar -xzf "$folder/$file" -C "$folder"; else chmod +x "$folder/$file"; fi
  adopt "$tool" "$folder" "$folder"/*/ || fail "$file holds no $tool that runs here"
}

for tool in "$@"; do
  package "$tool" >/dev/null || fail "unknown tool \`$tool\`; the top of this script lists them"
done

mkdir -p "$bin"
IFS=: read -r -a path <<<"$PATH"
for tool in etcd kube-apiserver kube-controller-manager kubectl helm helm3 kustomize jq "$@"; do
  adopt "$tool" "${KMOLT_TEST_BIN:-}" "$bin" "${path[@]}" || from_conda_forge "$tool" || from_release "$tool"
done
echo "$bin" >&3
