services:
  kali:
    security_opt: ['seccomp:unconfined']
