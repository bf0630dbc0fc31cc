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

# Old versions start themselves again, so the script must find its library. PERL5LIB would reach the new root's Perl.
for folder in "$tools"/usr/share/perl/"$version" "$tools"/usr/lib/*/perl/"$version"; do
  export FETCHED_PERL="${FETCHED_PERL:+$FETCHED_PERL:}$folder"
done
sed -i '1a use lib split /:/, $ENV{FETCHED_PERL};' "$tools/usr/bin/mmdebstrap"
exec "$tools/usr/bin/mmdebstrap" "$@"
