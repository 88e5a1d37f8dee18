# A pod's volumes, and the sources that they share with PersistentVolumes.

volume:
  is: shared-sources
  required: [name]
  exactlyOne: [configMap, secret, emptyDir, persistentVolumeClaim, hostPath, projected, downwardAPI, csi, ephemeral,
    image, nfs, awsElasticBlockStore, azureDisk, azureFile, cephfs, cinder, fc, flexVolume, flocker, gcePersistentDisk,
    gitRepo, glusterfs, iscsi, photonPersistentDisk, portworxVolume, quobyte, rbd, scaleIO, storageos, vsphereVolume]
  fields:
    name: dns-label
    configMap: {is: keys-as-files, required: [name]}
    secret: {is: keys-as-files, required: [secretName]}
    emptyDir: {fields: {sizeLimit: count}}
    downwardAPI: fields-as-files
    gitRepo: {required: [repository], fields: {directory: relative-path}}
    csi:
      required: [driver]
      fields:
        driver: csi-driver-name
        nodePublishSecretRef: {required: [name], fields: {name: dns-subdomain}}
    ephemeral:
      required: [volumeClaimTemplate]
      fields:
        volumeClaimTemplate:
          fields:
            metadata: {is: template-metadata, forbidden: [name, generateName, namespace, finalizers, ownerReferences]}
            spec: claim-spec
    projected:
      fields:
        defaultMode: file-mode
        sources: {each: projection}
      rules:
        - rule: >-
            [self.?sources.orValue([]).map(source, [source.?secret, source.?configMap, source.?downwardAPI]
              .map(files, files.?items.orValue([]).map(item, item.path))).flatten(2)]
            .all(paths, size(paths.distinct()) == size(paths))
          message: may not put two files at one path
  cases:
    # A StatefulSet's claim template takes the place of a volume of its name.
    - where: {persistentVolumeClaim: set}
      if: object.?spec.?volumeClaimTemplates.orValue([]).all(claim, claim.?metadata.?name.orValue('') != self.name)
      fields: {persistentVolumeClaim: {required: [claimName]}}

file-mode: {minimum: 0, maximum: 511}

file-path:
  is: relative-path
  rules:
    - {rule: "!self.startsWith('..')", message: may not start with `..`}

keys-as-files:
  fields:
    defaultMode: file-mode
    items:
      each:
        required: [key, path]
        fields: {path: file-path, mode: file-mode}

fields-as-files:
  fields:
    defaultMode: file-mode
    items:
      each:
        required: [path]
        exactlyOne: [fieldRef, resourceFieldRef]
        fields:
          path: file-path
          mode: file-mode
          resourceFieldRef: {is: resource-reference, required: [containerName]}
          fieldRef:
            is: field-reference
            fields:
              fieldPath:
                cases:
                  - if: "!self.endsWith(']')"
                    enum: [metadata.name, metadata.namespace, metadata.uid, metadata.labels, metadata.annotations]

projection:
  atMostOne: [configMap, secret, downwardAPI, serviceAccountToken]
  fields:
    configMap: {is: keys-as-files, required: [name]}
    secret: {is: keys-as-files, required: [name]}
    downwardAPI: fields-as-files
    serviceAccountToken:
      required: [path]
      fields:
        path: file-path
        expirationSeconds: {minimum: 600, maximum: 4294967296}

csi-driver-name:
  maxLength: 63
  pattern: '^[A-Za-z0-9]([-A-Za-z0-9]*[A-Za-z0-9])?(\.[A-Za-z0-9]([-A-Za-z0-9]*[A-Za-z0-9])?)*$'
  means: a name such as `disk.csi.example.com`

byte: {minimum: 0, maximum: 255}

shared-sources:
  fields:
    hostPath:
      required: [path]
      fields: {path: path-without-backsteps, type: choice}
    nfs:
      required: [server, path]
      fields: {path: {pattern: '^/', means: an absolute path}}
    awsElasticBlockStore: {required: [volumeID], fields: {partition: byte}}
    azureDisk:
      required: [diskName, diskURI]
      fields: {cachingMode: choice, kind: choice}
      cases:
        - where: {kind: [Managed]}
          fields: {diskURI: {pattern: '^/subscriptions/', means: a path that starts with `/subscriptions/`}}
        - unless: {kind: [Managed]}
          fields: {diskURI: {pattern: '^https://', means: a URL that starts with `https://`}}
    azureFile: {required: [secretName, shareName]}
    cephfs: {required: [monitors]}
    cinder: {required: [volumeID], fields: {secretRef: {required: [name]}}}
    fc:
      exactlyOne: [targetWWNs, wwids]
      cases:
        - {where: {targetWWNs: set}, required: [lun], fields: {lun: byte}}
    flexVolume: {required: [driver]}
    flocker: {exactlyOne: [datasetName, datasetUUID]}
    gcePersistentDisk: {required: [pdName], fields: {partition: byte}}
    glusterfs: {required: [endpoints, path]}
    iscsi:
      required: [targetPortal, iqn]
      fields: {lun: byte, iqn: iscsi-name, initiatorName: iscsi-name}
      cases:
        - {where: {chapAuthDiscovery: [true]}, required: [secretRef]}
        - {where: {chapAuthSession: [true]}, required: [secretRef]}
    photonPersistentDisk: {required: [pdID]}
    portworxVolume: {required: [volumeID]}
    quobyte: {required: [registry, volume]}
    rbd: {required: [monitors, image]}
    scaleIO: {required: [gateway, system, volumeName]}
    storageos: {required: [volumeName], fields: {volumeName: dns-label, volumeNamespace: dns-label}}
    vsphereVolume: {required: [volumePath]}

iscsi-name:
  pattern: '^(iqn|eui|naa)'
  means: a name that starts with `iqn`, `eui` or `naa`
