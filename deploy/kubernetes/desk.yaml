# The desk: see docs/desk.md. Its pod waits for a Secret named tonewire-desk, with the key `token`.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: tonewire-desk
spec:
  # One is enough: its database is a cache of Kafka, and labelling does not depend on it.
  replicas: 1
  serviceName: tonewire-desk
  selector:
    matchLabels:
      app.kubernetes.io/name: tonewire-desk
  # The volume holds customers' words, so it goes when the desk does.
  persistentVolumeClaimRetentionPolicy:
    whenDeleted: Delete
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tonewire-desk
    spec:
      # Its own service would set TONEWIRE_DESK_PORT.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: desk
          image: tonewire
          args: [desk, --host=0.0.0.0, --database=/data/desk.db, --desk-token-file=/secrets/token]
          envFrom:
            - configMapRef:
                name: tonewire
            - secretRef:
                name: tonewire
                optional: true
          ports:
            - name: http
              containerPort: 8765
          # It is ready while Kafka is away, since its pages say so and can still be read.
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            initialDelaySeconds: 60
            timeoutSeconds: 10
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: token, mountPath: /secrets, readOnly: true}
            # For spreadsheets on their way in or out.
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: token
          secret: {secretName: tonewire-desk}
        - name: tmp
          emptyDir: {sizeLimit: 1Gi}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: tonewire-desk
spec:
  selector:
    app.kubernetes.io/name: tonewire-desk
  ports:
    - {name: http, port: 8765, targetPort: http}
