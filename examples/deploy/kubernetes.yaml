# One agent with its own volume, and the panel beside it. The image is the one from ./Dockerfile.
#   kubectl create secret generic relight-panel --from-literal=token="$(openssl rand -hex 24)"
#   kubectl apply -f kubernetes.yaml
#   kubectl port-forward agent-0 7077
apiVersion: v1
kind: Service
metadata:
  name: agent
spec:
  clusterIP: None
  # The panel matters most when the agent's container is not ready.
  publishNotReadyAddresses: true
  selector:
    app: agent
  ports:
    - name: panel
      port: 7077
---
# A StatefulSet, because it ends the old pod before it starts the new one on the same volume.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: agent
spec:
  serviceName: agent
  replicas: 1
  selector:
    matchLabels:
      app: agent
  template:
    metadata:
      labels:
        app: agent
    spec:
      automountServiceAccountToken: false
      # Time for the supervisor to stop the services in order.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
        # Otherwise each mount makes every file group-writable, which PostgreSQL and ssh refuse.
        fsGroupChangePolicy: OnRootMismatch
      containers:
        - name: agent
          image: relight-agent
          imagePullPolicy: IfNotPresent
          volumeMounts:
            - name: work
              mountPath: /work
          # Liveness asks about the supervisor alone: one failed service is no reason to kill the others.
          startupProbe:
            exec: &supervisor-is-alive
              command:
                - sh
                - -c
                - >-
                  relight status --json |
                  python3 -c 'import json, sys; sys.exit(json.load(sys.stdin)["supervisor"]["state"] != "alive")'
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            exec: *supervisor-is-alive
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            exec:
              command: [relight, status]
            periodSeconds: 5
            timeoutSeconds: 5
        # In a container of its own, the panel goes on answering while the agent's is dead.
        - name: panel
          image: relight-agent
          imagePullPolicy: IfNotPresent
          command:
            - sh
            - -c
            - >-
              until [ -e "$RELIGHT_PROJECT/relight.toml" ]; do sleep 1; done;
              exec relight panel --host 0.0.0.0 --read-only >/dev/null
          env:
            - name: RELIGHT_PANEL_TOKEN
              valueFrom:
                secretKeyRef:
                  name: relight-panel
                  key: token
          ports:
            - name: panel
              containerPort: 7077
          readinessProbe:
            tcpSocket:
              port: panel
          volumeMounts:
            - name: work
              mountPath: /work
              readOnly: true
  volumeClaimTemplates:
    - metadata:
        name: work
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 10Gi
