# Stands for a lab that you already have. compose.override.yaml adds recording to it.
name: ${APTL_LAB_NAME:-existing}-lab

services:
  kali:
    container_name: ${APTL_LAB_NAME:-aptl}-kali
    image: aptl-capture-existing-kali
    pull_policy: never
    build:
      context: .
      network: ${BUILD_NETWORK:-default}
      args: [KALI_IMAGE]
    security_opt: ['seccomp:unconfined']
    ports: ['127.0.0.1:${APTL_SSH_PORT:-2023}:22']
    volumes: ['${APTL_KEYS_DIR:-./keys}/authorized_keys:/host-ssh-keys/authorized_keys:ro']
