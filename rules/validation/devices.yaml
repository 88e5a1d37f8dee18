# Dynamic resource allocation: the parts that people write. A ResourceSlice is a driver's.

device-selectors:
  maxItems: 32
  each:
    required: [cel]
    fields:
      cel: {required: [expression], fields: {expression: cel}}

device-request:
  required: [deviceClassName]
  fields:
    deviceClassName: dns-subdomain
    selectors: device-selectors
    allocationMode: {enum: [ExactCount, All]}
    count: positive
  cases:
    - {where: {allocationMode: [All]}, forbidden: [count]}

device-claim-spec:
  fields:
    devices:
      fields:
        requests:
          maxItems: 32
          unique: name
          each:
            required: [name]
            exactlyOne: [exactly, firstAvailable]
            fields:
              name: dns-label
              exactly: device-request
              firstAvailable:
                maxItems: 8
                unique: name
                each: {is: device-request, required: [name], fields: {name: dns-label}}

resource.k8s.io/DeviceClass:
  is: object
  fields:
    spec: {fields: {selectors: device-selectors}}

resource.k8s.io/ResourceClaim:
  is: object
  fields: {spec: device-claim-spec}

resource.k8s.io/ResourceClaimTemplate:
  is: object
  fields:
    spec: {fields: {metadata: template-metadata, spec: device-claim-spec}}
