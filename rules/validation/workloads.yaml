# The controllers of Pods.

# The spec of a controller with a label selector.
controller-spec:
  required: [selector]
  fields:
    replicas: count
    minReadySeconds: count
    selector:
      is: label-selector
      atLeastOne: [matchLabels, matchExpressions]
  is: selects-its-template

selects-its-template:
  rules:
    - rule: >-
        [self.template.?metadata.?labels.orValue({})].all(labels,
          self.?selector.?matchLabels.orValue({}).all(key, value, key in labels && labels[key] == value)
          && self.?selector.?matchExpressions.orValue([]).all(test,
            (test.operator in ['In', 'Exists']) == (test.key in labels
              && (test.operator in ['Exists', 'DoesNotExist'] || labels[test.key] in test.values))))
      fieldPath: .template.metadata.labels
      message: must match the `selector`

# The template of Pods that run for good.
lasting-template:
  fields:
    spec:
      forbidden: [activeDeadlineSeconds]
      fields: {restartPolicy: {enum: [Always]}}

apps/ReplicaSet:
  is: core-object
  fields:
    spec:
      is: controller-spec
      fields: {template: [pod-template, lasting-template]}

ReplicationController:
  is: core-object
  fields:
    spec:
      required: [selector, template]
      fields: {replicas: count, minReadySeconds: count, template: [pod-template, lasting-template]}
      rules:
        - rule: self.selector.all(key, value, self.template.?metadata.?labels[?key] == optional.of(value))
          fieldPath: .template.metadata.labels
          message: must match the `selector`

apps/Deployment:
  is: core-object
  fields:
    spec:
      is: controller-spec
      fields:
        template: [pod-template, lasting-template]
        revisionHistoryLimit: count
        strategy:
          fields:
            type: choice
            rollingUpdate:
              fields: {maxUnavailable: count-or-percent-up-to-100, maxSurge: count-or-percent}
              rules:
                - rule: "!(self.maxUnavailable in [0, '0%'] && self.maxSurge in [0, '0%'])"
                  message: may not have both `maxUnavailable` and `maxSurge` at zero
          cases:
            - {where: {type: [Recreate]}, forbidden: [rollingUpdate]}
      rules:
        - rule: self.progressDeadlineSeconds > self.?minReadySeconds.orValue(0)
          fieldPath: .progressDeadlineSeconds
          message: must be more than `minReadySeconds`

apps/DaemonSet:
  is: core-object
  fields:
    spec:
      is: controller-spec
      fields:
        template: [pod-template, lasting-template]
        revisionHistoryLimit: count
        updateStrategy:
          fields: {type: choice}
          cases:
            - where: {type: [RollingUpdate]}
              fields:
                rollingUpdate:
                  fields: {maxUnavailable: count-or-percent-up-to-100, maxSurge: count-or-percent-up-to-100}
                  rules:
                    - rule: (self.maxUnavailable in [0, '0%']) != (self.maxSurge in [0, '0%'])
                      message: must have exactly one of `maxUnavailable` and `maxSurge` above zero

apps/StatefulSet:
  is: core-object
  fields:
    metadata: {fields: {name: dns-label}}
    spec:
      is: controller-spec
      fields:
        template: {is: lasting-template, fields: {metadata: template-metadata}}
        podManagementPolicy: choice
        ordinals: {fields: {start: count}}
        persistentVolumeClaimRetentionPolicy:
          fields: {whenDeleted: {enum: [Retain, Delete]}, whenScaled: {enum: [Retain, Delete]}}
        updateStrategy:
          fields:
            type: choice
            rollingUpdate: {fields: {partition: count}}
          cases:
            - {where: {type: [OnDelete]}, forbidden: [rollingUpdate]}
      cases:
        - since: "1.33"
          fields: {serviceName: dns-label}
        - since: "1.34"
          fields:
            template: pod-template
            volumeClaimTemplates:
              each:
                fields: {metadata: {required: [name], fields: {name: dns-label}}, spec: claim-spec}

