#!/usr/bin/env bash
# Install the package away from the checkout without any extra, from a wheel and then from its git URL, and use
# every shipped model. Arguments, if any, are a command to run the checks under, such as one that cuts off the network.
set -euo pipefail
root="$(cd "$(dirname "$0")/.." && pwd)"
scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
isolated=("$@")

# Takes what to install, then the models that it must bring.
check() {
    base/bin/pip install --quiet --no-compile --constraint "$root/constraints.txt" "$1"
    "${isolated[@]}" base/bin/beamzoo list
    "${isolated[@]}" base/bin/python "$root/scripts/use_every_model.py" "${@:2}"
    # The dependencies stay for the next check, since torch is slow to install.
    base/bin/pip uninstall --quiet --yes beamzoo
}

"$root/.venv/bin/pip" wheel --quiet --no-deps --wheel-dir . "$root"
"$root/.venv/bin/python" -m venv base
check ./beamzoo-*.whl $(ls "$root/cards")
# This installs the last commit, not the working tree.
check "git+file://${root// /%20}" $(git -C "$root" ls-tree --name-only HEAD:cards)
