rules: rules.molt
tests:
  - name: a node that has just joined gets a timer and wakes the controller, and one from a Machine is left alone
    live: [controller.yaml, nodes.yaml]
    expect:
      findings: []
      steps:
        - {action: mark, object: Node/win-1}
        - {action: set, rule: wake-controller, object: ConfigMap/wmco/windows-instances}
      fields:
        - {object: ConfigMap/windows-instances, path: 'metadata.annotations["example.com/byoh-nodes"]', value: "2b34dff057"}

  - name: after ten minutes there is a warning and a Job
    now: 2030-01-01T00:10:00Z
    live:
      - controller.yaml
      - &stuck
        apiVersion: v1
        kind: Node
        metadata:
          name: win-1
          labels: {kubernetes.io/os: windows}
          annotations: &waiting
            windowsmachineconfig.openshift.io/byoh: "true"
            kmolt.dev/since.half-configured.1b773f104b: "2030-01-01T00:00:00Z"
    expect:
      findings:
        - {rule: half-configured, severity: warn, message: set-up of win-1 stopped part way}
      steps:
        - {action: run, rule: half-configured, object: Job/wmco/*}
        - {action: set, rule: wake-controller}

  - name: and no sooner
    now: 2030-01-01T00:09:59Z
    live: *stuck
    expect:
      findings: []
      steps: []

  - name: two stuck nodes get one Job at a time
    now: 2030-01-01T00:10:00Z
    live:
      - controller.yaml
      - *stuck
      - {<<: *stuck, metadata: {name: win-3, labels: {kubernetes.io/os: windows}, annotations: *waiting}}
    expect:
      steps:
        - {action: run}
        - {action: set}

  - name: a node that finishes loses its timer
    now: 2030-01-01T00:10:00Z
    live:
      <<: *stuck
      metadata:
        name: win-1
        labels: {kubernetes.io/os: windows}
        annotations: {<<: *waiting, windowsmachineconfig.openshift.io/version: "10.0"}
    expect:
      findings: []
      fields:
        - {object: Node/win-1, path: 'metadata.annotations["kmolt.dev/since.half-configured.1b773f104b"]', value: null}

  - name: a heartbeat causes no write
    live:
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: windows-instances, namespace: wmco, annotations: {example.com/byoh-nodes: "2b34dff057"}}
      - <<: *stuck
        status: {conditions: [{type: Ready, status: "True", lastHeartbeatTime: "2030-01-01T00:00:00Z"}]}
    expect:
      steps: []

  - name: a deleted node wakes the controller
    live: controller.yaml
    expect:
      fields:
        - {object: ConfigMap/windows-instances, path: 'metadata.annotations["example.com/byoh-nodes"]', value: "4f53cda18c"}
