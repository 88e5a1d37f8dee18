rules: |
  rule rotated for ConfigMap, Secret { rotate on data change }
tests:
  - name: an unsealed Secret is not pruned
    rules: |
      rule named for ConfigMap { require metadata.name }
    owner: me
    prune: true
    live:
      - {apiVersion: v1, kind: Secret, metadata: {name: s, labels: {kmolt.dev/owner: me}}, data: {k: dg==}}
    desired:
      - {apiVersion: bitnami.com/v1alpha1, kind: SealedSecret, metadata: {name: s}, spec: {encryptedData: {k: AgBy}}}
    expect:
      steps: [{action: create, object: SealedSecret/s}]

  - name: a Secret of that name in another namespace is pruned
    rules: |
      rule named for ConfigMap { require metadata.name }
    owner: me
    prune: true
    live:
      - apiVersion: v1
        kind: Secret
        metadata: {name: s, namespace: shop, labels: {kmolt.dev/owner: me}}
        data: {k: dg==}
    desired:
      - {apiVersion: bitnami.com/v1alpha1, kind: SealedSecret, metadata: {name: s}, spec: {encryptedData: {k: AgBy}}}
    expect:
      steps: [{action: create, object: SealedSecret/s}, {action: prune, object: Secret/shop/s}]

  - name: so is one of another name
    rules: |
      rule named for ConfigMap { require metadata.name }
    owner: me
    prune: true
    live:
      - {apiVersion: v1, kind: Secret, metadata: {name: t, labels: {kmolt.dev/owner: me}}, data: {k: dg==}}
    desired:
      - {apiVersion: bitnami.com/v1alpha1, kind: SealedSecret, metadata: {name: s}, spec: {encryptedData: {k: AgBy}}}
    expect:
      steps: [{action: create, object: SealedSecret/s}, {action: prune, object: Secret/t}]

  - name: a Secret that would outlive its SealedSecret is not pruned
    rules: |
      rule named for ConfigMap { require metadata.name }
    owner: me
    prune: true
    live:
      - {apiVersion: v1, kind: Secret, metadata: {name: s, labels: {kmolt.dev/owner: me}}, data: {k: dg==}}
    desired:
      - apiVersion: bitnami.com/v1alpha1
        kind: SealedSecret
        metadata: {name: s}
        spec: {encryptedData: {k: AgBy}, template: {metadata: {annotations:
          {sealedsecrets.bitnami.com/skip-set-owner-references: "true"}}}}
    expect:
      steps: [{action: create, object: SealedSecret/s}]

  - name: the template's name is no reference
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s}, data: {k: dg==}}
      - apiVersion: bitnami.com/v1alpha1
        kind: SealedSecret
        metadata: {name: other}
        spec: {encryptedData: {k: AgBy}, template: {metadata: {name: s}}}
    expect:
      fields:
        - {object: SealedSecret/other, path: spec.template.metadata.name, value: s}

  - name: a SealedSecret keeps the name that it was sealed for
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s}, data: {k: dg==}}
      - {apiVersion: bitnami.com/v1alpha1, kind: SealedSecret, metadata: {name: s}, spec: {encryptedData: {k: AgBy}}}
    expect:
      fields:
        - {object: SealedSecret/s, path: metadata.name, value: s}
