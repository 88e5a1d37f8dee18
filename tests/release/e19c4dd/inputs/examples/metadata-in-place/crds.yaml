# Minimal stand-ins for the real CRDs, with only the fields that this example uses.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kubevirtmachinetemplates.infrastructure.cluster.x-k8s.io
spec:
  group: infrastructure.cluster.x-k8s.io
  names: {kind: KubevirtMachineTemplate, plural: kubevirtmachinetemplates}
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
                    metadata:
                      type: object
                      properties:
                        labels: {type: object, additionalProperties: {type: string}}
                        annotations: {type: object, additionalProperties: {type: string}}
                    spec:
                      type: object
                      properties:
                        virtualMachineTemplate:
                          type: object
                          properties:
                            spec:
                              type: object
                              properties:
                                runStrategy: {type: string}
                                template:
                                  type: object
                                  properties:
                                    spec:
                                      type: object
                                      properties:
                                        domain:
                                          type: object
                                          properties:
                                            cpu:
                                              type: object
                                              properties:
                                                cores: {type: integer}
                                                sockets: {type: integer, default: 1}
                                            devices: {type: object}
                                            memory:
                                              type: object
                                              properties:
                                                guest: {type: string}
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
      subresources:
        status: {}
        scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                clusterName: {type: string}
                replicas: {type: integer}
                selector:
                  type: object
                  properties:
                    matchLabels: {type: object, additionalProperties: {type: string}}
                template:
                  type: object
                  properties:
                    metadata:
                      type: object
                      properties:
                        labels: {type: object, additionalProperties: {type: string}}
                        annotations: {type: object, additionalProperties: {type: string}}
                    spec:
                      type: object
                      properties:
                        clusterName: {type: string}
                        version: {type: string}
                        bootstrap:
                          type: object
                          properties:
                            dataSecretName: {type: string}
                            configRef:
                              type: object
                              properties:
                                apiVersion: {type: string}
                                kind: {type: string}
                                name: {type: string}
                                namespace: {type: string}
                        infrastructureRef:
                          type: object
                          properties:
                            apiVersion: {type: string}
                            kind: {type: string}
                            name: {type: string}
                            namespace: {type: string}
            status:
              type: object
              properties:
                replicas: {type: integer}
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
      subresources:
        status: {}
        scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                clusterName: {type: string}
                replicas: {type: integer}
                selector:
                  type: object
                  properties:
                    matchLabels: {type: object, additionalProperties: {type: string}}
                template:
                  type: object
                  properties:
                    metadata:
                      type: object
                      properties:
                        labels: {type: object, additionalProperties: {type: string}}
                        annotations: {type: object, additionalProperties: {type: string}}
                    spec:
                      type: object
                      properties:
                        clusterName: {type: string}
                        version: {type: string}
                        bootstrap:
                          type: object
                          properties:
                            dataSecretName: {type: string}
                            configRef:
                              type: object
                              properties:
                                apiVersion: {type: string}
                                kind: {type: string}
                                name: {type: string}
                                namespace: {type: string}
                        infrastructureRef:
                          type: object
                          properties:
                            apiVersion: {type: string}
                            kind: {type: string}
                            name: {type: string}
                            namespace: {type: string}
            status:
              type: object
              properties:
                replicas: {type: integer}
