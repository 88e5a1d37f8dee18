apiVersion: v1
kind: Secret
metadata:
  name: web-token
stringData:
  TOKEN: first
