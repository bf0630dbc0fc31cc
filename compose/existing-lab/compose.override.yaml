# Adds recording to a lab whose service is named kali. In a copy, point `file` at this repository's recorder.yaml.
services:
  kali:
    tmpfs: ['/run:mode=755']
    volumes: ['capture_socket:/run/aptl-capture:ro']
    environment: [APTL_CAPTURE_ALLOW_FORWARDING, APTL_CAPTURE_SSH_PORT]
    healthcheck: { test: [CMD, aptl-capture, kali-health], interval: 5s }

  kali-capture:
    extends: { file: ../recorder.yaml, service: kali-capture }
    network_mode: service:kali
    depends_on: [kali, kernel-witness]

  kernel-witness:
    extends: { file: ../recorder.yaml, service: kernel-witness }

volumes:
  kali_captures:
  capture_state:
  capture_socket:
