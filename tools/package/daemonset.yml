# Runs systally on every node, and serves /metrics on port 9750 of each pod. No image is published:
# build one from the Containerfile beside this file, push it to your registry, and name it below.
apiVersion: v1
kind: Namespace
metadata:
  name: systally
  labels:
    pod-security.kubernetes.io/enforce: privileged # for hostPID and the two capabilities
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: systally
  namespace: systally
data:
  systally.conf: |
    tally syscalls = syscall.* { by = syscall; count-only }
    tally resource_errors = syscall.* {
        errno = ENOSPC,EDQUOT,EIO,ESTALE,EMFILE,ENFILE
        by = comm,errno
        count-only
    }
    tally disks = block { by = device,op }
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: systally
  namespace: systally
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: systally
  template:
    metadata:
      labels:
        app.kubernetes.io/name: systally
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9750"
    spec:
      hostPID: true # or the pid keys would be null, and no call of the node would be in flight
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      containers:
        - name: systally
          image: systally:@VERSION@
          args: [--config, /etc/systally/systally.conf, --listen, "0.0.0.0:9750"]
          ports:
            - name: metrics
              containerPort: 9750
          # An HTTP probe would count as a scrape.
          readinessProbe:
            tcpSocket:
              port: metrics
          # BPF maps are charged to this limit, and grow with the node's CPUs: see performance.md.
          resources:
            requests: { cpu: 10m, memory: 64Mi }
            limits: { memory: 512Mi }
          securityContext:
            runAsUser: 0 # Kubernetes gives no ambient capabilities to another user
            capabilities:
              drop: [ALL]
              add: [BPF, PERFMON]
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile:
              type: RuntimeDefault
          volumeMounts:
            - name: config
              mountPath: /etc/systally
              readOnly: true
      volumes:
        - name: config
          configMap:
            name: systally
