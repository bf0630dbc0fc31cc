#!/bin/sh
# `make down`: stops the lab and harvests it. Nothing is removed unless that worked, and the volumes never are.
set -eu
here=$(dirname "$0")
compose() { docker compose --file "$here/compose.yaml" "$@"; }

# Kali goes first, so that nothing in it runs unrecorded.
compose stop forwarder kali
compose stop

sidecar=$(compose ps --all --format '{{.Name}}' kali-capture)
if [ -n "$sidecar" ]; then
  node "$here/../dist/cli.js" harvest --all --container "$sidecar" || {
    echo 'The harvest failed, so the lab is stopped and nothing was removed.' >&2
    exit 1
  }
fi
compose down
