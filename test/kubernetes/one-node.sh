#!/usr/bin/env bash
# Runs a command against a throwaway one-node cluster, in network, mount and UTS namespaces of its own. Needs root.
#
#   docker save aptl-capture aptl-capture-kali >images.tar
#   CNI_PATH=/opt/cni/bin test/kubernetes/one-node.sh images.tar make test-kubernetes
#
# On the PATH: containerd, ctr, runc, ip, iptables, openssl, etcd, kubeadm, kubectl, kubelet, kube-apiserver,
# kube-controller-manager and kube-scheduler. Its bridge network does not enforce network policies.
set -euo pipefail

if [[ ${1:-} != --inside ]]; then exec unshare --net --mount --uts "$0" --inside "$@"; fi
images=$2
shift 2

work=$(mktemp -d /var/tmp/aptl-cluster-XXXXXX)
address=10.250.0.1
daemons=()
export KUBECONFIG=$work/admin.conf CONTAINERD_ADDRESS=/run/containerd/containerd.sock CONTAINERD_NAMESPACE=k8s.io

start() {
  "$@" >"$work/$1.log" 2>&1 &
  daemons=($! "${daemons[@]}")
}

retry() {
  for _ in $(seq 120); do
    "$@" >/dev/null 2>&1 && return
    sleep 0.5
  done
  tail -n 5 "$work"/*.log >&2
  return 1
}

stop() {
  set +e
  for daemon in "${daemons[@]}"; do
    # Containers outlive containerd, so they go after the kubelet and before it.
    if [[ $daemon == "${daemons[-1]}" ]]; then
      ctr tasks list --quiet | xargs -r -n 1 ctr tasks kill
      ctr tasks list --quiet | xargs -r ctr tasks delete --force
    fi 2>/dev/null
    kill -KILL "$daemon"
    wait "$daemon" 2>/dev/null
  done
  grep -o " $work/[^ ]*" /proc/self/mounts | sort -r | xargs -r umount --lazy
  rm -rf --one-file-system "$work"
}
trap stop EXIT

prepare_node() {
  hostname node
  ip link set lo up
  ip address add "$address/32" dev lo
  for folder in /run /var/log /var/lib/kubelet /var/lib/cni; do mount --mkdir -t tmpfs -o mode=755 tmpfs "$folder"; done
  mount --make-rshared /
  # The kubelet insists on these values, which belong to the whole host, so it is shown copies.
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    copy=$(mktemp -p "$work")
    echo "${setting#*=}" >"$copy"
    mount --bind "$copy" "/proc/sys/${setting%=*}"
  done
}

start_runtime() {
  mkdir "$work/cni"
  cat >"$work/cni/10-bridge.conflist" <<END
{ "cniVersion": "1.0.0", "name": "pods", "plugins": [{ "type": "bridge", "bridge": "pods", "isGateway": true,
  "ipam": { "type": "host-local", "subnet": "10.251.0.0/24", "dataDir": "/run/ipam" } }] }
END
  cat >"$work/containerd.toml" <<END
version = 2
root = "$work/containerd"
[plugins."io.containerd.internal.v1.opt"]
  path = "$work/opt"
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "localhost/pause:latest"
  restrict_oom_score_adj = true
  cni = { bin_dir = "$CNI_PATH", conf_dir = "$work/cni" }
END
  start containerd --config "$work/containerd.toml"
  retry ctr version
  ctr images import "$images" >/dev/null
  write_pause_image | ctr images import - >/dev/null
}

# A pod's sandbox needs a program that only waits. There is no registry to pull the usual one from.
write_pause_image() {
  local sleep layer
  sleep=$(command -v sleep)
  mkdir "$work/pause" && cd "$work/pause"
  # shellcheck disable=SC2046
  tar --dereference -cf layer.tar "$sleep" $(ldd "$sleep" | grep -o '/[^ ]*') 2>/dev/null
  layer=$(sha256sum layer.tar | cut -d' ' -f1)
  cat >config.json <<END
{ "architecture": "$(dpkg --print-architecture)", "os": "linux", "config": { "Entrypoint": ["$sleep", "infinity"] },
  "rootfs": { "type": "layers", "diff_ids": ["sha256:$layer"] } }
END
  echo '[{ "Config": "config.json", "RepoTags": ["localhost/pause:latest"], "Layers": ["layer.tar"] }]' >manifest.json
  tar -c config.json manifest.json layer.tar
}

start_control_plane() {
  local pki=$work/pki
  local cluster=(--cert-dir "$pki" --apiserver-advertise-address "$address" --kubernetes-version "$(kubeadm version -o short)")
  kubeadm init phase certs all "${cluster[@]}" >/dev/null
  kubeadm init phase kubeconfig super-admin "${cluster[@]}" --kubeconfig-dir "$work" >/dev/null
  mv "$work/super-admin.conf" "$KUBECONFIG"
  start etcd --data-dir "$work/etcd" --unsafe-no-fsync
  start kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address "$address" \
    --service-cluster-ip-range 10.96.0.0/12 --client-ca-file "$pki/ca.crt" --authorization-mode RBAC \
    --tls-cert-file "$pki/apiserver.crt" --tls-private-key-file "$pki/apiserver.key" \
    --kubelet-client-certificate "$pki/apiserver-kubelet-client.crt" \
    --kubelet-client-key "$pki/apiserver-kubelet-client.key" --kubelet-preferred-address-types InternalIP \
    --service-account-issuer https://cluster --service-account-key-file "$pki/sa.pub" \
    --service-account-signing-key-file "$pki/sa.key"
  retry kubectl get --raw /readyz
  start kube-controller-manager --kubeconfig "$KUBECONFIG" --leader-elect=false --root-ca-file "$pki/ca.crt" \
    --flex-volume-plugin-dir "$work/plugins"
  start kube-scheduler --kubeconfig "$KUBECONFIG" --leader-elect=false
}

start_kubelet() {
  cat >"$work/kubelet.yaml" <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: { x509: { clientCAFile: $work/pki/ca.crt }, webhook: { enabled: false } }
authorization: { mode: AlwaysAllow }
containerRuntimeEndpoint: unix://$CONTAINERD_ADDRESS
volumePluginDir: $work/plugins
cgroupsPerQOS: false
enforceNodeAllocatable: []
evictionHard: { nodefs.available: 100Mi }
imageGCHighThresholdPercent: 100
makeIPTablesUtilChains: false
failSwapOn: false
failCgroupV1: false
resolvConf: ''
END
  start kubelet --config "$work/kubelet.yaml" --kubeconfig "$KUBECONFIG" --root-dir "$work/kubelet" \
    --cert-dir "$work/kubelet-pki" --node-ip "$address"
  retry kubectl wait --for condition=Ready node/node --timeout 1s
}

# The cluster has no provisioner, so the labs' claims need volumes that exist.
add_volumes() {
  for number in 0 1; do
    kubectl create --filename - >/dev/null <<END
apiVersion: v1
kind: PersistentVolume
metadata: { name: evidence-$number }
spec:
  accessModes: [ReadWriteOnce]
  capacity: { storage: 10Gi }
  hostPath: { path: $work/evidence-$number, type: DirectoryOrCreate }
END
  done
}

prepare_node
start_runtime
start_control_plane
start_kubelet
add_volumes
"$@"
