# Only builds the images.
x-build: &build
  context: .
  network: ${BUILD_NETWORK:-default}
  args: [KALI_IMAGE]

services:
  script: { image: aptl-capture-test-script, build: { <<: *build, target: script } }
  systemd: { image: aptl-capture-test-systemd, build: { <<: *build, target: systemd } }
