#!/usr/bin/env bash
# Builds what every node installs: a wheel of this clone, and the versions of all that it needs.
#   bundle.sh    writes dist/cluster/; PYTHON names the interpreter
set -euo pipefail

cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"${PYTHON:-python3}" -m venv "$scratch/venv"
pip=$scratch/venv/bin/pip
"$pip" wheel --quiet --no-deps --wheel-dir "$scratch/cluster" .
# The launcher and KubeRay need Ray's extras, which may narrow the other versions.
"$pip" install --quiet --no-compile "$scratch"/cluster/*.whl 'ray[default]'
"$pip" freeze --exclude islands >"$scratch/cluster/requirements.txt"

mkdir -p dist
rm -rf dist/cluster
mv "$scratch/cluster" dist/
ls dist/cluster/*
