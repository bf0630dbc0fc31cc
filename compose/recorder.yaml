# The two services that record a service named kali. compose.yaml extends them, and so can a lab of your own.
x-recorder: &recorder
  image: aptl-capture
  pull_policy: never
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ['no-new-privileges:true']
  read_only: true
  tmpfs: ['/run:mode=755', /tmp]
  logging: { driver: json-file, options: { max-size: 10m, max-file: '3' } }

services:
  kali-capture:
    <<: *recorder
    container_name: ${APTL_LAB_NAME:-aptl}-kali-capture
    # Debian 12's tcpdump resets its groups even when it is told to stay root.
    cap_add: [NET_RAW, SETGID]
    mem_limit: 256m
    environment:
      APTL_CAPTURE_ALLOWED_UIDS:
      APTL_CAPTURE_ALLOW_FORWARDING:
      APTL_CAPTURE_BUDGET:
      APTL_CAPTURE_LOG_LEVEL:
      APTL_CAPTURE_MANAGED:
      APTL_CAPTURE_PCAP_SEGMENTS:
      APTL_CAPTURE_PCAP_SEGMENT_SIZE:
      APTL_CAPTURE_PROFILE:
      APTL_CAPTURE_REQUIRE:
      APTL_CAPTURE_SSH_PORT:
      APTL_CAPTURE_TERMINAL_LIMIT:
    volumes:
      - kali_captures:/var/log/aptl/captures
      - capture_state:/var/lib/aptl-capture/state
      - capture_socket:/run/aptl-capture
      - ${APTL_SPOOL:-/var/lib/aptl-capture/spool}:/var/lib/aptl-capture/spool:ro
    healthcheck:
      test: [CMD, aptl-capture, health]
      interval: 5s
      timeout: 5s
      start_period: 20s

  kernel-witness:
    <<: *recorder
    container_name: ${APTL_LAB_NAME:-aptl}-kernel-witness
    # The kernel takes audit control, and accounts for other containers, only in the host's PID namespace.
    pid: host
    network_mode: none
    entrypoint: [tini, -s, --, aptl-capture, witness]
    cap_add: [AUDIT_CONTROL, SYS_PACCT]
    mem_limit: 256m
    environment:
      APTL_CAPTURE_HOST_ROOT: /host
      APTL_CAPTURE_HOST_AUDIT_LOG:
      APTL_CAPTURE_HOST_PACCT:
      APTL_CAPTURE_LOG_LEVEL:
    volumes:
      # Every lab on a host shares this folder, because the kernel has one audit daemon and one accounting file.
      - ${APTL_SPOOL:-/var/lib/aptl-capture/spool}:/var/lib/aptl-capture/spool
      - /var/log:/host/var/log:ro
