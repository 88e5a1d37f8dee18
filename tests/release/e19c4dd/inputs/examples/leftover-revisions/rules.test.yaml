rules: rules.molt
schemas: crds.yaml
tests:
  - name: a revision of a release that is installed is left alone
    live:
      - &of-helm
        apiVersion: v1
        kind: ConfigMap
        metadata:
          name: settings-a1d08818f6
          labels: {kmolt.dev/revision: a1d08818f6}
          annotations: {kmolt.dev/revision-of: settings, meta.helm.sh/release-name: web}
      - {apiVersion: v1, kind: Secret, metadata: {name: web.v1, labels: {owner: helm, name: web, status: deployed}}}
    expect:
      steps: []
  - name: after an uninstall its ten minutes begin
    live: *of-helm
    expect:
      steps: [{action: mark, rule: helm-leftovers}]
  - name: an old revision is left to collection while Flux applies a newer one
    live:
      - &of-flux
        apiVersion: v1
        kind: ConfigMap
        metadata:
          name: settings-a1d08818f6
          labels:
            kmolt.dev/revision: a1d08818f6
            kustomize.toolkit.fluxcd.io/name: apps
            kustomize.toolkit.fluxcd.io/namespace: default
          annotations: {kmolt.dev/revision-of: settings}
      - apiVersion: kustomize.toolkit.fluxcd.io/v1
        kind: Kustomization
        metadata: {name: apps}
        status: {inventory: {entries: [{id: default_settings-0f177eff8c__ConfigMap}]}}
    expect:
      fields: [{object: ConfigMap/*, path: metadata.annotations, value: {kmolt.dev/revision-of: settings}}]
  - name: once its Kustomization has gone its ten minutes begin
    live: *of-flux
    expect:
      steps: [{action: mark, rule: flux-leftovers}]
  - name: when those are over, each is deleted
    live:
      - apiVersion: v1
        kind: ConfigMap
        metadata:
          name: of-helm-a1d08818f6
          labels: {kmolt.dev/revision: a1d08818f6}
          annotations:
            meta.helm.sh/release-name: web
            kmolt.dev/since.helm-leftovers.7ddf0ad11e: "2029-01-01T00:00:00Z"
      - apiVersion: v1
        kind: ConfigMap
        metadata:
          name: of-flux-a1d08818f6
          labels:
            kmolt.dev/revision: a1d08818f6
            kustomize.toolkit.fluxcd.io/name: apps
            kustomize.toolkit.fluxcd.io/namespace: default
          annotations:
            kmolt.dev/since.flux-leftovers.12b85701e9: "2029-01-01T00:00:00Z"
    expect:
      steps: [{action: delete, rule: helm-leftovers}, {action: delete, rule: flux-leftovers}]
