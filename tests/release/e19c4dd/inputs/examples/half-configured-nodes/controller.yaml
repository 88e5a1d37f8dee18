apiVersion: v1
kind: Namespace
metadata:
  name: wmco
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: windows-instances
  namespace: wmco
data:
  win-1.example: username=Administrator
---
# Never runs by itself. kmolt starts Jobs from its template, with the Node's name in KMOLT_NAME.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: configure-node
  namespace: wmco
spec:
  schedule: "@yearly"
  suspend: true
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: configure
              image: registry.example/configure-node:1.0
