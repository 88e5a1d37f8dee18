rules: |
  rule rotated for ConfigMap, Secret { rotate on data change }
tests:
  - name: a template follows its configuration
    desired:
      - &secret {apiVersion: v1, kind: Secret, metadata: {name: creds}, data: {k: dg==}}
      - &config {apiVersion: v1, kind: ConfigMap, metadata: {name: conf}, data: {k: v}}
      - apiVersion: argoproj.io/v1alpha1
        kind: WorkflowTemplate
        metadata: {name: a}
        spec: {imagePullSecrets: [{name: creds}], templates: [{name: t,
          script: {envFrom: [{configMapRef: {name: conf}}]}, outputs: {artifacts: [{name: o, s3: {bucket: creds,
          secretKeySecret: {name: creds, key: k}}}]}}]}
    expect:
      fields:
        - {object: WorkflowTemplate/a, path: "spec.imagePullSecrets[0].name", value: creds-287ce4424a}
        - {object: WorkflowTemplate/a, path: "spec.templates[0].script.envFrom[0].configMapRef.name", value: conf-8fa2a06a93}
        - {object: WorkflowTemplate/a, path: "spec.templates[0].outputs.artifacts[0].s3.secretKeySecret.name", value: creds-287ce4424a}
        - {object: WorkflowTemplate/a, path: "spec.templates[0].outputs.artifacts[0].s3.bucket", value: creds}

  - name: so do steps, tasks and inline templates
    desired:
      - *secret
      - *config
      - apiVersion: argoproj.io/v1alpha1
        kind: WorkflowTemplate
        metadata: {name: a}
        spec: {templates: [{name: a, steps: [[{name: s, inline: {volumes: [{name: v, secret: {secretName: creds}}]}}]]},
          {name: b, dag: {tasks: [{name: t, arguments: {parameters: [{name: p, valueFrom: {configMapKeyRef: {name: conf,
          key: k}}}]}}]}}]}
    expect:
      fields:
        - {object: WorkflowTemplate/a, path: "spec.templates[0].steps[0][0].inline.volumes[0].secret.secretName", value: creds-287ce4424a}
        - {object: WorkflowTemplate/a, path: "spec.templates[1].dag.tasks[0].arguments.parameters[0].valueFrom.configMapKeyRef.name", value: conf-8fa2a06a93}

  - name: a live CronWorkflow moves, and a Workflow does not
    live:
      - apiVersion: argoproj.io/v1alpha1
        kind: CronWorkflow
        metadata: {name: a}
        spec: {workflowSpec: {imagePullSecrets: [{name: creds}]}}
      - apiVersion: argoproj.io/v1alpha1
        kind: Workflow
        metadata: {name: a}
        spec: {imagePullSecrets: [{name: creds}]}
    desired:
      - *secret
    expect:
      fields:
        - {object: CronWorkflow/a, path: "spec.workflowSpec.imagePullSecrets[0].name", value: creds-287ce4424a}
        - {object: Workflow/a, path: "spec.imagePullSecrets[0].name", value: creds}

  - name: a ClusterWorkflowTemplate holds a Secret in any namespace
    rules: "# nothing rotates\n"
    owner: me
    prune: true
    live:
      - {apiVersion: v1, kind: Secret, metadata: {name: creds, namespace: shop, labels: {kmolt.dev/owner: me}}}
      - {apiVersion: v1, kind: Secret, metadata: {name: idle, namespace: shop, labels: {kmolt.dev/owner: me}}}
      - apiVersion: argoproj.io/v1alpha1
        kind: ClusterWorkflowTemplate
        metadata: {name: a}
        spec: {imagePullSecrets: [{name: creds}]}
    expect:
      findings:
        - {rule: kmolt, object: Secret/shop/creds, message: refers to it}
      steps:
        - {action: prune, object: Secret/shop/idle}

  - name: a semaphore's namespace is beside the reference
    desired:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: conf, namespace: locks}, data: {k: v}}
      - apiVersion: argoproj.io/v1alpha1
        kind: WorkflowTemplate
        metadata: {name: a}
        spec: {templates: [{name: t, synchronization: {semaphores: [{configMapKeyRef: {name: conf, key: k},
          namespace: locks}]}}]}
      - apiVersion: argoproj.io/v1alpha1
        kind: WorkflowTemplate
        metadata: {name: b}
        spec: {synchronization: {semaphores: [{configMapKeyRef: {name: conf, key: k}}]}}
      - apiVersion: argoproj.io/v1alpha1
        kind: WorkflowTemplate
        metadata: {name: c, namespace: locks}
        spec: {synchronization: {semaphores: [{configMapKeyRef: {name: conf, key: k}}]}}
      - apiVersion: argoproj.io/v1alpha1
        kind: CronWorkflow
        metadata: {name: a}
        spec: {workflowSpec: {synchronization: {semaphores: [{configMapKeyRef: {name: conf, key: k},
          namespace: locks}]}}}
    expect:
      fields:
        - {object: WorkflowTemplate/a, path: "spec.templates[0].synchronization.semaphores[0].configMapKeyRef.name", value: conf-8fa2a06a93}
        - {object: WorkflowTemplate/b, path: "spec.synchronization.semaphores[0].configMapKeyRef.name", value: conf}
        - {object: WorkflowTemplate/locks/c, path: "spec.synchronization.semaphores[0].configMapKeyRef.name", value: conf-8fa2a06a93}
        - {object: CronWorkflow/a, path: "spec.workflowSpec.synchronization.semaphores[0].configMapKeyRef.name", value: conf-8fa2a06a93}

  - name: equal semaphores in two namespaces are left alone
    desired:
      - *config
      - apiVersion: argoproj.io/v1alpha1
        kind: WorkflowTemplate
        metadata: {name: a}
        spec: {synchronization: {semaphores: [{configMapKeyRef: {name: conf, key: k}}]}, templates: [{name: t,
          synchronization: {semaphores: [{configMapKeyRef: {name: conf, key: k}, namespace: locks}]}}]}
    expect:
      fields:
        - {object: WorkflowTemplate/a, path: "spec.templates[0].synchronization.semaphores[0].configMapKeyRef.name", value: conf}

  - name: a cache is written, so its name stays
    desired:
      - *config
      - apiVersion: argoproj.io/v1alpha1
        kind: WorkflowTemplate
        metadata: {name: a}
        spec: {templates: [{name: t, memoize: {key: k, cache: {configMap: {name: conf}}}}]}
    expect:
      fields:
        - {object: WorkflowTemplate/a, path: "spec.templates[0].memoize.cache.configMap.name", value: conf}

  - name: the default artifact repository is held
    rules: "# nothing rotates\n"
    owner: me
    prune: true
    live:
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: artifact-repositories, namespace: shop, labels: {kmolt.dev/owner: me}}
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: artifact-repositories, namespace: lab, labels: {kmolt.dev/owner: me}}
      - {apiVersion: argoproj.io/v1alpha1, kind: WorkflowTemplate, metadata: {name: a, namespace: shop}, spec: {}}
      - apiVersion: argoproj.io/v1alpha1
        kind: WorkflowTemplate
        metadata: {name: a, namespace: lab}
        spec: {artifactRepositoryRef: {configMap: other}}
    expect:
      findings:
        - {rule: kmolt, object: ConfigMap/shop/artifact-repositories, message: refers to it}
      steps:
        - {action: prune, object: ConfigMap/lab/artifact-repositories}

  - name: a template is namespaced by default
    rules: |
      rule rotated for argoproj.io/WorkflowTemplate { rotate on spec change }
    live:
      - apiVersion: argoproj.io/v1alpha1
        kind: CronWorkflow
        metadata: {name: a}
        spec: {workflowSpec: {workflowTemplateRef: {name: t}}}
      - apiVersion: argoproj.io/v1alpha1
        kind: CronWorkflow
        metadata: {name: b}
        spec: {workflowSpec: {workflowTemplateRef: {name: t, clusterScope: true}}}
    desired:
      - {apiVersion: argoproj.io/v1alpha1, kind: WorkflowTemplate, metadata: {name: t}, spec: {entrypoint: main}}
    expect:
      steps:
        - {action: create, object: "WorkflowTemplate/t-*"}
        - {action: repoint, object: CronWorkflow/a}

  - name: clusterScope names a ClusterWorkflowTemplate
    rules: |
      rule rotated for argoproj.io/ClusterWorkflowTemplate { rotate on spec change }
    live:
      - apiVersion: argoproj.io/v1alpha1
        kind: CronWorkflow
        metadata: {name: a}
        spec: {workflowSpec: {workflowTemplateRef: {name: t}}}
      - apiVersion: argoproj.io/v1alpha1
        kind: CronWorkflow
        metadata: {name: b}
        spec: {workflowSpec: {workflowTemplateRef: {name: t, clusterScope: true}}}
    desired:
      - {apiVersion: argoproj.io/v1alpha1, kind: ClusterWorkflowTemplate, metadata: {name: t}, spec: {entrypoint: main}}
    expect:
      steps:
        - {action: create, object: "ClusterWorkflowTemplate/t-*"}
        - {action: repoint, object: CronWorkflow/b}

  - name: a Workflow holds data if its artifacts go with it
    owner: me
    prune: true
    live:
      - apiVersion: argoproj.io/v1alpha1
        kind: Workflow
        metadata: {name: a, labels: {kmolt.dev/owner: me}}
        spec: {artifactGC: {strategy: OnWorkflowDeletion}}
      - apiVersion: argoproj.io/v1alpha1
        kind: Workflow
        metadata: {name: b, labels: {kmolt.dev/owner: me}}
        spec: {artifactGC: {strategy: Never}}
    expect:
      findings:
        - {rule: kmolt, object: Workflow/a}
      steps:
        - {action: prune, object: Workflow/b}

  - name: a run holds what its stored templates name, until it ends
    rules: "# none\n"
    owner: me
    prune: true
    live:
      - {apiVersion: v1, kind: Secret, metadata: {name: running, labels: {kmolt.dev/owner: me}}}
      - {apiVersion: v1, kind: Secret, metadata: {name: ended, labels: {kmolt.dev/owner: me}}}
      - {apiVersion: argoproj.io/v1alpha1, kind: Workflow, metadata: {name: a},
         status: {finishedAt: null, storedWorkflowTemplateSpec: {imagePullSecrets: [{name: running}]}}}
      - {apiVersion: argoproj.io/v1alpha1, kind: Workflow, metadata: {name: b},
         status: {finishedAt: "2029-01-01T00:00:00Z", storedWorkflowTemplateSpec: {imagePullSecrets: [{name: ended}]}}}
    expect:
      steps: [{action: prune, object: Secret/ended}]
