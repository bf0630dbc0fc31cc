apiVersion: v1
kind: Namespace
metadata:
  name: aptl
  labels:
    # The witness needs the node's PID namespace, and the sidecars read its spool from a host path.
    pod-security.kubernetes.io/enforce: privileged
