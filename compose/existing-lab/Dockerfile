# A lab's own minimal image, and the lines that add recording to it.
ARG KALI_IMAGE=kalilinux/kali-rolling
FROM ${KALI_IMAGE}
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends openssh-server \
 && useradd --create-home --shell /bin/bash --password '*' kali \
 && printf 'AcceptEnv APTL_* NODE_*\nMatch User kali\n  ForceCommand /usr/local/bin/old-wrapper\n' >>/etc/ssh/sshd_config

# Recording:
COPY --from=aptl-capture /opt/aptl-capture /opt/aptl-capture
RUN sh /opt/aptl-capture/image/install.sh
ENTRYPOINT ["tini", "--"]
CMD ["aptl-capture", "kali"]
