#!/bin/sh
# `make up`: starts the lab, says what it records, and prints the ssh command.
set -eu
cd "$(dirname "$0")"

# A rootless engine cannot make the host's spool folder, and its witness is refused by the kernel in any case.
if docker info --format '{{.SecurityOptions}}' | grep -q rootless; then export APTL_SPOOL=private_spool; fi

if ! docker compose up --detach --wait; then
  docker compose logs --tail 5 >&2
  exit 1
fi
docker compose exec -T kali-capture aptl-capture health

keys=$(cd "${APTL_KEYS_DIR:-keys}" && pwd)
port=$(docker compose port forwarder 2023 | cut -d: -f2)
cat <<END

Log in with:
  ssh -i '$keys/id_ed25519' -o UserKnownHostsFile='"$keys/known_hosts"' -o HostKeyAlias=aptl-kali -p $port kali@127.0.0.1
END
