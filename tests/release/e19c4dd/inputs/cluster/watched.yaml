apiVersion: v1
kind: ConfigMap
metadata: {name: source, namespace: release, labels: {rotated: "true", kmolt.dev/source: "true"}}
data: {mode: fast}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: reader, namespace: release}
spec:
  replicas: 0
  selector: {matchLabels: {app: reader}}
  template:
    metadata: {labels: {app: reader}}
    spec:
      containers: [{name: main, image: reader}]
      volumes: [{name: source, configMap: {name: source}}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: machine, namespace: release}
data: {state: broken}
---
apiVersion: kmolt.dev/v1alpha1
kind: Bundle
metadata: {name: app, namespace: release}
spec:
  serviceAccountName: deployer
  deletionPolicy: Delete
  objects:
    - apiVersion: v1
      kind: ConfigMap
      metadata: {name: script, labels: {rotated: "true"}}
      data: {run: "true"}
    # Its template has what a schema changes: defaults, zero values and quantities.
    - apiVersion: batch/v1
      kind: Job
      metadata: {name: once}
      spec:
        ttlSecondsAfterFinished: 0
        template:
          spec:
            restartPolicy: Never
            hostNetwork: false
            automountServiceAccountToken: false
            containers:
              - name: main
                image: once
                args: []
                workingDir: ""
                ports: [{containerPort: 80}]
                env: [{name: A, value: ""}, {name: B, valueFrom: {configMapKeyRef: {name: script, key: run}}}]
                resources: {limits: {memory: 1024Mi, cpu: 0.5}, requests: {cpu: 1.5m}}
                volumeMounts: [{name: scratch, mountPath: /tmp, readOnly: false}]
            volumes: [{name: scratch, emptyDir: {sizeLimit: 2048Mi}}]
