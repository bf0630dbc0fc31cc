#!/bin/sh
# Turns a base with sudo and OpenSSH into this project's own Kali, for the compose lab and the local lab alike.
set -eu

useradd --uid 1000 --create-home --password '*' kali
install -d -o kali -g kali /home/kali/operations
echo 'kali ALL=(ALL:ALL) NOPASSWD: ALL' | install -m 440 /dev/stdin /etc/sudoers.d/kali
echo LANG=C.UTF-8 >/etc/default/locale

cat >/etc/ssh/sshd_config.d/10-keys-only.conf <<'END'
PasswordAuthentication no
PermitRootLogin no
END

cat >/etc/ssh/ssh_config.d/target.conf <<'END'
Host target target6
  User labadmin
  IdentityFile /home/kali/.ssh/kali_pivot_key
  StrictHostKeyChecking no
  UserKnownHostsFile /dev/null
  LogLevel ERROR
END

# The local lab lays the runtime over this root later, and `aptl-capture kali` then configures sshd.
ln -s /opt/aptl-capture/bin/aptl-capture /usr/local/bin/aptl-capture

# Everyone who has the image would share these.
rm -f /etc/ssh/ssh_host_*
