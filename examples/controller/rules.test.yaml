rules: rules.molt
tests:
  - name: another image recreates the Job
    live: &first
      apiVersion: batch/v1
      kind: Job
      metadata: {name: shop, labels: {example.com/migration: "true"}}
      spec:
        template:
          spec: {restartPolicy: Never, containers: [{name: migrate, image: "shop:1"}]}
    desired:
      <<: *first
      spec:
        template:
          spec: {restartPolicy: Never, containers: [{name: migrate, image: "shop:2"}]}
    expect:
      findings: []
      steps: [{action: recreate}]

  - name: an image without a version is denied
    desired:
      <<: *first
      spec:
        template:
          spec: {restartPolicy: Never, containers: [{name: migrate, image: "shop:latest"}]}
    expect:
      findings: [{rule: migrations, severity: deny}]
