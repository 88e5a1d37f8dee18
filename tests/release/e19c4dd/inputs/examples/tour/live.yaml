# What the cluster holds now.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: ExampleMachineTemplate
metadata:
  name: workers
spec:
  template:
    spec:
      cpus: 2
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
# Cluster API made this from the MachineDeployment. Its machines still need the old template.
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineSet
metadata:
  name: workers-7d9f4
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
          image: registry.example/migrate:1.0
---
apiVersion: v1
kind: Service
metadata:
  name: web
  labels:
    team: storefront
spec:
  selector:
    app: web
  ports:
    - port: 80
---
# A CRD among the inputs serves as a schema.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: examplemachinetemplates.infrastructure.cluster.x-k8s.io
spec:
  group: infrastructure.cluster.x-k8s.io
  names: {kind: ExampleMachineTemplate, plural: examplemachinetemplates}
  scope: Namespaced
  versions:
    - name: v1beta1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                template:
                  type: object
                  properties:
                    spec:
                      type: object
                      properties:
                        cpus: {type: integer}
