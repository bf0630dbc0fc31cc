# A lab's own image, and the two lines that add recording to it.
ARG KALI_IMAGE=kalilinux/kali-rolling
FROM ${KALI_IMAGE} AS old-recorder
CMD ["sleep", "infinity"]

FROM ${KALI_IMAGE} AS kali
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends openssh-server \
 && useradd --create-home --shell /bin/bash --password '*' kali \
 && printf 'AcceptEnv APTL_* NODE_*\nMatch User kali\n  ForceCommand /usr/local/bin/old-wrapper\n' >>/etc/ssh/sshd_config
COPY entrypoint.sh /
ENTRYPOINT ["sh", "/entrypoint.sh"]

# Recording:
COPY --from=aptl-capture /opt/aptl-capture /opt/aptl-capture
RUN sh /opt/aptl-capture/image/install.sh
