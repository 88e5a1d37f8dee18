rules: "rule rotated for ConfigMap, Secret { rotate on data change }"
tests:
  - name: a machine's volumes, keys and imports
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: default}, data: {a: Yg==}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: s, namespace: default}, data: {a: Yg==}}
      - {apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {name: a}, spec: {template: {spec: {
                volumes: [{name: s, cloudInitNoCloud: {secretRef: {name: s}}}, {name: b, configMap: {
                      name: s}}], accessCredentials: [{sshPublicKey: {source: {secret: {secretName: s}}}}]}},
            dataVolumeTemplates: [{metadata: {name: d}, spec: {source: {http: {secretRef: s, certConfigMap: s}}}}]}}
    expect:
      fields:
        - {object: VirtualMachine/a, path: 'spec.template.spec.volumes[0].cloudInitNoCloud.secretRef.name',
            value: s-33d8b43a0b}
        - {object: VirtualMachine/a, path: 'spec.template.spec.volumes[0].name', value: s}
        - {object: VirtualMachine/a, path: 'spec.template.spec.volumes[1].configMap.name', value: s-33d8b43a0b}
        - {object: VirtualMachine/a, path: 'spec.template.spec.accessCredentials[0].sshPublicKey.source.secret.secretName',
            value: s-33d8b43a0b}
        - {object: VirtualMachine/a, path: 'spec.dataVolumeTemplates[0].spec.source.http.certConfigMap',
            value: s-33d8b43a0b}

  - name: a pool's live machine is not patched
    live:
      - {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: default}, data: {a: Yg==}}
      - {apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {name: own}, spec: {template: {spec: {
                volumes: [{name: s, cloudInitNoCloud: {secretRef: {name: s}}}, {name: b, configMap: {
                      name: s}}]}}}}
      - {apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {name: p-0, ownerReferences: [{apiVersion: pool.kubevirt.io/v1beta1,
                kind: VirtualMachinePool, name: p, uid: u, controller: true}]}, spec: {template: {spec: {
                volumes: [{name: s, cloudInitNoCloud: {secretRef: {name: s}}}, {name: b, configMap: {
                      name: s}}]}}}}
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: default}, data: {a: Yw==}}
    expect:
      steps:
        - {action: rotate, object: Secret/s-*}
        - {action: repoint, object: VirtualMachine/own}

  - name: a pool's names move unless it numbers them
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: default}, data: {a: Yg==}}
      - {apiVersion: pool.kubevirt.io/v1beta1, kind: VirtualMachinePool, metadata: {name: a}, spec: {
            virtualMachineTemplate: {spec: {template: {spec: {volumes: [{name: s, cloudInitNoCloud: {
                          secretRef: {name: s}}}, {name: b, configMap: {name: s}}]}}}}}}
      - {apiVersion: pool.kubevirt.io/v1beta1, kind: VirtualMachinePool, metadata: {name: b}, spec: {
            virtualMachineTemplate: {spec: {template: {spec: {volumes: [{name: s, cloudInitNoCloud: {
                          secretRef: {name: s}}}, {name: b, configMap: {name: s}}]}}}}, nameGeneration: {
              appendIndexToSecretRefs: true}}}
    expect:
      fields:
        - {object: VirtualMachinePool/a, path: 'spec.virtualMachineTemplate.spec.template.spec.volumes[0].cloudInitNoCloud.secretRef.name',
            value: s-33d8b43a0b}
        - {object: VirtualMachinePool/b, path: 'spec.virtualMachineTemplate.spec.template.spec.volumes[0].cloudInitNoCloud.secretRef.name',
            value: s}

  - name: a pool keeps the numbered objects of its replicas
    rules: "kinds unused { Pod }"
    owner: me
    prune: true
    live:
      - {apiVersion: v1, kind: Secret, metadata: {name: s-1, namespace: default, labels: {kmolt.dev/owner: me}},
          data: {a: Yg==}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: s-0, namespace: default, labels: {kmolt.dev/owner: me}},
          data: {a: Yg==}}
      - {apiVersion: v1, kind: Secret, metadata: {name: s-2, namespace: default, labels: {kmolt.dev/owner: me}},
          data: {a: Yg==}}
      - {apiVersion: pool.kubevirt.io/v1beta1, kind: VirtualMachinePool, metadata: {name: a}, spec: {
            virtualMachineTemplate: {spec: {template: {spec: {volumes: [{name: s, cloudInitNoCloud: {
                          secretRef: {name: s}}}, {name: b, configMap: {name: s}}]}}}}, replicas: 2, nameGeneration: {
              appendIndexToSecretRefs: true, appendIndexToConfigMapRefs: true}}}
    expect:
      findings:
        - {rule: kmolt, object: Secret/default/s-1, message: refers to it}
        - {rule: kmolt, object: ConfigMap/default/s-0, message: refers to it}
      steps:
        - {action: prune, object: Secret/default/s-2}

  - name: an instance, an import and CDI keep their Secrets
    rules: "kinds unused { Pod }"
    owner: me
    prune: true
    live:
      - {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: default, labels: {kmolt.dev/owner: me}},
          data: {a: Yg==}}
      - {apiVersion: v1, kind: Secret, metadata: {name: login, namespace: default, labels: {kmolt.dev/owner: me}},
          data: {a: Yg==}}
      - {apiVersion: v1, kind: Secret, metadata: {name: pull, namespace: shop, labels: {kmolt.dev/owner: me}},
          data: {a: Yg==}}
      - {apiVersion: v1, kind: Secret, metadata: {name: idle, namespace: default, labels: {kmolt.dev/owner: me}},
          data: {a: Yg==}}
      - {apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance, metadata: {name: a}, spec: {volumes: [
              {name: s, cloudInitNoCloud: {secretRef: {name: s}}}, {name: b, configMap: {name: s}}]}}
      - {apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume, metadata: {name: a}, spec: {source: {
              s3: {secretRef: login}}}}
      - {apiVersion: cdi.kubevirt.io/v1beta1, kind: CDI, metadata: {name: a}, spec: {config: {imagePullSecrets: [
                {name: pull}]}}}
    expect:
      findings:
        - {rule: kmolt, object: Secret/default/s, message: refers to it}
        - {rule: kmolt, object: Secret/default/login, message: refers to it}
        - {rule: kmolt, object: Secret/shop/pull, message: refers to it}
      steps:
        - {action: prune, object: Secret/default/idle}

  - name: the proxy's authority is in CDI's namespace
    desired:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: s, namespace: cdi}, data: {a: Yg==}}
      - {apiVersion: cdi.kubevirt.io/v1beta1, kind: CDI, metadata: {name: a}, spec: {config: {importProxy: {
                trustedCAProxy: s}}}}
    expect:
      fields:
        - {object: CDI/a, path: spec.config.importProxy.trustedCAProxy, value: s-33d8b43a0b}

  - name: a data source is in the namespace that the reference gives
    rules: "kinds unused { Pod }"
    owner: me
    prune: true
    live:
      - {apiVersion: cdi.kubevirt.io/v1beta1, kind: DataSource, metadata: {name: fedora, namespace: images,
            labels: {kmolt.dev/owner: me}}, spec: {source: {}}}
      - {apiVersion: cdi.kubevirt.io/v1beta1, kind: DataSource, metadata: {name: fedora, namespace: default,
            labels: {kmolt.dev/owner: me}}, spec: {source: {}}}
      - {apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume, metadata: {name: a}, spec: {sourceRef: {
              kind: DataSource, name: fedora, namespace: images}}}
    expect:
      findings:
        - {rule: kmolt, object: DataSource/images/fedora, message: refers to it}
      steps:
        - {action: prune, object: DataSource/default/fedora}

  - name: an instance type is cluster-wide unless the kind says otherwise
    rules: "rule rotated for instancetype.kubevirt.io/VirtualMachineInstancetype { rotate on spec change }"
    desired:
      - {apiVersion: instancetype.kubevirt.io/v1beta1, kind: VirtualMachineInstancetype, metadata: {name: t},
          spec: {cpu: {guest: 1}, memory: {guest: 1Gi}}}
      - {apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {name: a}, spec: {instancetype: {
              name: t, kind: virtualmachineinstancetype}}}
      - {apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {name: b}, spec: {instancetype: {
              name: t}}}
    expect:
      fields:
        - {object: VirtualMachine/a, path: spec.instancetype.name, value: t-d9e054d8ac}
        - {object: VirtualMachine/b, path: spec.instancetype.name, value: t}

  - name: a new instance type or preference needs another revision
    live:
      - {apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {name: refused-1}, spec: {instancetype: {
              name: a, revisionName: r}}}
      - {apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {name: allowed-1}, spec: {instancetype: {
              name: a, revisionName: r}}}
      - {apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {name: refused-2}, spec: {preference: {
              name: a, revisionName: r}}}
      - {apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {name: allowed-2}, spec: {preference: {
              name: a, revisionName: r}}}
    desired:
      - {apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {name: refused-1}, spec: {instancetype: {
              name: b, revisionName: r}}}
      - {apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {name: allowed-1}, spec: {instancetype: {
              name: b}}}
      - {apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {name: refused-2}, spec: {preference: {
              name: b, revisionName: r}}}
      - {apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {name: allowed-2}, spec: {preference: {
              name: b}}}
    expect:
      findings:
        - {rule: server, object: VirtualMachine/refused-1}
        - {rule: server, object: VirtualMachine/refused-2}

  - name: an instance's volumes are fixed
    live:
      - {apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance, metadata: {name: refused}, spec: {
            volumes: [{name: v, containerDisk: {image: a}}]}}
      - {apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance, metadata: {name: allowed}, spec: {
            volumes: [{name: v, containerDisk: {image: a}}]}}
    desired:
      - {apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance, metadata: {name: refused}, spec: {
            volumes: [{name: v, containerDisk: {image: b}}]}}
      - {apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance, metadata: {name: allowed}, spec: {
            volumes: [{name: v, containerDisk: {image: a, imagePullPolicy: Always}}]}}
    expect:
      findings:
        - {rule: server, object: VirtualMachineInstance/refused}

  - name: an import is fixed but for checkpoints and empty values
    live:
      - {apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume, metadata: {name: refused-1}, spec: {source: {
              http: {url: a, secretRef: ''}}}}
      - {apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume, metadata: {name: allowed-1}, spec: {source: {
              http: {url: a, secretRef: ''}}}}
      - {apiVersion: cdi.kubevirt.io/v1beta1, kind: VolumeImportSource, metadata: {name: refused-2}, spec: {
            source: {vddk: {url: a}}}}
      - {apiVersion: cdi.kubevirt.io/v1beta1, kind: VolumeImportSource, metadata: {name: allowed-2}, spec: {
            source: {vddk: {url: a}}}}
      - {apiVersion: cdi.kubevirt.io/v1beta1, kind: DataImportCron, metadata: {name: refused-3}, spec: {
            schedule: a, template: {spec: {source: {registry: {url: a, secretRef: ''}}}}}}
      - {apiVersion: cdi.kubevirt.io/v1beta1, kind: DataImportCron, metadata: {name: allowed-3}, spec: {
            schedule: a, template: {spec: {source: {registry: {url: a, secretRef: ''}}}}}}
      - {apiVersion: cdi.kubevirt.io/v1beta1, kind: DataImportCron, metadata: {name: refused-4}, spec: {
            template: {spec: {source: {registry: {url: a}}}}}}
    desired:
      - {apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume, metadata: {name: refused-1}, spec: {source: {
              http: {url: b}}}}
      - {apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume, metadata: {name: allowed-1}, spec: {source: {
              http: {url: a}}}}
      - {apiVersion: cdi.kubevirt.io/v1beta1, kind: VolumeImportSource, metadata: {name: refused-2}, spec: {
            source: {vddk: {url: b}}}}
      - {apiVersion: cdi.kubevirt.io/v1beta1, kind: VolumeImportSource, metadata: {name: allowed-2}, spec: {
            source: {vddk: {url: a}}, checkpoints: [{previous: '', current: a}]}}
      - {apiVersion: cdi.kubevirt.io/v1beta1, kind: DataImportCron, metadata: {name: refused-3}, spec: {
            schedule: b, template: {spec: {source: {registry: {url: a}}}}}}
      - {apiVersion: cdi.kubevirt.io/v1beta1, kind: DataImportCron, metadata: {name: allowed-3}, spec: {
            schedule: a, template: {spec: {source: {registry: {url: a}}}}}}
      - {apiVersion: cdi.kubevirt.io/v1beta1, kind: DataImportCron, metadata: {name: refused-4}, spec: {
            template: {spec: {source: {registry: {url: b}}}}}}
    expect:
      findings:
        - {rule: server, object: DataVolume/refused-1}
        - {rule: server, object: VolumeImportSource/refused-2}
        - {rule: server, object: DataImportCron/refused-3}
        - {rule: server, object: DataImportCron/refused-4}

  - name: one-off requests are fixed
    live:
      - {apiVersion: snapshot.kubevirt.io/v1beta1, kind: VirtualMachineSnapshot, metadata: {name: refused-1},
          spec: {source: {name: a}}}
      - {apiVersion: snapshot.kubevirt.io/v1beta1, kind: VirtualMachineRestore, metadata: {name: refused-2},
          spec: {target: {name: a}}}
      - {apiVersion: snapshot.kubevirt.io/v1beta1, kind: VirtualMachineRestore, metadata: {name: allowed-2},
          spec: {target: {name: a}}}
      - {apiVersion: snapshot.kubevirt.io/v1beta1, kind: VirtualMachineRestore, metadata: {name: refused-3},
          spec: {target: {name: a}}}
      - {apiVersion: export.kubevirt.io/v1, kind: VirtualMachineExport, metadata: {name: refused-4}, spec: {
            source: {name: a}, ttlDuration: 1h}}
      - {apiVersion: export.kubevirt.io/v1, kind: VirtualMachineExport, metadata: {name: allowed-4}, spec: {
            source: {name: a}, ttlDuration: 1h}}
      - {apiVersion: kubevirt.io/v1, kind: VirtualMachineInstanceMigration, metadata: {name: refused-5},
          spec: {vmiName: a}}
      - {apiVersion: cdi.kubevirt.io/v1beta1, kind: ObjectTransfer, metadata: {name: refused-6}, spec: {
            target: {name: a}}}
    desired:
      - {apiVersion: snapshot.kubevirt.io/v1beta1, kind: VirtualMachineSnapshot, metadata: {name: refused-1},
          spec: {source: {name: b}}}
      - {apiVersion: snapshot.kubevirt.io/v1beta1, kind: VirtualMachineRestore, metadata: {name: refused-2},
          spec: {target: {name: b}}}
      - {apiVersion: snapshot.kubevirt.io/v1beta1, kind: VirtualMachineRestore, metadata: {name: allowed-2},
          spec: {target: {name: a}, targetReadinessPolicy: WaitGracePeriod}}
      - {apiVersion: snapshot.kubevirt.io/v1beta1, kind: VirtualMachineRestore, metadata: {name: refused-3},
          spec: {target: {name: a}, targetReadinessPolicy: FailImmediate}}
      - {apiVersion: export.kubevirt.io/v1, kind: VirtualMachineExport, metadata: {name: refused-4}, spec: {
            source: {name: b}, ttlDuration: 1h}}
      - {apiVersion: export.kubevirt.io/v1, kind: VirtualMachineExport, metadata: {name: allowed-4}, spec: {
            source: {name: a}, ttlDuration: 60m}}
      - {apiVersion: kubevirt.io/v1, kind: VirtualMachineInstanceMigration, metadata: {name: refused-5},
          spec: {vmiName: b}}
      - {apiVersion: cdi.kubevirt.io/v1beta1, kind: ObjectTransfer, metadata: {name: refused-6}, spec: {
            target: {name: b}}}
    expect:
      findings:
        - {rule: server, object: VirtualMachineSnapshot/refused-1}
        - {rule: server, object: VirtualMachineRestore/refused-2}
        - {rule: server, object: VirtualMachineRestore/refused-3}
        - {rule: server, object: VirtualMachineExport/refused-4}
        - {rule: server, object: VirtualMachineInstanceMigration/refused-5}
        - {rule: server, object: ObjectTransfer/refused-6}

  - name: what has disks is not pruned
    rules: "kinds unused { Pod }"
    owner: me
    prune: true
    live:
      - {apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {name: with-disk, labels: {kmolt.dev/owner: me}},
          spec: {dataVolumeTemplates: [{metadata: {name: root}}]}}
      - {apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {name: with-tpm, labels: {kmolt.dev/owner: me}},
          spec: {template: {spec: {domain: {devices: {tpm: {persistent: true}}}}}}}
      - {apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume, metadata: {name: disk, labels: {kmolt.dev/owner: me}},
          spec: {source: {blank: {}}}}
      - {apiVersion: snapshot.kubevirt.io/v1beta1, kind: VirtualMachineSnapshot, metadata: {name: snapshot,
            labels: {kmolt.dev/owner: me}}, spec: {source: {name: x}}}
      - {apiVersion: kubevirt.io/v1, kind: KubeVirt, metadata: {name: kubevirt, labels: {kmolt.dev/owner: me}},
          spec: {}}
      - {apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {name: stateless, labels: {kmolt.dev/owner: me}},
          spec: {template: {spec: {domain: {}}}}}
      - {apiVersion: snapshot.kubevirt.io/v1beta1, kind: VirtualMachineSnapshot, metadata: {name: retained,
            labels: {kmolt.dev/owner: me}}, spec: {deletionPolicy: Retain}}
      - {apiVersion: cdi.kubevirt.io/v1beta1, kind: CDI, metadata: {name: cdi, labels: {kmolt.dev/owner: me}},
          spec: {uninstallStrategy: BlockUninstallIfWorkloadsExist}}
    expect:
      findings:
        - {rule: kmolt, object: VirtualMachine/with-disk, message: data}
        - {rule: kmolt, object: VirtualMachine/with-tpm, message: data}
        - {rule: kmolt, object: DataVolume/disk, message: data}
        - {rule: kmolt, object: VirtualMachineSnapshot/snapshot, message: data}
        - {rule: kmolt, object: KubeVirt/kubevirt, message: data}
      steps:
        - {action: prune, object: VirtualMachine/stateless}
        - {action: prune, object: VirtualMachineSnapshot/retained}
        - {action: prune, object: CDI/cdi}
