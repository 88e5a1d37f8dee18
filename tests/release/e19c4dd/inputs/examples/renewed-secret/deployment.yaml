apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels: {example.com/reload: "true"}
  annotations: {example.com/secret: web-token}
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: web
          image: registry.example/web:1.0
          envFrom:
            - secretRef: {name: web-token}
