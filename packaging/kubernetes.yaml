# Set `agents` and `image`, then: kubectl apply -f kubernetes.yaml
apiVersion: v1
kind: Namespace
metadata:
  name: egret
  labels:
    # The other levels forbid the host's network and its cgroups.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: egret, namespace: egret}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: egret}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: egret}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: egret}
subjects:
  - {kind: ServiceAccount, name: egret, namespace: egret}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: egret, namespace: egret}
data:
  egret.yaml: |
    agents: [{namespace: agents}]
    interfaces: [any]
    workloads: /host/cgroup
    user: egret
    status:
      listen: 127.0.0.1:9464  # the node's loopback; any other address needs EGRET_STATUS_TOKEN
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: egret, namespace: egret}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: egret}
  template:
    metadata:
      labels: {app.kubernetes.io/name: egret}
    spec:
      serviceAccountName: egret
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      nodeSelector: {kubernetes.io/os: linux}
      tolerations:
        - operator: Exists
      containers:
        - name: egret
          image: localhost/egret:latest # replace with where you pushed it
          imagePullPolicy: IfNotPresent
          args: [-c, /etc/egret/egret.yaml]
          env:
            - name: EGRET_NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
          # No runAsUser: the kubelet would keep the token for that user, and egret reads it as its own.
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            # Under SELinux, an ordinary container may not load BPF programs.
            seLinuxOptions: {type: spc_t}
            capabilities:
              drop: [ALL]
              # All are given up before the first packet is read.
              add: [NET_RAW, BPF, NET_ADMIN, PERFMON, SETUID, SETGID]
          # 1Gi is the bound of the default limits. A limit on CPU would drop packets in bursts.
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          readinessProbe:
            httpGet: {host: 127.0.0.1, port: 9464, path: /healthz}
            timeoutSeconds: 5
          # Not /healthz: a flood fails that, and a restart forgets what the agents have read.
          livenessProbe:
            tcpSocket: {host: 127.0.0.1, port: 9464}
            periodSeconds: 20
            timeoutSeconds: 5
          volumeMounts:
            - {name: config, mountPath: /etc/egret, readOnly: true}
            - {name: cgroup, mountPath: /host/cgroup, readOnly: true}
      volumes:
        - name: config
          configMap: {name: egret}
        - name: cgroup
          hostPath: {path: /sys/fs/cgroup, type: Directory}
