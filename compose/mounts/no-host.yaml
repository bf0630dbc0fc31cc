# Docker Desktop refuses to bind /var/lib and /var/log, and a rootless engine cannot make the spool there.
services:
  kali-capture:
    volumes:
      - ${APTL_SPOOL:-private_spool}:/var/lib/aptl-capture/spool:ro

  kernel-witness:
    volumes:
      - ${APTL_SPOOL:-private_spool}:/var/lib/aptl-capture/spool
