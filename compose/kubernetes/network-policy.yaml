# Labs hear from clients and targets, and reach targets alone: not each other, DNS, the API server or the internet.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: aptl-lab
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: aptl-lab }
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels: { aptl-capture/role: client }
      ports:
        - port: ssh
    # Reverse shells.
    - from:
        - podSelector:
            matchLabels: { aptl-capture/role: target }
  egress:
    - to:
        - podSelector:
            matchLabels: { aptl-capture/role: target }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: aptl-witness
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: aptl-witness }
  policyTypes: [Ingress, Egress]
