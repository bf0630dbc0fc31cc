#!/bin/sh
# Adds recording to a Debian-family image that has the user kali. It is safe to repeat.
set -eu
here=$(dirname "$0")

packages='openssh-server libnss-extrausers libstdc++6 tini'
if ! dpkg -s $packages >/dev/null 2>&1; then
  apt-get update
  DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $packages
  rm -rf /var/lib/apt/lists/*
fi

# sshd runs ForceCommand through the login shell, and bash would read ~/.bashrc there. The wrapper starts bash.
usermod --shell /bin/sh kali

# AcceptEnv lines add up, and a ForceCommand under Match would win over the drop-in's.
mkdir -p /etc/ssh/sshd_config.d
find /etc/ssh/sshd_config /etc/ssh/sshd_config.d -type f \
  -exec sed -i -E 's/^\s*(AcceptEnv|ForceCommand)\b/# &/I' {} +
install -m 644 "$here/sshd.conf" /etc/ssh/sshd_config.d/00-aptl-capture.conf
# For most settings the first value wins, so the drop-ins must come first.
include='Include /etc/ssh/sshd_config.d/*.conf'
sed -i -e "1i $include" -e '\|^Include /etc/ssh/sshd_config\.d/\*\.conf$|d' /etc/ssh/sshd_config

# pam_loginuid would give a whole connection one audit session; the wrapper gives each channel its own.
sed -i -E -e 's/^session.*pam_(loginuid|motd|mail)\.so/# &/' -e 's/\s+user_readenv=1//' /etc/pam.d/sshd

# The lab's login uid gets the name kali here. A second kali line in /etc/passwd would break usermod.
sed -i -E '/^passwd:/{/extrausers/!s/$/ extrausers/}' /etc/nsswitch.conf

ln -sf /opt/aptl-capture/bin/aptl-capture /usr/local/bin/aptl-capture
