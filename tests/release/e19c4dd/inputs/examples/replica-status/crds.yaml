# Minimal stand-ins for the real CRDs, with only the fields that this example uses.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: k0scontrolplanes.controlplane.cluster.x-k8s.io
spec:
  group: controlplane.cluster.x-k8s.io
  names: {kind: K0sControlPlane, plural: k0scontrolplanes}
  scope: Namespaced
  versions:
    - name: v1beta1
      served: true
      storage: true
      subresources:
        status: {}
        scale:
          specReplicasPath: .spec.replicas
          statusReplicasPath: .status.replicas
          labelSelectorPath: .status.selector
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                replicas: {type: integer}
                version: {type: string}
                k0sConfigSpec:
                  type: object
                  properties:
                    args:
                      type: array
                      items: {type: string}
                machineTemplate:
                  type: object
                  properties:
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
                selector: {type: string}
                replicas: {type: integer}
                readyReplicas: {type: integer}
                updatedReplicas: {type: integer}
                unavailableReplicas: {type: integer}
                version: {type: string}
                conditions:
                  type: array
                  items:
                    type: object
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer}
                      lastTransitionTime: {type: string, format: date-time}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: machines.cluster.x-k8s.io
spec:
  group: cluster.x-k8s.io
  names: {kind: Machine, plural: machines}
  scope: Namespaced
  versions:
    - name: v1beta1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                clusterName: {type: string}
                version: {type: string}
                bootstrap:
                  type: object
                  properties:
                    dataSecretName: {type: string}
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
                phase: {type: string}
