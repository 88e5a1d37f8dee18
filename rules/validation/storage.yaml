# Claims, volumes and storage classes.

access-modes:
  each: {enum: [ReadWriteOnce, ReadOnlyMany, ReadWriteMany, ReadWriteOncePod]}
  rules:
    - rule: "!('ReadWriteOncePod' in self) || self.all(mode, mode == 'ReadWriteOncePod')"
      message: may not have another mode beside `ReadWriteOncePod`

size: {minimum: 0, exclusiveMinimum: true}

claim-spec:
  required: [accessModes, resources]
  fields:
    accessModes: access-modes
    resources:
      required: [requests]
      fields:
        requests: {required: [storage], fields: {storage: size}}
    selector: label-selector
    storageClassName: dns-subdomain-or-empty
    volumeMode: choice
  cases:
    - since: "1.34"
      fields: {volumeAttributesClassName: dns-subdomain-or-empty}
    # A `dataSource` of a kind that the server does not know is dropped, and not refused.
    - if: "!has(self.dataSource) || self.dataSource != self.?dataSourceRef.orValue(null)"
      fields:
        dataSourceRef:
          required: [kind, name]
          fields: {apiGroup: dns-subdomain-or-empty}
          cases:
            - {unless: {apiGroup: set}, fields: {kind: {enum: [PersistentVolumeClaim]}}}

PersistentVolumeClaim:
  is: core-object
  fields: {spec: claim-spec}

secret-reference:
  required: [name, namespace]
  fields: {name: dns-subdomain, namespace: dns-label}

PersistentVolume:
  is: core-object
  fields:
    spec:
      is: shared-sources
      required: [accessModes, capacity]
      exactlyOne: [csi, hostPath, local, nfs, awsElasticBlockStore, azureDisk, azureFile, cephfs, cinder, fc,
        flexVolume, flocker, gcePersistentDisk, glusterfs, iscsi, photonPersistentDisk, portworxVolume, quobyte, rbd,
        scaleIO, storageos, vsphereVolume]
      fields:
        accessModes: access-modes
        capacity: {keys: {enum: [storage]}, each: size}
        persistentVolumeReclaimPolicy: choice
        storageClassName: dns-subdomain
        volumeMode: choice
        nodeAffinity: {required: [required], fields: {required: node-selector}}
        local: {required: [path], fields: {path: path-without-backsteps}}
        csi:
          required: [driver, volumeHandle]
          fields:
            driver: csi-driver-name
            controllerExpandSecretRef: secret-reference
            controllerPublishSecretRef: secret-reference
            nodeExpandSecretRef: secret-reference
            nodePublishSecretRef: secret-reference
      cases:
        - {where: {local: set}, required: [nodeAffinity]}
        - {since: "1.34", fields: {volumeAttributesClassName: dns-subdomain}}

storage.k8s.io/StorageClass:
  is: object
  required: [provisioner]
  fields:
    provisioner:
      rules:
        - rule: "!format.qualifiedName().validate(self.lowerAscii()).hasValue()"
          message: must be a name such as `disk.csi.example.com` or `example.com/disk`
    parameters: {maxProperties: 512, keys: {minLength: 1}}
    reclaimPolicy: {enum: [Delete, Retain]}
    volumeBindingMode: choice
    allowedTopologies:
      unique: self
      each:
        required: [matchLabelExpressions]
        fields:
          matchLabelExpressions:
            unique: key
            each:
              required: [key, values]
              fields: {key: qualified-name, values: {unique: self}}

storage.k8s.io/CSIDriver:
  is: object
  fields:
    spec:
      fields:
        fsGroupPolicy: {enum: [ReadWriteOnceWithFSType, File, None]}
        volumeLifecycleModes: {each: {enum: [Persistent, Ephemeral]}}
        tokenRequests:
          unique: audience
          each: {fields: {expirationSeconds: {minimum: 600, maximum: 4294967296}}}

storage.k8s.io/VolumeAttributesClass:
  is: object
  required: [driverName, parameters]
