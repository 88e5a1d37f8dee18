# Minimal stand-ins for the real CRDs, with only the fields that this example uses.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: dataimportcrons.cdi.kubevirt.io
spec:
  group: cdi.kubevirt.io
  names: {kind: DataImportCron, plural: dataimportcrons}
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
                schedule: {type: string}
                managedDataSource: {type: string}
                garbageCollect: {type: string}
                importsToKeep: {type: integer}
                template:
                  type: object
                  properties:
                    spec:
                      type: object
                      properties:
                        source:
                          type: object
                          properties:
                            registry:
                              type: object
                              properties:
                                url: {type: string}
