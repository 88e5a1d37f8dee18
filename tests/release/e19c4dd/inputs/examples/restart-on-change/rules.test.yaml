rules: rules.molt
tests:
  - name: new content restarts the Deployment
    live: live.yaml
    desired: desired.yaml
    expect:
      steps:
        - {action: patch, object: ConfigMap/settings}
        - {action: restart, rule: restarts, object: Deployment/web}

  - name: adopting the rule restarts nothing
    live: live.yaml
    desired: live.yaml
    expect:
      steps: []

  - name: nor does a new label
    live: live.yaml
    desired: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, labels: {app: web, team: a}}, data: {mode: fast}}
    expect:
      steps:
        - {action: patch, object: ConfigMap/settings}
