#!/usr/bin/env bash
# Runs a command with TEST_DATABASE_URL set to a superuser's URL on a throwaway PostgreSQL server.
set -euo pipefail

if (($# == 0)); then
  echo "Usage: $0 COMMAND..." >&2
  exit 2
fi

# Debian keeps the server's programs off the PATH.
bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
if ! initdb=$(PATH="$PATH:$bin" command -v initdb); then
  echo "PostgreSQL's initdb was not found. Install the server (on Debian: apt-get install postgresql)." >&2
  exit 1
fi
bin=$(dirname "$initdb")

folder=$(mktemp -d)

# PostgreSQL refuses to run as root.
as_owner() (
  cd "$folder"
  if ((EUID == 0)); then setpriv --reuid=postgres --regid=postgres --clear-groups "$@"; else "$@"; fi
)

clean_up() {
  if [[ -f $folder/data/postmaster.pid ]]; then
    as_owner "$bin/pg_ctl" stop --pgdata=data --mode=immediate --silent || true
  fi
  rm -rf "$folder"
}
trap clean_up EXIT
trap 'exit 130' INT
trap 'exit 143' TERM

# Other users of the machine can reach the port, so the superuser has a password.
password=$(node -p "require('node:crypto').randomUUID()")
echo "$password" >"$folder/password"
if ((EUID == 0)); then chown -R postgres: "$folder"; fi
as_owner "$bin/initdb" --pgdata=data --username=postgres --pwfile=password --auth=scram-sha-256 \
  --encoding=UTF8 --no-locale --no-sync >/dev/null

port=$(node -e "const server = require('node:net').createServer().listen(0, '127.0.0.1', () => {
  console.log(String(server.address().port));
  server.close();
})")
cat >>"$folder/data/postgresql.conf" <<SETTINGS
listen_addresses = '127.0.0.1'
port = $port
unix_socket_directories = ''
fsync = on
max_connections = 300
SETTINGS
if ! as_owner "$bin/pg_ctl" start --pgdata=data --log=log --wait --silent; then
  cat "$folder/log" >&2
  exit 1
fi

TEST_DATABASE_URL="postgres://postgres:$password@127.0.0.1:$port/postgres" "$@"
