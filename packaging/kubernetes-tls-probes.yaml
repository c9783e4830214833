# Reads the pods' TLS: kubectl -n egret patch daemonset egret --patch-file kubernetes-tls-probes.yaml
spec:
  template:
    spec:
      hostPID: true
      containers:
        - name: egret
          # With the kubelet's cgroupfs driver, the folder is kubepods. On kind it is
          # kubelet.slice/kubelet-kubepods.slice.
          args: [-c, /etc/egret/egret.yaml, --tls-probes, /host/cgroup/kubepods.slice]
          securityContext:
            # The default profile may read only processes that run under it. Kubernetes 1.30 or later.
            appArmorProfile: {type: Unconfined}
            capabilities:
              # Before Linux 6.6, add SYS_ADMIN.
              add: [NET_RAW, BPF, NET_ADMIN, PERFMON, SETUID, SETGID, SYS_PTRACE, DAC_READ_SEARCH]
