# The lab's three images, as the targets capture, target and kali. The build context is the repository.
ARG NODE_IMAGE=node:24-bookworm-slim
ARG KALI_IMAGE=kalilinux/kali-rolling

FROM ${NODE_IMAGE} AS build
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends libnss-extrausers patchelf
WORKDIR /src
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN node scripts/build.mjs && node dist/cli.js assemble /opt/aptl-capture \
 && sh scripts/build-libraries.sh /opt/aptl-capture

# The sidecar and the witness.
FROM ${NODE_IMAGE} AS capture
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends acct auditd openssh-client tcpdump tini \
 && rm -rf /var/lib/apt/lists/* \
 && install -d -m 700 /var/log/aptl/captures /var/lib/aptl-capture/state \
 && ln -s /opt/aptl-capture/bin/aptl-capture /usr/local/bin/
COPY --from=build /opt/aptl-capture /opt/aptl-capture
ENTRYPOINT ["tini", "--", "aptl-capture"]
CMD ["sidecar"]

# The target, the forwarder and the key maker.
FROM ${NODE_IMAGE} AS target
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      curl netcat-openbsd openssh-server socat tini \
 && rm -rf /var/lib/apt/lists/* /etc/ssh/ssh_host_* \
 && ln -s /opt/aptl-capture/bin/aptl-capture /usr/local/bin/
COPY --from=build /opt/aptl-capture /opt/aptl-capture
ENTRYPOINT ["tini", "--"]
CMD ["aptl-capture", "lab-target"]

FROM ${KALI_IMAGE} AS kali
# Tools besides these, such as kali-linux-headless.
ARG KALI_PACKAGES=""
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      curl iproute2 iptables iputils-ping less libnss-extrausers netbase netcat-openbsd nmap openssh-client \
      openssh-server procps rsync socat sudo tini tmux vim-tiny ${KALI_PACKAGES} \
 && rm -rf /var/lib/apt/lists/* /etc/ssh/ssh_host_*
COPY --from=build /opt/aptl-capture /opt/aptl-capture
RUN sh /opt/aptl-capture/image/provision.sh && sh /opt/aptl-capture/image/install.sh
ENTRYPOINT ["tini", "--"]
CMD ["aptl-capture", "kali"]
