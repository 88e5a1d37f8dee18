apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: KubevirtMachineTemplate
metadata:
  name: workers
spec:
  template:
    spec:
      virtualMachineTemplate:
        spec:
          template:
            spec:
              domain:
                cpu: {cores: 4}
                devices: {}
---
# No `replicas`: those are the autoscaler's.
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
