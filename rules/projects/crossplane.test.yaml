rules: "rule rotated for ConfigMap, Secret { rotate on data change }"
tests:
  - name: a package's pull secret is in Crossplane's namespace
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: crossplane-system}, data: {a: Yg==}}
      - {apiVersion: pkg.crossplane.io/v1, kind: Provider, metadata: {name: a}, spec: {package: 'r.example/p:v1',
            packagePullSecrets: [{name: s}]}}
      - {apiVersion: pkg.crossplane.io/v1beta1, kind: ImageConfig, metadata: {name: a}, spec: {registry: {
              authentication: {pullSecretRef: {name: s}}}}}
    expect:
      fields:
        - {object: Provider/a, path: 'spec.packagePullSecrets[0].name', value: s-33d8b43a0b}
        - {object: ImageConfig/a, path: spec.registry.authentication.pullSecretRef.name, value: s-33d8b43a0b}

  - name: it is kept in any other namespace
    rules: "kinds unused { Pod }"
    owner: me
    prune: true
    live:
      - {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: xp, labels: {kmolt.dev/owner: me}},
          data: {a: Yg==}}
      - {apiVersion: v1, kind: Secret, metadata: {name: idle, namespace: xp, labels: {kmolt.dev/owner: me}},
          data: {a: Yg==}}
      - {apiVersion: pkg.crossplane.io/v1, kind: Function, metadata: {name: a}, spec: {packagePullSecrets: [
              {name: s}]}}
    expect:
      findings:
        - {rule: kmolt, object: Secret/xp/s, message: refers to it}
      steps:
        - {action: prune, object: Secret/xp/idle}

  - name: a runtime's pod template
    desired:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: s, namespace: crossplane-system}, data: {a: Yg==}}
      - {apiVersion: pkg.crossplane.io/v1beta1, kind: DeploymentRuntimeConfig, metadata: {name: a}, spec: {
            deploymentTemplate: {spec: {template: {spec: {volumes: [{name: v, configMap: {name: s}}]}}}}}}
    expect:
      fields:
        - {object: DeploymentRuntimeConfig/a, path: 'spec.deploymentTemplate.spec.template.spec.volumes[0].configMap.name',
            value: s-33d8b43a0b}

  - name: a pipeline's credentials have a namespace
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: ops}, data: {a: Yg==}}
      - {apiVersion: apiextensions.crossplane.io/v1, kind: Composition, metadata: {name: a}, spec: {pipeline: [
              {step: a, credentials: [{name: s, secretRef: {name: s, namespace: ops}}, {name: t, secretRef: {
                      name: s, namespace: other}}]}]}}
    expect:
      fields:
        - {object: Composition/a, path: 'spec.pipeline[0].credentials[0].secretRef.name', value: s-33d8b43a0b}
        - {object: Composition/a, path: 'spec.pipeline[0].credentials[0].name', value: s}
        - {object: Composition/a, path: 'spec.pipeline[0].credentials[1].secretRef.name', value: s}

  - name: a required resource is of the kind that it says
    desired:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: s, namespace: default}, data: {a: Yg==}}
      - {apiVersion: apiextensions.crossplane.io/v1, kind: Composition, metadata: {name: a}, spec: {pipeline: [
              {step: a, requirements: {requiredResources: [{apiVersion: v1, kind: ConfigMap, name: s,
                      namespace: default}, {apiVersion: v1, kind: Service, name: s, namespace: default}]}}]}}
    expect:
      fields:
        - {object: Composition/a, path: 'spec.pipeline[0].requirements.requiredResources[0].name', value: s-33d8b43a0b}
        - {object: Composition/a, path: 'spec.pipeline[0].requirements.requiredResources[1].name', value: s}

  - name: a cluster-wide config reads where it says
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: ops}, data: {a: Yg==}}
      - {apiVersion: aws.upbound.io/v1beta1, kind: ProviderConfig, metadata: {name: a}, spec: {credentials: {
              source: Secret, secretRef: {name: s, namespace: ops, key: a}}}}
      - {apiVersion: gcp.m.upbound.io/v1beta1, kind: ClusterProviderConfig, metadata: {name: a}, spec: {
            credentials: {source: Secret, secretRef: {name: s, namespace: other, key: a}}}}
    expect:
      fields:
        - {object: ProviderConfig/a, path: spec.credentials.secretRef.name, value: s-33d8b43a0b}
        - {object: ClusterProviderConfig/a, path: spec.credentials.secretRef.name, value: s}

  - name: a namespaced config reads its own namespace
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: ops}, data: {a: Yg==}}
      - {apiVersion: azure.m.upbound.io/v1beta1, kind: ProviderConfig, metadata: {name: a, namespace: ops},
          spec: {credentials: {source: Secret, secretRef: {name: s, namespace: other, key: a}}}}
      - {apiVersion: azure.m.upbound.io/v1beta1, kind: ProviderConfig, metadata: {name: a, namespace: other},
          spec: {credentials: {source: Secret, secretRef: {name: s, namespace: ops, key: a}}}}
    expect:
      fields:
        - {object: ProviderConfig/ops/a, path: spec.credentials.secretRef.name, value: s-33d8b43a0b}
        - {object: ProviderConfig/other/a, path: spec.credentials.secretRef.name, value: s}

  - name: provider-kubernetes's does not
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: ops}, data: {a: Yg==}}
      - {apiVersion: kubernetes.m.crossplane.io/v1alpha1, kind: ProviderConfig, metadata: {name: a, namespace: other},
          spec: {credentials: {source: Secret, secretRef: {name: s, namespace: ops, key: a}}}}
    expect:
      fields:
        - {object: ProviderConfig/other/a, path: spec.credentials.secretRef.name, value: s-33d8b43a0b}

  - name: a release's values move and its connection secret does not
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: ops}, data: {a: Yg==}}
      - {apiVersion: helm.crossplane.io/v1beta1, kind: Release, metadata: {name: a}, spec: {forProvider: {
              valuesFrom: [{secretKeyRef: {name: s, namespace: ops}}]}, writeConnectionSecretToRef: {
              name: out, namespace: ops}}}
    expect:
      fields:
        - {object: Release/a, path: 'spec.forProvider.valuesFrom[0].secretKeyRef.name', value: s-33d8b43a0b}
        - {object: Release/a, path: spec.writeConnectionSecretToRef.name, value: out}

  - name: an Object patches from a Secret
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: default}, data: {a: Yg==}}
      - {apiVersion: kubernetes.crossplane.io/v1alpha2, kind: Object, metadata: {name: a}, spec: {references: [
              {patchesFrom: {apiVersion: v1, kind: Secret, name: s, namespace: default}}, {dependsOn: {
                  name: s}}]}}
    expect:
      fields:
        - {object: Object/a, path: 'spec.references[0].patchesFrom.name', value: s-33d8b43a0b}
        - {object: Object/a, path: 'spec.references[1].dependsOn.name', value: s}

  - name: a package with no runtime config uses the default one
    rules: "kinds unused { Pod }"
    owner: me
    prune: true
    live:
      - {apiVersion: pkg.crossplane.io/v1beta1, kind: DeploymentRuntimeConfig, metadata: {name: default,
            labels: {kmolt.dev/owner: me}}, spec: {}}
      - {apiVersion: pkg.crossplane.io/v1beta1, kind: DeploymentRuntimeConfig, metadata: {name: idle,
            labels: {kmolt.dev/owner: me}}, spec: {}}
      - {apiVersion: pkg.crossplane.io/v1, kind: Provider, metadata: {name: p}, spec: {package: 'r.example/p:v1'}}
    expect:
      findings:
        - {rule: kmolt, object: DeploymentRuntimeConfig/default, message: refers to it}
      steps:
        - {action: prune, object: DeploymentRuntimeConfig/idle}

  - name: what takes other objects along is not pruned
    rules: "kinds unused { Pod }"
    owner: me
    prune: true
    live:
      - {apiVersion: apiextensions.crossplane.io/v1, kind: CompositeResourceDefinition, metadata: {name: xrd,
            labels: {kmolt.dev/owner: me}}, spec: {group: example.com}}
      - {apiVersion: helm.crossplane.io/v1beta1, kind: Release, metadata: {name: deleting, labels: {kmolt.dev/owner: me}},
          spec: {forProvider: {}}}
      - {apiVersion: helm.crossplane.io/v1beta1, kind: Release, metadata: {name: orphaning, labels: {
              kmolt.dev/owner: me}}, spec: {deletionPolicy: Orphan}}
      - {apiVersion: helm.crossplane.io/v1beta1, kind: Release, metadata: {name: observing, labels: {
              kmolt.dev/owner: me}}, spec: {managementPolicies: [Observe]}}
    expect:
      findings:
        - {rule: kmolt, object: CompositeResourceDefinition/xrd, message: data}
        - {rule: kmolt, object: Release/deleting, message: data}
      steps:
        - {action: prune, object: Release/orphaning}
        - {action: prune, object: Release/observing}
