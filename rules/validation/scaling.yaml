# Autoscalers and disruption budgets.

policy/PodDisruptionBudget:
  is: any-object
  fields:
    spec:
      atMostOne: [minAvailable, maxUnavailable]
      fields:
        minAvailable: count-or-percent-up-to-100
        maxUnavailable: count-or-percent-up-to-100
        selector: label-selector
        unhealthyPodEvictionPolicy: choice

autoscaling/HorizontalPodAutoscaler:
  is: object
  fields:
    spec:
      fields:
        scaleTargetRef: scaled-reference
        minReplicas: {minimum: 0}
        maxReplicas: positive
        targetCPUUtilizationPercentage: positive
        metrics: {each: metric}
        behavior:
          fields: {scaleUp: scaling-rules, scaleDown: scaling-rules}
      rules:
        - {rule: self.maxReplicas >= self.minReplicas, fieldPath: .maxReplicas, message: may not be below `minReplicas`}
      cases:
        - if: "!self.?metrics.orValue([]).exists(m, m.?type.orValue('') in ['Object', 'External'])"
          fields: {minReplicas: positive}
        - if: "self.?metrics.orValue([]).exists(m, m.?type.orValue('') in ['Object', 'External'])"
          rules:
            - {rule: self.minReplicas != 0, fieldPath: .minReplicas, message: may be 0 only with the feature gate `HPAScaleToZero`, warn: true}
        - since: "1.34"
          fields:
            scaleTargetRef:
              rules:
                - rule: self.kind == 'ReplicationController' || self.?apiVersion.orValue('').contains('/')
                  fieldPath: .apiVersion
                  message: must name a group, as `apps/v1` does

scaled-reference:
  required: [kind, name]
  fields: {kind: path-segment, name: path-segment}

scaling-rules:
  fields:
    stabilizationWindowSeconds: {minimum: 0, maximum: 3600}
    selectPolicy: {enum: [Max, Min, Disabled]}
    policies:
      each:
        required: [type]
        fields:
          type: {enum: [Pods, Percent]}
          value: positive
          periodSeconds: {minimum: 1, maximum: 1800}

metric:
  required: [type]
  atMostOne: [resource, containerResource, pods, object, external]
  fields:
    type: {enum: [Resource, ContainerResource, Pods, Object, External]}
    resource: resource-metric
    containerResource:
      is: resource-metric
      required: [container]
      fields: {container: dns-label, name: resource-name}
    pods:
      is: named-metric
      fields: {target: {required: [averageValue]}}
    object:
      is: named-metric
      fields:
        describedObject: scaled-reference
        target: {atLeastOne: [value, averageValue]}
    external:
      is: named-metric
      fields: {target: {exactlyOne: [value, averageValue]}}
  cases:
    - {where: {type: [Resource]}, required: [resource]}
    - {where: {type: [ContainerResource]}, required: [containerResource]}
    - {where: {type: [Pods]}, required: [pods]}
    - {where: {type: [Object]}, required: [object]}
    - {where: {type: [External]}, required: [external]}

resource-metric:
  required: [name]
  fields:
    target: {is: metric-target, exactlyOne: [averageUtilization, averageValue]}

named-metric:
  fields:
    metric: {required: [name], fields: {name: path-segment}}
    target: metric-target

metric-target:
  required: [type]
  fields:
    type: {enum: [Utilization, Value, AverageValue]}
    value: size
    averageValue: size
    averageUtilization: positive
