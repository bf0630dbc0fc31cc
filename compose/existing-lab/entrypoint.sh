#!/bin/sh
set -e
echo 'provisioned by the entry script' >/home/kali/briefing

# Recording: this line replaces those that started sshd and kept the container alive.
exec tini -s -- aptl-capture kali
