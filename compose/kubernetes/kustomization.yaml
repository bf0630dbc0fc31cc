apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: aptl
resources:
  - namespace.yaml
  - witness.yaml
  - lab.yaml
  - network-policy.yaml
