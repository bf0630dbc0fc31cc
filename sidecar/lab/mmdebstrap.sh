#!/bin/sh
# Runs mmdebstrap with these arguments: the host's, or one that apt unpacks into $SCRATCH and does not install.
set -eu
command -v mmdebstrap >/dev/null && exec mmdebstrap "$@"

echo 'I: fetching mmdebstrap' >&2
tools=$SCRATCH/tools
mkdir "$tools"
apt() { (cd "$tools" && apt-get -o Dir::State::Lists="$tools" -o Dir::Cache="$tools" -o APT::Sandbox::User=root "$@"); }
# One unreachable source fails the update, although the others have arrived.
apt update >"$tools/update.log" 2>&1 || true

# Every Debian has Perl, but not all of its standard library.
version=$(perl -e 'printf "%vd", $^V')
library=
perl -MPod::Usage -e 1 2>/dev/null || library="perl-modules-${version%.*} libperl${version%.*}"
apt download mmdebstrap $library >&2 || {
  cat "$tools/update.log" >&2
  echo 'E: apt cannot fetch mmdebstrap' >&2
  exit 1
}
for package in "$tools"/*.deb; do dpkg-deb --extract "$package" "$tools"; done

# PERL5LIB would also reach the new root's Perl, which is another version.
set -- "$tools/usr/bin/mmdebstrap" "$@"
for folder in "$tools"/usr/share/perl/"$version" "$tools"/usr/lib/*/perl/"$version"; do set -- -I "$folder" "$@"; done
exec perl "$@"
