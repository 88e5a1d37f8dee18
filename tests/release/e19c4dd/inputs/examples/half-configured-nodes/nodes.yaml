# Its set-up stopped before the version annotation was written.
apiVersion: v1
kind: Node
metadata:
  name: win-1
  labels: {kubernetes.io/os: windows}
  annotations:
    windowsmachineconfig.openshift.io/byoh: "true"
---
# This one came from a Machine.
apiVersion: v1
kind: Node
metadata:
  name: win-2
  labels: {kubernetes.io/os: windows}
