#!/bin/bash
# Runs the README's first command as a new user would: in a Debian root that has only what the README lists.
# Usage, as root on Debian: scripts/clean-demo.sh [SUITE [SETUP]]. SETUP is a command to run in that root first.
set -euo pipefail
cd "$(dirname "$0")/.."
[[ ${IN_OWN_MOUNTS:-} ]] || exec unshare --mount env IN_OWN_MOUNTS=1 bash scripts/clean-demo.sh "$@"
suite=${1:-bookworm}
setup=${2:-true}

# The README's list, besides Node and npm.
PACKAGES=make,openssh-client

export SCRATCH
SCRATCH=$(mktemp -d /var/tmp/aptl-clean-XXXXXX)
root=$SCRATCH/root
trap 'umount -R -l "$root" 2>/dev/null || true; rm -rf --one-file-system "$SCRATCH"' EXIT

sh sidecar/labs/local/mmdebstrap.sh --mode=root --variant=minbase --include=$PACKAGES --dpkgopt=force-unsafe-io \
  --aptopt='APT::Sandbox::User "root"' "$suite" "$root" >"$SCRATCH/log" 2>&1 || {
  tail -n 20 "$SCRATCH/log" >&2
  exit 1
}

# This host's Node and npm, without the headers that a compiler would need.
npm=$(dirname "$(dirname "$(readlink -f "$(command -v npm)")")")
install "$(node -p process.execPath)" "$root/usr/local/bin/node"
cp -r "$npm" "$root/usr/local/lib/npm"
ln -s ../lib/npm/bin/npm-cli.js "$root/usr/local/bin/npm"

# This host's way to the registries.
for file in /etc/hosts /etc/resolv.conf; do cp --remove-destination "$file" "$root$file"; done
install -D /etc/ssl/certs/ca-certificates.crt "$root/etc/ssl/certs/ca-certificates.crt"
printf 'registry=%s\ncafile=/etc/ssl/certs/ca-certificates.crt\n' "$(npm config get registry)" >"$root/root/.npmrc"
mapfile -t proxies < <(env | grep -iE '^(https?|no)_proxy=')

mkdir "$root/src"
git ls-files -z --cached --others --exclude-standard | tar -c --null -T - --ignore-failed-read | tar -x -C "$root/src"

# The lab makes namespaces, which the kernel refuses under chroot(2).
mount --bind "$root" "$root"
for folder in dev proc sys; do mount --rbind "/$folder" "$root/$folder"; done
mkdir "$root/.host"
unshare --mount env -i HOME=/root PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "${proxies[@]}" \
  sh -euc '
    cd "$1"; pivot_root . .host; umount -l /.host; cd /src
    sh -euc "$2"
    make demo
    node dist/cli.js verify .aptl/demo-*/runs/demo' sh "$root" "$setup"
