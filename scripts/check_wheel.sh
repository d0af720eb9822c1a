#!/usr/bin/env bash
# Build the wheel, install it away from the checkout without any extra, and use every shipped model.
# Arguments, if any, are a command to run the check under, such as one that cuts off the network.
set -euo pipefail
root="$(cd "$(dirname "$0")/.." && pwd)"
scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"$root/.venv/bin/pip" wheel --quiet --no-deps --wheel-dir . "$root"
"$root/.venv/bin/python" -m venv base
base/bin/pip install --quiet --no-compile --constraint "$root/constraints.txt" ./beamzoo-*.whl
"$@" base/bin/beamzoo list
"$@" base/bin/python "$root/scripts/use_every_model.py" $(ls "$root/cards")
