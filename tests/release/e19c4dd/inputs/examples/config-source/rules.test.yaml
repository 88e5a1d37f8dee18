rules: rules.molt
tests:
  - name: a source gets a revision, and its users move to it
    live: [source.yaml, deployment.yaml]
    expect:
      findings: []
      steps:
        - {action: create, object: ConfigMap/settings-1413a9a24b}
        - {action: repoint, object: Deployment/web}
      fields:
        - {object: Deployment/web, path: "spec.template.spec.containers[0].envFrom[0].configMapRef.name", value: settings-1413a9a24b}

  - name: an edit rotates it
    live:
      - &edited
        apiVersion: v1
        kind: ConfigMap
        metadata:
          name: settings
          labels: {kmolt.dev/source: "true"}
          annotations: {kmolt.dev/current: settings-1413a9a24b}
        data: {LOG_LEVEL: debug}
      - &first
        <<: *edited
        metadata:
          name: settings-1413a9a24b
          labels: {kmolt.dev/revision: "1413a9a24b"}
          annotations: {kmolt.dev/revision-of: settings}
        data: {LOG_LEVEL: info}
      - &web
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec: {template: {spec: {containers: [{name: web, envFrom: [{configMapRef: {name: settings-1413a9a24b}}]}]}}}
    expect:
      steps:
        - {action: rotate, object: ConfigMap/settings-f565d83d99, paths: [data.LOG_LEVEL]}
        - {action: repoint, object: Deployment/web}

  - name: a rollback sticks
    live:
      - <<: *edited
        metadata:
          name: settings
          labels: {kmolt.dev/source: "true"}
          annotations: {kmolt.dev/current: settings-f565d83d99}
      - <<: *edited
        metadata:
          name: settings-f565d83d99
          labels: {kmolt.dev/revision: "f565d83d99"}
          annotations: {kmolt.dev/revision-of: settings}
      - *first
      - *web
    expect:
      steps: []

  - name: without the label nothing live is rotated
    live:
      - {<<: *edited, metadata: {name: settings}}
      - deployment.yaml
    expect:
      steps: []
