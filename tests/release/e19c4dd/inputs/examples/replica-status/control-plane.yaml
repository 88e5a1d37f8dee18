apiVersion: controlplane.cluster.x-k8s.io/v1beta1
kind: K0sControlPlane
metadata:
  name: demo
  labels: {cluster.x-k8s.io/cluster-name: demo}
spec:
  replicas: 3
  version: v1.31.2+k0s.0
  k0sConfigSpec: {}
  machineTemplate:
    infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: ExampleMachineTemplate, name: demo}
