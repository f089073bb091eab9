#!/usr/bin/env bash
# Loads OpenAPPA's public sample policies and runs their trajectory tests. They are not part of this repository.
set -euo pipefail
cd "$(dirname "$0")/.."

samples=${1:-../shared/openappa-samples}
if [[ ! -d $samples ]]; then
  echo "Skipping the flow policy samples: $samples is absent."
  exit 0
fi

copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -R "$samples/." "$copy"
chmod -R u+w "$copy"

# This sample comes without its annotator. The stand-in answers as the sample's NOTICE asks.
if [[ -d $copy/local-annotator ]]; then
  sed -i 's|^command = .*|command = ["node", "stand-in.cjs"]|' "$copy/local-annotator/appa.toml"
  cat >"$copy/local-annotator/stand-in.cjs" <<'JS'
const path = JSON.parse(require('node:fs').readFileSync(0, 'utf8')).artifact.args.arguments.file_path;
const attention = /^(\.|clients\/)/.test(path) && path !== '.env.example' ? ['hitl'] : [];
const answer = { delta: { trust: 'suspicious' }, requires: { attention, history: [] }, emits: [] };
console.log(JSON.stringify({ version: 1, answer }));
JS
fi

checkrein() { node --import tsx src/cli/main.ts "$@"; }

mapfile -t policies < <(find "$copy" -name appa.toml | sort)
((${#policies[@]} > 0)) || { echo "$samples holds no policy." >&2; exit 1; }
for policy in "${policies[@]}"; do
  folder=$(dirname "$policy")
  if compgen -G "$folder/*.appa" >/dev/null; then
    checkrein policy test "$policy" "$folder"
  else
    # A policy without tests is a battery, which loads through a root.
    printf 'include = ["appa.toml"]\n[policy]\nversion = 2\n' >"$folder/root.toml"
    checkrein policy check "$folder/root.toml"
  fi
done
