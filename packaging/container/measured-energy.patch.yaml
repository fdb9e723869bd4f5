# Lets the DaemonSet read RAPL and the PMU through perf_event, on bare metal. Kubernetes gives an
# added capability only to root.
spec:
  template:
    spec:
      containers:
        - name: prony
          securityContext:
            runAsNonRoot: false
            runAsUser: 0
            capabilities: {drop: [ALL], add: [PERFMON]}
