apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels:
    owner: platform
spec:
  replicas: 2
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
        - name: web
          image: registry.example/web:1.0
