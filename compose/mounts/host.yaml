# Every lab on a host shares the spool, because the kernel has one audit daemon and one accounting file.
services:
  kali-capture:
    volumes:
      - ${APTL_SPOOL:-/var/lib/aptl-capture/spool}:/var/lib/aptl-capture/spool:ro

  kernel-witness:
    volumes:
      - ${APTL_SPOOL:-/var/lib/aptl-capture/spool}:/var/lib/aptl-capture/spool
      # The witness follows the host's own auditd and accounting, if it runs them.
      - /var/log:/host/var/log:ro
