rules: rules.molt
tests:
  - name: the pod template gets the Secret's hash
    live: [secret.yaml, deployment.yaml]
    expect:
      findings: []
      steps:
        - {action: set, rule: reload, object: Deployment/web}
      fields:
        - {object: Deployment/web, path: 'spec.template.metadata.annotations["example.com/secret-hash"]', value: "29818eb8e6"}

  - name: a renewed Secret gives another
    live:
      - &renewed {apiVersion: v1, kind: Secret, metadata: {name: web-token}, stringData: {TOKEN: second}}
      - deployment.yaml
    expect:
      fields:
        - {object: Deployment/web, path: 'spec.template.metadata.annotations["example.com/secret-hash"]', value: "9ba88b438c"}

  - name: a label on the Secret does not
    live:
      - {<<: *renewed, metadata: {name: web-token, labels: {team: checkout}}}
      - deployment.yaml
    expect:
      fields:
        - {object: Deployment/web, path: 'spec.template.metadata.annotations["example.com/secret-hash"]', value: "9ba88b438c"}

  - name: a Secret of that name in another namespace is not read
    live:
      - {<<: *renewed, metadata: {name: web-token, namespace: other}}
      - deployment.yaml
    expect:
      findings: []
      steps: []

  - name: a Deployment without the label is left alone
    live:
      - secret.yaml
      - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, annotations: {example.com/secret: web-token}}}
    expect:
      steps: []
