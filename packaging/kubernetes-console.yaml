# The console, in the namespace of kubernetes.yaml. Set `image`, make its secret, and apply this:
#   kubectl -n egret create secret generic egret-console --from-env-file=console.env
# console.env sets EGRET_REDIS_URL, EGRET_STATUS_TOKEN and perhaps EGRET_WEBHOOK_URL.
apiVersion: v1
kind: Service
metadata: {name: egret-console, namespace: egret}
spec:
  selector: {app.kubernetes.io/name: egret-console}
  ports:
    - {name: http, port: 9465}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: egret-console, namespace: egret}
spec:
  serviceName: egret-console
  replicas: 1  # each would have its own triage, and send its own notices
  selector:
    matchLabels: {app.kubernetes.io/name: egret-console}
  template:
    metadata:
      labels: {app.kubernetes.io/name: egret-console}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: egret
          image: localhost/egret:latest # replace with where you pushed it
          imagePullPolicy: IfNotPresent
          args: [--console, --state, /var/lib/egret/console, --status, "0.0.0.0:9465"]
          envFrom:
            - secretRef: {name: egret-console}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 512Mi}
          # Not /healthz: while Redis is away, the page is what says so.
          readinessProbe:
            tcpSocket: {port: 9465}
          volumeMounts:
            - {name: state, mountPath: /var/lib/egret}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 2Gi}
