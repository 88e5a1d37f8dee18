apiVersion: v1
kind: ConfigMap
metadata: {name: settings, labels: {rotated: "true"}}
data: {edition: "1"}
---
apiVersion: v1
kind: Secret
metadata: {name: keys}
stringData: {edition: "1"}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: web}
imagePullSecrets: [{name: keys}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 0
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: main, image: web}]
      volumes: [{name: settings, configMap: {name: settings}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  template: {spec: {restartPolicy: Never, containers: [{name: main, image: "migrate:1"}]}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: in-place}
data: {edition: "1"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: restarted}
spec:
  replicas: 0
  selector: {matchLabels: {app: restarted}}
  template:
    metadata: {labels: {app: restarted}}
    spec:
      containers: [{name: main, image: web, envFrom: [{configMapRef: {name: in-place}}]}]
