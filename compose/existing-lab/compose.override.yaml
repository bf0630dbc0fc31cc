# Adds recording to a lab whose service is named kali. In a copy, point `file` at this repository's recorder.yaml,
# and give `profiles` the value that your kali has, or remove it if that has none.
services:
  kali:
    tmpfs: ['/run:mode=755']
    volumes: ['capture_socket:/run/aptl-capture:ro']
    environment: [APTL_CAPTURE_ALLOW_FORWARDING, APTL_CAPTURE_SSH_PORT]
    healthcheck: { test: [CMD, aptl-capture, kali-health], interval: 5s }

  # Without !override, compose would merge in a service of this name, and build its image under the recorder's name.
  kali-capture: !override
    extends: { file: ../recorder.yaml, service: kali-capture }
    profiles: [kali]
    network_mode: service:kali
    depends_on: [kali, kernel-witness]

  kernel-witness:
    extends: { file: ../recorder.yaml, service: kernel-witness }
    profiles: [kali]

volumes:
  # Under a name of its own, so that an earlier recorder's volume is left as it is.
  kali_captures: { name: '${COMPOSE_PROJECT_NAME}_signed_captures' }
  capture_state:
  capture_socket:
  private_spool: { name: aptl-capture-spool }
