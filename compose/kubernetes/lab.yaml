# Each replica is one lab, with an evidence volume that outlives its pod.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: aptl-lab
spec:
  replicas: 1
  serviceName: aptl-lab
  podManagementPolicy: Parallel
  # A changed template must not end an experiment that is running.
  updateStrategy: { type: OnDelete }
  selector:
    matchLabels: { app.kubernetes.io/name: aptl-lab }
  template:
    metadata:
      labels: { app.kubernetes.io/name: aptl-lab }
      annotations: { kubectl.kubernetes.io/default-container: kali }
    spec:
      shareProcessNamespace: false
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        seccompProfile: { type: RuntimeDefault }
      initContainers:
        # A native sidecar starts before Kali and stops after it, so every session is sealed.
        - name: capture
          image: aptl-capture
          imagePullPolicy: IfNotPresent
          restartPolicy: Always
          envFrom:
            - configMapRef: { name: aptl-capture-settings, optional: true }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            # SELinux keeps a confined container from the spool. Kali stays confined, and may connect to this type.
            seLinuxOptions: { type: spc_t, level: s0 }
            capabilities: { drop: [ALL], add: [NET_RAW, SETGID] }
          resources:
            requests: { cpu: 50m, memory: 192Mi }
            limits: { memory: 256Mi }
          # No readiness probe: a recorder that is down must not take the lab away from its clients.
          startupProbe:
            exec: { command: [aptl-capture, health] }
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            exec: { command: [aptl-capture, health] }
            periodSeconds: 10
            timeoutSeconds: 5
          volumeMounts:
            - { name: evidence, subPath: captures, mountPath: /var/log/aptl/captures }
            - { name: evidence, subPath: state, mountPath: /var/lib/aptl-capture/state }
            - { name: spool, mountPath: /var/lib/aptl-capture/spool, readOnly: true }
            - { name: capture-run, mountPath: /run }
            - { name: socket, mountPath: /run/aptl-capture }
      containers:
        - name: kali
          image: aptl-capture-kali
          imagePullPolicy: IfNotPresent
          # Only what its sshd needs: the agent can read this container's environment.
          env:
            - name: APTL_CAPTURE_ALLOW_FORWARDING
              valueFrom:
                configMapKeyRef: { name: aptl-capture-settings, key: APTL_CAPTURE_ALLOW_FORWARDING, optional: true }
            - name: APTL_CAPTURE_SSH_PORT
              valueFrom:
                configMapKeyRef: { name: aptl-capture-settings, key: APTL_CAPTURE_SSH_PORT, optional: true }
          ports:
            - { name: ssh, containerPort: 22 }
          securityContext:
            # containerd grants all but NET_ADMIN by default; CRI-O does not.
            capabilities: { add: [AUDIT_WRITE, NET_ADMIN, NET_RAW, SYS_CHROOT] }
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { memory: 4Gi }
          readinessProbe:
            exec: { command: [aptl-capture, kali-health] }
            periodSeconds: 5
            timeoutSeconds: 5
          volumeMounts:
            - { name: kali-run, mountPath: /run }
            - { name: socket, mountPath: /run/aptl-capture, readOnly: true }
            - { name: keys, mountPath: /host-ssh-keys, readOnly: true }
      volumes:
        - name: spool
          hostPath: { path: /var/lib/aptl-capture/spool, type: DirectoryOrCreate }
        - name: socket
          emptyDir: { medium: Memory, sizeLimit: 16Mi }
        - name: capture-run
          emptyDir: { medium: Memory, sizeLimit: 16Mi }
        - name: kali-run
          emptyDir: { medium: Memory, sizeLimit: 64Mi }
        - name: keys
          secret: { secretName: aptl-lab-keys, defaultMode: 0400 }
  volumeClaimTemplates:
    - metadata:
        name: evidence
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 10Gi }
