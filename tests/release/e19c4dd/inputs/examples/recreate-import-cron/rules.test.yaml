rules: rules.molt
schemas: crds.yaml
tests:
  - name: a label is patched in place
    live: live.yaml
    desired: relabelled.yaml
    expect:
      findings: []
      steps:
        - {action: patch, object: DataImportCron/fedora, paths: [metadata.labels.tier]}

  - name: a new spec recreates it
    live: live.yaml
    desired: desired.yaml
    expect:
      findings: []
      steps:
        - {action: recreate, rule: import-crons, object: DataImportCron/fedora, paths: [spec.schedule]}

  - name: no change gives no step, so there is no loop
    live: desired.yaml
    desired: desired.yaml
    expect:
      steps: []

  - name: another controller's label stays
    live: &cron
      apiVersion: cdi.kubevirt.io/v1beta1
      kind: DataImportCron
      metadata:
        name: fedora
        uid: "1"
        labels: {tier: silver, example.com/audited: "true"}
        managedFields:
          - {manager: kmolt, operation: Apply, fieldsV1: {"f:metadata": {"f:labels": {"f:tier": {}}}, "f:spec": {"f:schedule": {}}}}
          - {manager: auditor, operation: Update, fieldsV1: {"f:metadata": {"f:labels": {"f:example.com/audited": {}}}}}
      spec: {schedule: "@daily"}
    desired: &gold
      <<: *cron
      metadata: {name: fedora, labels: {tier: gold}}
    expect:
      steps:
        - {action: patch, paths: [metadata.labels.tier]}
      fields:
        - {object: DataImportCron/fedora, path: metadata.uid, value: "1"}
        - {object: DataImportCron/fedora, path: metadata.labels, value: {tier: gold, example.com/audited: "true"}}

  - name: one that is terminating is not patched, but created once it is gone
    live:
      <<: *cron
      metadata: {name: fedora, uid: "1", deletionTimestamp: "2029-12-31T23:59:00Z", finalizers: [example.com/cleanup]}
    desired: *gold
    expect:
      steps:
        - {action: create, object: DataImportCron/fedora}
