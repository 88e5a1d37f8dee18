rules: rules.molt
tests:
  - name: a larger template enlarges every claim
    live: live.yaml
    desired: desired.yaml
    expect:
      findings: []
      steps:
        - {action: patch, rule: disks, object: PersistentVolumeClaim/data-db-0}
        - {action: patch, rule: disks, object: PersistentVolumeClaim/data-db-1}
        - {action: recreate, rule: disks, object: StatefulSet/db}
      fields:
        - {object: PersistentVolumeClaim/data-db-1, path: spec.resources.requests.storage, value: 20Gi}

  - name: a smaller one is denied
    live: live.yaml
    desired: smaller.yaml
    expect:
      findings:
        - {rule: disks, severity: deny, message: cannot shrink}
      steps: []

  - name: a recreation alone warns that the claims stay small
    rules: "rule replace for apps/StatefulSet { immutable fields else recreate orphan }"
    live: live.yaml
    desired: desired.yaml
    expect:
      findings:
        - {rule: replace, severity: warn, message: "does not enlarge `data-db-0` and `data-db-1`"}
