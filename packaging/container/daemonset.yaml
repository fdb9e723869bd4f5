# Runs prony serve on every node, with no capability, as an ordinary user. It reads the node's
# cgroups, and models the energy. measured-energy.patch.yaml adds what bare-metal sensors need.
apiVersion: v1
kind: Namespace
metadata:
  name: prony
  labels:
    # The baseline level forbids every hostPath volume, even a read-only one.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: prony
  namespace: prony
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: prony}
  template:
    metadata:
      labels: {app.kubernetes.io/name: prony}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "7766"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector: {kubernetes.io/os: linux}
      tolerations:
        - operator: Exists
      containers:
        - name: prony
          image: localhost/prony:latest # replace with the name under which you pushed the image
          imagePullPolicy: IfNotPresent
          ports:
            - {name: metrics, containerPort: 7766}
          readinessProbe:
            httpGet: {path: /metrics, port: metrics}
          # There is no CPU limit, since throttling would distort the probes' timings.
          resources:
            requests: {cpu: 20m, memory: 64Mi}
            limits: {memory: 256Mi}
          securityContext:
            runAsNonRoot: true
            runAsUser: 65534
            runAsGroup: 65534
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
      volumes:
        - name: cgroups
          hostPath: {path: /sys/fs/cgroup, type: Directory}