job-spec:
  fields:
    parallelism: count
    completions: count
    activeDeadlineSeconds: count
    backoffLimit: count
    backoffLimitPerIndex: count
    maxFailedIndexes: count
    ttlSecondsAfterFinished: count
    completionMode: choice
    podReplacementPolicy: choice
    podFailurePolicy:
      fields:
        rules: {maxItems: 20, each: pod-failure-rule}
    template:
      is: pod-template
      fields:
        spec: {fields: {restartPolicy: {enum: [OnFailure, Never]}}}
  cases:
    - where: {completionMode: [Indexed]}
      required: [completions]
      fields: {parallelism: {maximum: 100000}}
    - unless: {completionMode: [Indexed]}
      forbidden: [backoffLimitPerIndex, maxFailedIndexes]
    - {where: {maxFailedIndexes: set}, required: [backoffLimitPerIndex]}
    - where: {podFailurePolicy: set}
      fields:
        podReplacementPolicy: {enum: [Failed]}
        template: {fields: {spec: {fields: {restartPolicy: {enum: [Never]}}}}}
    - {since: "1.31", unless: {completionMode: [Indexed]}, forbidden: [successPolicy]}
    - since: "1.31"
      fields:
        successPolicy:
          required: [rules]
          fields:
            rules:
              maxItems: 20
              each:
                atLeastOne: [succeededCount, succeededIndexes]
                fields:
                  succeededCount: count
                  succeededIndexes: {pattern: '^[0-9]+(-[0-9]+)?(,[0-9]+(-[0-9]+)?)*$', means: "indexes such as `0,2-4`"}
    - since: "1.32"
      fields: {managedBy: {is: domain-prefixed-path, maxLength: 63}}
  rules:
    - rule: "!has(self.completions) || self.?maxFailedIndexes.orValue(0) <= self.completions"
      fieldPath: .maxFailedIndexes
      message: may not exceed `completions`
    - rule: >-
        !has(self.completions)
        || self.?successPolicy.?rules.orValue([]).all(rule, rule.?succeededCount.orValue(0) <= self.completions)
      fieldPath: .successPolicy
      message: may not count more than `completions`
    - rule: >-
        has(self.backoffLimitPerIndex)
          || self.?podFailurePolicy.?rules.orValue([]).all(rule, rule.action != 'FailIndex')
      fieldPath: .podFailurePolicy
      message: needs `backoffLimitPerIndex` for the action `FailIndex`
    - rule: >-
        self.?podFailurePolicy.?rules.orValue([]).all(rule, !rule.?onExitCodes.?containerName.hasValue()
          || (self.template.spec.containers + self.template.spec.?initContainers.orValue([]))
            .exists(container, container.name == rule.onExitCodes.containerName))
      fieldPath: .podFailurePolicy
      message: may name only the template's containers

pod-failure-rule:
  required: [action]
  exactlyOne: [onExitCodes, onPodConditions]
  fields:
    action: choice
    onExitCodes:
      required: [operator, values]
      fields:
        operator: choice
        values:
          maxItems: 255
          rules:
            - {rule: self.isSorted(), message: must be in rising order}
      cases:
        - where: {operator: [In]}
          rules:
            - {rule: "!(0 in self.values)", fieldPath: .values, message: may not hold 0}
    onPodConditions:
      maxItems: 20
      each:
        required: [type]
        fields: {type: qualified-name, status: {enum: ["True", "False", Unknown]}}

batch/Job:
  is: core-object
  fields:
    spec:
      is: job-spec
      fields: {selector: label-selector}
      cases:
        - {where: {manualSelector: [true]}, required: [selector], is: selects-its-template}
      rules:
        - rule: oldSelf.hasValue() || self.manualSelector || !self.?selector.?matchLabels.hasValue()
          optionalOldSelf: true
          fieldPath: .selector
          message: "is generated, unless the Job has `manualSelector: true`"
  cases:
    - if: "!self.spec.manualSelector"
      when: it becomes a label of the Pods, as it does without `manualSelector`
      fields: {metadata: {fields: {name: {maxLength: 63}}}}

batch/CronJob:
  is: core-object
  fields:
    metadata: {fields: {name: {maxLength: 52}}}
    spec:
      required: [schedule]
      fields:
        schedule: {format: cron}
        timeZone: {format: time-zone}
        concurrencyPolicy: choice
        startingDeadlineSeconds: count
        successfulJobsHistoryLimit: count
        failedJobsHistoryLimit: count
        jobTemplate:
          fields:
            spec:
              is: job-spec
              forbidden: [selector]
              fields: {manualSelector: {enum: [false]}}
