# Three edits: the template's CPUs, the Job's image and the Service's label.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: ExampleMachineTemplate
metadata:
  name: workers
spec:
  template:
    spec:
      cpus: 4
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineDeployment
metadata:
  name: workers
spec:
  clusterName: demo
  template:
    spec:
      clusterName: demo
      infrastructureRef:
        apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
        kind: ExampleMachineTemplate
        name: workers
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: migrate
          image: registry.example/migrate:1.1
---
apiVersion: v1
kind: Service
metadata:
  name: web
  labels:
    team: checkout
spec:
  selector:
    app: web
  ports:
    - port: 80
