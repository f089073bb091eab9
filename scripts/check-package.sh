#!/usr/bin/env bash
# Installs the last commit as a user would, from `npm pack` and from a git URL, and has each command serve and answer.
set -euo pipefail
cd "$(dirname "$0")/.."

work=$(mktemp -d)
server=
trap '[[ -z $server ]] || kill "$server" 2>/dev/null || true; rm -rf "$work"' EXIT
export npm_config_audit=false npm_config_fund=false npm_config_prefer_offline=true

fail() {
  echo "check-package: $1" >&2
  exit 1
}

# Installs SPEC into a global folder of its own, and runs it on the embedded database.
check() {
  local name=$1 spec=$2 url='' answer
  local home=$work/$name
  npm install --global --prefix "$home" "$spec"

  : >"$home/output"
  env -i PATH="$PATH" PORT=0 CHECKREIN_DATA_DIR="$home/data" "$home/bin/checkrein" serve >>"$home/output" &
  server=$!
  for ((tries = 0; tries < 600; tries++)); do
    url=$(sed -n 's/^Checkrein is ready at //p' "$home/output")
    [[ -z $url ]] || break
    kill -0 "$server" 2>/dev/null || fail "$name: the server exited"
    sleep 0.2
  done
  [[ -n $url ]] || fail "$name: the server did not get ready"

  answer=$(curl -sS "$url" -H "Authorization: Bearer $(<"$home/data/admin-key")" \
    -H 'Content-Type: application/json' -d '{"query": "mutation { pauseAll { paused } }"}')
  [[ $answer == '{"data":{"pauseAll":{"paused":true}}}' ]] || fail "$name: the server answered $answer"
  curl -fsS "$url" -H 'Accept: text/html' -o "$home/page"
  grep -q '<title>Checkrein</title>' "$home/page" || fail "$name: GraphiQL is missing"

  kill "$server"
  wait "$server" || fail "$name: the server did not shut down cleanly"
  server=
  echo "check-package: $name: served and answered"
}

git clone --quiet . "$work/source"
cd "$work"
archive=$(cd source && npm pack --silent --pack-destination "$work")
check pack "$work/$archive"
check git "git+file://$work/source"
