apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  labels: {kmolt.dev/source: "true"}
data:
  LOG_LEVEL: info
