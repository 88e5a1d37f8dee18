rules: rules.molt
schemas: crds.yaml
tests:
  - name: three edits give a rotation, a recreation and a patch
    live: live.yaml
    desired: desired.yaml
    expect:
      findings: []
      steps:
        - {action: rotate, rule: machine-templates, source: workers, paths: [spec.template.spec.cpus]}
        - {action: repoint, object: MachineDeployment/workers}
        - {action: recreate, rule: migrations, object: Job/migrate}
        - {action: patch, object: Service/web, paths: [metadata.labels.team]}
      fields:
        - {object: MachineSet/workers-7d9f4, path: spec.template.spec.infrastructureRef.name, value: workers}

  - name: no edit gives no step
    live: live.yaml
    desired: live.yaml
    expect:
      steps: []
