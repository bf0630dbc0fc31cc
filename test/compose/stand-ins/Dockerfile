# Other people's labs, which know nothing of the recorder. The tests start them with `docker run`, and attach to them.
ARG KALI_IMAGE=kalilinux/kali-rolling

FROM ${KALI_IMAGE} AS base
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends openssh-server procps socat sudo \
 && useradd --create-home --shell /bin/bash --password '*' kali \
 && echo 'kali ALL=(ALL:ALL) NOPASSWD: ALL' >/etc/sudoers.d/kali \
 && echo 'AuthorizedKeysFile /host-ssh-keys/authorized_keys' >>/etc/ssh/sshd_config \
 && echo 'StrictModes no' >>/etc/ssh/sshd_config
COPY other-wrapper.sh /usr/local/bin/aptl-wrap-shell.sh

# An entry script starts sshd in the background. Its configuration has no Include, and accepts too much under Match.
FROM base AS script
RUN sed -i '/^Include/d' /etc/ssh/sshd_config \
 && printf 'Match User kali\n  AcceptEnv APTL_* NODE_*\n  ForceCommand /usr/local/bin/aptl-wrap-shell.sh\n' >>/etc/ssh/sshd_config
CMD ["sh", "-c", "mkdir -p /run/sshd && /usr/sbin/sshd && exec sleep infinity"]

# systemd runs sshd, and at every boot a unit appends a ForceCommand and restarts it.
FROM base AS systemd
RUN DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends systemd systemd-sysv
COPY force-command.service /etc/systemd/system/
RUN systemctl enable ssh force-command
STOPSIGNAL SIGRTMIN+3
CMD ["/sbin/init"]
