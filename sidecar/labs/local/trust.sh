#!/bin/sh
# mmdebstrap's setup hook. Puts Debian 13's signing keys in $SCRATCH/keys, by which apt checks all that it installs.
set -eu
root=$1

# Each key counts only with this SHA-256, wherever it came from.
KEYS='
automatic:8dbd0029697f8c9b009eeb9a153c6536b62ca031fa0a5b4cec74e8d718fccef6
security-automatic:be1a7981908ab9010352131fcbf101a9556f6a61db76a19a1c146d31ef2d72d8
stable:abced156a22aa8683b228299ac35c1ea51515eef900cec0e562f56716dfe3915'

# Takes the keys from a tar archive of keyrings, which is never unpacked.
take_keys() {
  for key in $KEYS; do
    for suffix in pgp gpg; do
      file=$SCRATCH/keys/${key%:*}.gpg
      tar -xOf "$1" "./usr/share/keyrings/debian-archive-trixie-${key%:*}.$suffix" >"$file" 2>/dev/null || true
      [ "$(sha256sum <"$file")" = "${key#*:}  -" ] && continue 2
    done
    return 1
  done
}

# mmdebstrap names the host's keyring there, which may be older than Debian 13.
sed -i 's/^deb \[[^]]*\]/deb/' "$root/etc/apt/sources.list"

cd "$SCRATCH"
tar -cf keyrings.tar -C / ./usr/share/keyrings 2>/dev/null || true
take_keys keyrings.tar && exit

# Nothing can check this one download but the digests above.
echo "I: fetching Debian 13's keys" >&2
mkdir lists
sed -n '1s/^deb/deb [trusted=yes]/p' "$root/etc/apt/sources.list" >unchecked.list
apt() {
  APT_CONFIG=$MMDEBSTRAP_APT_CONFIG apt-get -o Dir::Etc::SourceList="$PWD/unchecked.list" \
    -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD/lists" -o APT::Sandbox::User=root "$@"
}
apt update >update.log 2>&1 && apt download debian-archive-keyring >>update.log 2>&1 || {
  grep -E '^E:|Failed to fetch' update.log >&2
  exit 1
}
dpkg-deb --fsys-tarfile debian-archive-keyring_*.deb >keyrings.tar
take_keys keyrings.tar && exit
echo "E: the mirror's keyring lacks the keys of Debian 13" >&2
exit 1
