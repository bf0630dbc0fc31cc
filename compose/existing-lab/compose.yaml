# Stands for a lab that you already have. compose.override.yaml adds recording to it.
name: ${APTL_LAB_NAME:-existing}-lab

x-build: &build
  context: .
  network: ${BUILD_NETWORK:-default}
  args: [KALI_IMAGE]

services:
  kali:
    profiles: [kali]
    container_name: ${APTL_LAB_NAME:-aptl}-kali
    image: aptl-capture-existing-kali
    pull_policy: never
    build: { <<: *build, target: kali }
    init: true
    security_opt: ['seccomp:unconfined']
    ports: ['127.0.0.1:${APTL_SSH_PORT:-2023}:22']
    volumes: ['${APTL_KEYS_DIR:-./keys}/authorized_keys:/host-ssh-keys/authorized_keys:ro']

  # The recorder that it has now.
  kali-capture:
    profiles: [kali]
    container_name: ${APTL_LAB_NAME:-aptl}-kali-capture
    build: { <<: *build, target: old-recorder }
    init: true
    network_mode: service:kali
    cap_add: [AUDIT_CONTROL, SYS_PACCT]
    volumes: ['kali_captures:/var/log/aptl/captures']

volumes:
  kali_captures:
