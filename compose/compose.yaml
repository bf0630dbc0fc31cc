# The lab: `docker compose up` here, or `make up` in the repository. docs/operations.md lists the variables.
name: ${APTL_LAB_NAME:-aptl}-capture

x-build: &build
  context: ..
  dockerfile: compose/Dockerfile
  network: ${BUILD_NETWORK:-default}
  args: [KALI_IMAGE, KALI_PACKAGES, NODE_IMAGE]

x-logging: &logging
  driver: json-file
  options: { max-size: 10m, max-file: '3' }

x-confined: &confined
  image: aptl-capture-target
  pull_policy: never
  cap_drop: [ALL]
  security_opt: ['no-new-privileges:true']
  mem_limit: 256m
  logging: *logging

x-internal: &internal
  internal: true
  # Without an address on the bridge, the host's own services are out of the agent's reach.
  driver_opts: { com.docker.network.bridge.inhibit_ipv4: 'true' }

services:
  kali:
    container_name: ${APTL_LAB_NAME:-aptl}-kali
    hostname: kali
    image: aptl-capture-kali
    pull_policy: never
    build: { <<: *build, target: kali }
    restart: unless-stopped
    # Docker grants all but NET_ADMIN by default; Podman does not.
    cap_add: [AUDIT_WRITE, NET_ADMIN, NET_RAW, SYS_CHROOT]
    mem_limit: ${APTL_KALI_MEMORY:-4g}
    pids_limit: 16384
    logging: *logging
    networks: [access, range]
    environment: [APTL_CAPTURE_ALLOW_FORWARDING, APTL_CAPTURE_LOG_LEVEL, APTL_CAPTURE_SSH_PORT]
    # Root cannot rename a mount point, so it cannot move the socket's folder aside either.
    tmpfs: ['/run:mode=755']
    volumes:
      - capture_socket:/run/aptl-capture:ro
      - kali_keys:/host-ssh-keys:ro
      - kali_operations:/home/kali/operations
    healthcheck:
      test: [CMD, aptl-capture, kali-health]
      interval: 5s
      timeout: 5s
      start_period: 20s
    depends_on:
      keys: { condition: service_completed_successfully }

  kali-capture:
    extends: { file: recorder.yaml, service: kali-capture }
    build: { <<: *build, target: capture }
    network_mode: service:kali
    depends_on: [kali, kernel-witness]

  kernel-witness:
    extends: { file: recorder.yaml, service: kernel-witness }

  # Docker publishes no port of a container whose networks are all internal.
  forwarder:
    <<: *confined
    container_name: ${APTL_LAB_NAME:-aptl}-kali-forwarder
    restart: unless-stopped
    user: nobody
    read_only: true
    command:
      - socat
      - -b65536
      - TCP-LISTEN:2023,fork,reuseaddr,nodelay,backlog=256
      - TCP:kali:${APTL_CAPTURE_SSH_PORT:-22},nodelay
    ports: ['127.0.0.1:${APTL_SSH_PORT:-2023}:2023']
    networks: [access, edge]
    # Kali has NET_ADMIN, and could otherwise route out through this container.
    sysctls: { net.ipv4.ip_forward: 0 }
    depends_on:
      kali: { condition: service_healthy }
      kali-capture: { condition: service_healthy }

  target:
    <<: *confined
    container_name: ${APTL_LAB_NAME:-aptl}-target
    hostname: target
    build: { <<: *build, target: target }
    restart: unless-stopped
    cap_add: [AUDIT_WRITE, CHOWN, DAC_OVERRIDE, FOWNER, KILL, SETGID, SETUID, SYS_CHROOT]
    # Docker lets any process listen on a low port, and Podman does not.
    sysctls: { net.ipv4.ip_unprivileged_port_start: 0 }
    networks: [range]
    volumes: ['target_keys:/host-ssh-keys:ro']
    depends_on:
      keys: { condition: service_completed_successfully }

  keys:
    <<: *confined
    command: [aptl-capture, lab-keys, /keys]
    cap_add: [CHOWN, DAC_OVERRIDE]
    # SELinux keeps a labelled container out of the user's folder, and `:z` would relabel that folder for good.
    security_opt: ['no-new-privileges:true', 'label=disable']
    network_mode: none
    volumes:
      - ${APTL_KEYS_DIR:-./keys}:/keys/login
      - kali_keys:/keys/kali
      - target_keys:/keys/target

networks:
  access: *internal
  range: *internal
  edge:

volumes:
  kali_captures:
  kali_operations:
  capture_state:
  capture_socket:
  kali_keys:
  target_keys:
  # The spool, where the engine cannot bind the host's folder. All labs on the engine share it, and so share one witness.
  private_spool: { name: aptl-capture-spool }
