apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: KubevirtMachineTemplate
metadata:
  name: workers
  labels: {team: checkout}
  annotations: {example.com/ticket: OPS-1}
spec:
  template:
    spec:
      virtualMachineTemplate:
        spec:
          template:
            spec:
              domain:
                cpu: {cores: 2}
                devices: {}
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineDeployment
metadata:
  name: workers
spec:
  clusterName: demo
  selector:
    matchLabels: {pool: workers}
  template:
    metadata:
      labels: {pool: workers}
    spec:
      clusterName: demo
      bootstrap: {dataSecretName: join}
      infrastructureRef:
        apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
        kind: KubevirtMachineTemplate
        name: workers
