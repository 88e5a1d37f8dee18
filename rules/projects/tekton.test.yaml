rules: |
  rule rotated for ConfigMap, Secret { rotate on data change }
tests:
  - name: a Task and an embedded one follow their configuration
    desired:
      - &secret {apiVersion: v1, kind: Secret, metadata: {name: creds}, data: {k: dg==}}
      - &config {apiVersion: v1, kind: ConfigMap, metadata: {name: conf}, data: {k: v}}
      - apiVersion: tekton.dev/v1
        kind: Task
        metadata: {name: a}
        spec: {steps: [{name: s, envFrom: [{secretRef: {name: creds}}]}], volumes: [{name: v, configMap: {name: conf}}]}
      - apiVersion: tekton.dev/v1
        kind: Pipeline
        metadata: {name: a}
        spec: {finally: [{name: t, taskSpec: {steps: [{name: s, envFrom: [{secretRef: {name: creds}}]}],
          volumes: [{name: v, configMap: {name: conf}}]}}]}
    expect:
      fields:
        - {object: Task/a, path: "spec.steps[0].envFrom[0].secretRef.name", value: creds-287ce4424a}
        - {object: Task/a, path: "spec.volumes[0].configMap.name", value: conf-8fa2a06a93}
        - {object: Pipeline/a, path: "spec.finally[0].taskSpec.steps[0].envFrom[0].secretRef.name", value: creds-287ce4424a}

  - name: a new run takes the revision, and a live one stays
    live:
      - apiVersion: tekton.dev/v1
        kind: TaskRun
        metadata: {name: a}
        spec: {workspaces: [{name: w, secret: {secretName: creds}}]}
    desired:
      - *secret
      - apiVersion: tekton.dev/v1
        kind: PipelineRun
        metadata: {name: a}
        spec: {workspaces: [{name: w, secret: {secretName: creds}}]}
    expect:
      fields:
        - {object: PipelineRun/a, path: "spec.workspaces[0].secret.secretName", value: creds-287ce4424a}
        - {object: TaskRun/a, path: "spec.workspaces[0].secret.secretName", value: creds}

  - name: a resolver's token moves, and its other parameters do not
    desired:
      - *secret
      - apiVersion: tekton.dev/v1
        kind: Pipeline
        metadata: {name: a}
        spec: {tasks: [{name: t, taskRef: {resolver: git, params: [{name: gitToken, value: creds}, {name: repo,
          value: creds}]}}]}
    expect:
      fields:
        - {object: Pipeline/a, path: "spec.tasks[0].taskRef.params[0].value", value: creds-287ce4424a}
        - {object: Pipeline/a, path: "spec.tasks[0].taskRef.params[1].value", value: creds}

  - name: a trigger's run reads in the namespace that it is made in
    live:
      - apiVersion: triggers.tekton.dev/v1beta1
        kind: TriggerTemplate
        metadata: {name: a}
        spec: {resourcetemplates: [{kind: PipelineRun, metadata: {generateName: r-}, spec: {workspaces: [{name: w,
          secret: {secretName: creds}}]}}]}
      - apiVersion: triggers.tekton.dev/v1beta1
        kind: TriggerTemplate
        metadata: {name: b}
        spec: {resourcetemplates: [{kind: PipelineRun, metadata: {namespace: ci}, spec: {workspaces: [{name: w,
          secret: {secretName: creds}}]}}]}
      - apiVersion: triggers.tekton.dev/v1beta1
        kind: TriggerTemplate
        metadata: {name: c, namespace: ci}
        spec: {resourcetemplates: [{kind: PipelineRun, metadata: {namespace: default}, spec: {workspaces: [{name: w,
          secret: {secretName: creds}}]}}]}
      - apiVersion: triggers.tekton.dev/v1beta1
        kind: TriggerTemplate
        metadata: {name: d}
        spec: {resourcetemplates: [{kind: PipelineRun, metadata: {namespace: $(tt.params.ns)},
          spec: {workspaces: [{name: w, secret: {secretName: creds}}]}}]}
    desired:
      - *secret
    expect:
      fields:
        - {object: TriggerTemplate/a, path: "spec.resourcetemplates[0].spec.workspaces[0].secret.secretName", value: creds-287ce4424a}
        - {object: TriggerTemplate/b, path: "spec.resourcetemplates[0].spec.workspaces[0].secret.secretName", value: creds}
        - {object: TriggerTemplate/ci/c, path: "spec.resourcetemplates[0].spec.workspaces[0].secret.secretName", value: creds-287ce4424a}
        - {object: TriggerTemplate/d, path: "spec.resourcetemplates[0].spec.workspaces[0].secret.secretName", value: creds}

  - name: interceptors follow their Secrets
    desired:
      - *secret
      - apiVersion: triggers.tekton.dev/v1beta1
        kind: EventListener
        metadata: {name: a}
        spec: {triggers: [{interceptors: [{ref: {name: github}, params: [{name: secretRef, value: {secretName: creds,
          secretKey: k}}, {name: eventTypes, value: [push]}, {name: addChangedFiles,
          value: {personalAccessToken: {secretName: creds}}}]}]}]}
    expect:
      fields:
        - {object: EventListener/a, path: "spec.triggers[0].interceptors[0].params[0].value.secretName", value: creds-287ce4424a}
        - {object: EventListener/a, path: "spec.triggers[0].interceptors[0].params[2].value.personalAccessToken.secretName", value: creds-287ce4424a}

  - name: a policy's key has a namespace
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: creds, namespace: keys}, data: {k: dg==}}
      - apiVersion: tekton.dev/v1alpha1
        kind: VerificationPolicy
        metadata: {name: a}
        spec: {authorities: [{key: {secretRef: {name: creds, namespace: keys}}}, {key: {secretRef: {name: creds,
          namespace: other}}}]}
    expect:
      fields:
        - {object: VerificationPolicy/a, path: "spec.authorities[0].key.secretRef.name", value: creds-287ce4424a}
        - {object: VerificationPolicy/a, path: "spec.authorities[1].key.secretRef.name", value: creds}

  - name: a taskRef is neither a custom task nor a remote one
    rules: |
      rule rotated for tekton.dev/Task { rotate on spec change }
    live:
      - {apiVersion: tekton.dev/v1, kind: Pipeline, metadata: {name: a}, spec: {tasks: [{name: x, taskRef: {name: t}}]}}
      - apiVersion: tekton.dev/v1
        kind: Pipeline
        metadata: {name: b}
        spec: {tasks: [{name: x, taskRef: {name: t, apiVersion: example.com/v1, kind: Task}}]}
      - apiVersion: tekton.dev/v1
        kind: Pipeline
        metadata: {name: c}
        spec: {tasks: [{name: x, taskRef: {name: t, resolver: git}}]}
    desired:
      - {apiVersion: tekton.dev/v1, kind: Task, metadata: {name: t}, spec: {steps: []}}
    expect:
      steps:
        - {action: create, object: "Task/t-*"}
        - {action: repoint, object: Pipeline/a}

  - name: a binding is namespaced by default
    rules: |
      rule rotated for triggers.tekton.dev/TriggerBinding { rotate on spec change }
    live:
      - {apiVersion: triggers.tekton.dev/v1beta1, kind: Trigger, metadata: {name: a}, spec: {bindings: [{ref: t}]}}
      - apiVersion: triggers.tekton.dev/v1beta1
        kind: Trigger
        metadata: {name: b}
        spec: {bindings: [{ref: t, kind: ClusterTriggerBinding}]}
    desired:
      - {apiVersion: triggers.tekton.dev/v1beta1, kind: TriggerBinding, metadata: {name: t}, spec: {params: []}}
    expect:
      steps:
        - {action: create, object: "TriggerBinding/t-*"}
        - {action: repoint, object: Trigger/a}

  - name: the cluster resolver holds a Task in the namespace that it is given
    owner: me
    prune: true
    live:
      - apiVersion: tekton.dev/v1
        kind: Task
        metadata: {name: build, namespace: shared, labels: {kmolt.dev/owner: me}}
      - {apiVersion: tekton.dev/v1, kind: Task, metadata: {name: build, namespace: lab, labels: {kmolt.dev/owner: me}}}
      - apiVersion: tekton.dev/v1
        kind: Pipeline
        metadata: {name: a}
        spec: {tasks: [{name: x, taskRef: {resolver: cluster, params: [{name: kind, value: task}, {name: name,
          value: build}, {name: namespace, value: shared}]}}]}
    expect:
      findings:
        - {rule: kmolt, object: Task/shared/build, message: refers to it}
      steps:
        - {action: prune, object: Task/lab/build}

  - name: an EventListener has a Service
    owner: me
    prune: true
    live:
      - {apiVersion: v1, kind: Service, metadata: {name: el-a, labels: {kmolt.dev/owner: me}}}
      - {apiVersion: v1, kind: Service, metadata: {name: el-b, labels: {kmolt.dev/owner: me}}}
      - {apiVersion: triggers.tekton.dev/v1beta1, kind: EventListener, metadata: {name: a}, spec: {}}
    expect:
      findings:
        - {rule: kmolt, object: Service/el-a, message: refers to it}
      steps:
        - {action: prune, object: Service/el-b}

  - name: a run's task and account cannot change
    live:
      - apiVersion: tekton.dev/v1
        kind: TaskRun
        metadata: {name: a}
        spec: {taskRef: {name: a}, serviceAccountName: a}
    desired:
      - apiVersion: tekton.dev/v1
        kind: TaskRun
        metadata: {name: a}
        spec: {taskRef: {name: b}, serviceAccountName: b}
    expect:
      findings:
        - rule: server
          paths:
            - spec.serviceAccountName
            - spec.taskRef.name

  - name: nor can a run's pipeline, account, workspaces or parameters
    live:
      - apiVersion: tekton.dev/v1
        kind: PipelineRun
        metadata: {name: a}
        spec: {pipelineRef: {name: a}, taskRunTemplate: {serviceAccountName: a}, workspaces: [{name: w,
          secret: {secretName: a}}], params: [{name: p, value: a}]}
    desired:
      - apiVersion: tekton.dev/v1
        kind: PipelineRun
        metadata: {name: a}
        spec: {pipelineRef: {name: b}, taskRunTemplate: {serviceAccountName: b}, workspaces: [{name: w,
          secret: {secretName: b}}], params: [{name: p, value: b}]}
    expect:
      findings:
        - rule: server
          paths:
            - spec.params[0].value
            - spec.pipelineRef.name
            - spec.taskRunTemplate.serviceAccountName
            - spec.workspaces[0].secret.secretName

  - name: the webhook's defaults may be left out
    live:
      - apiVersion: tekton.dev/v1
        kind: TaskRun
        metadata: {name: a}
        spec: {taskRef: {name: a, kind: Task}, serviceAccountName: default, timeout: 1h0m0s, params: [{name: p,
          value: "1"}]}
    desired:
      - apiVersion: tekton.dev/v1
        kind: TaskRun
        metadata: {name: a}
        spec: {taskRef: {name: a}, timeout: 1h, params: [{name: p, value: 1}]}
    expect:
      findings: []

  - name: so may a PipelineRun's
    live:
      - apiVersion: tekton.dev/v1
        kind: PipelineRun
        metadata: {name: a}
        spec: {pipelineRef: {name: a}, taskRunTemplate: {serviceAccountName: default}}
    desired:
      - {apiVersion: tekton.dev/v1, kind: PipelineRun, metadata: {name: a}, spec: {pipelineRef: {name: a}}}
    expect:
      findings: []

  - name: a running run can be cancelled
    live:
      - apiVersion: tekton.dev/v1
        kind: PipelineRun
        metadata: {name: a}
        spec: {pipelineRef: {name: a}}
        status: {conditions: [{type: Succeeded, status: "Unknown"}]}
    desired:
      - apiVersion: tekton.dev/v1
        kind: PipelineRun
        metadata: {name: a}
        spec: {pipelineRef: {name: a}, status: Cancelled}
    expect:
      findings: []

  - name: a finished one cannot
    live:
      - apiVersion: tekton.dev/v1
        kind: PipelineRun
        metadata: {name: a}
        spec: {pipelineRef: {name: a}}
        status: {conditions: [{type: Succeeded, status: "True"}]}
    desired:
      - apiVersion: tekton.dev/v1
        kind: PipelineRun
        metadata: {name: a}
        spec: {pipelineRef: {name: a}, status: Cancelled}
    expect:
      findings:
        - rule: server
          paths:
            - spec.status

  - name: a run holds what its stored spec names, until it ends
    rules: "# none\n"
    owner: me
    prune: true
    live:
      - {apiVersion: v1, kind: Secret, metadata: {name: running, labels: {kmolt.dev/owner: me}}}
      - {apiVersion: v1, kind: Secret, metadata: {name: ended, labels: {kmolt.dev/owner: me}}}
      - {apiVersion: tekton.dev/v1, kind: TaskRun, metadata: {name: a},
         status: {taskSpec: {volumes: [{name: v, secret: {secretName: running}}]}}}
      - {apiVersion: tekton.dev/v1, kind: TaskRun, metadata: {name: b},
         status: {completionTime: "2029-01-01T00:00:00Z", taskSpec: {volumes: [{name: v, secret: {secretName: ended}}]}}}
    expect:
      steps: [{action: prune, object: Secret/ended}]
