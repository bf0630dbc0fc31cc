#!/bin/sh
# Adds recording to a Debian-family image that has the user kali. It is safe to repeat.
set -eu

packages='openssh-server libnss-extrausers tini'
if ! dpkg -s $packages >/dev/null 2>&1; then
  apt-get update
  DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $packages
  rm -rf /var/lib/apt/lists/*
fi

ln -sf /opt/aptl-capture/bin/aptl-capture /usr/local/bin/aptl-capture
/opt/aptl-capture/bin/aptl-capture kali-install
