#!/bin/sh
# `make up`: starts the lab, says what it records, and prints the ssh command. It must run on macOS's sh and tools too.
set -eu
cd "$(dirname "$0")"

if ! engine=$(docker info --format '{{json .}}'); then
  echo 'No container engine answers: start it, or set DOCKER_HOST. `aptl-capture doctor` says more.' >&2
  exit 1
fi
if docker compose version 2>&1 | grep -q podman-compose; then
  echo "podman-compose cannot start this lab: Podman refuses its inhibit_ipv4, and it leaves out the spool." >&2
  echo "Install Docker's compose plugin, which Podman prefers, and start podman.socket." >&2
  exit 1
fi

# sidecar/labs/local/engine.ts reads the same signs. Each has a second form where `docker` is Podman under that name.
engine_has() { printf '%s\n' "$engine" | grep -Eq "$1"; }

if engine_has 'name=rootless|"rootless": *true|/\.local/share/containers/'; then
  export APTL_MOUNTS="${APTL_MOUNTS:-no-host}" APTL_WITNESS_PID=
elif engine_has '"OperatingSystem": *"Docker Desktop'; then
  export APTL_MOUNTS="${APTL_MOUNTS:-no-host}"
fi

if ! docker compose up --detach --wait; then
  docker compose logs --tail 5 >&2
  exit 1
fi
docker compose exec -T kali-capture aptl-capture health

if engine_has '"ProductLicense": *"Apache-2.0"|"buildahVersion"'; then
  cat >&2 <<END

Warning: Podman gives this host an address on Kali's networks, so the agent can reach every service of the host that
listens on all addresses. Bind those to loopback, or refuse Podman's bridges in the host's firewall.
END
fi

keys=$(cd "${APTL_KEYS_DIR:-keys}" && pwd)
address=$(docker compose port forwarder 2023)
cat <<END

Log in with:
  ssh -i '$keys/id_ed25519' -o UserKnownHostsFile='"$keys/known_hosts"' -o HostKeyAlias=aptl-kali -p ${address##*:} kali@127.0.0.1
END
