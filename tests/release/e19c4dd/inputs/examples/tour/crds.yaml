# Minimal stand-ins for the real CRDs, with only the fields that this example uses.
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: machinedeployments.cluster.x-k8s.io
spec:
  group: cluster.x-k8s.io
  names: {kind: MachineDeployment, plural: machinedeployments}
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
                clusterName: {type: string}
                replicas: {type: integer}
                template:
                  type: object
                  properties:
                    spec:
                      type: object
                      properties:
                        clusterName: {type: string}
                        infrastructureRef:
                          type: object
                          properties:
                            apiVersion: {type: string}
                            kind: {type: string}
                            name: {type: string}
                            namespace: {type: string}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: machinesets.cluster.x-k8s.io
spec:
  group: cluster.x-k8s.io
  names: {kind: MachineSet, plural: machinesets}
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
                clusterName: {type: string}
                replicas: {type: integer}
                template:
                  type: object
                  properties:
                    spec:
                      type: object
                      properties:
                        clusterName: {type: string}
                        infrastructureRef:
                          type: object
                          properties:
                            apiVersion: {type: string}
                            kind: {type: string}
                            name: {type: string}
                            namespace: {type: string}
