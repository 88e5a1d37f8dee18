# The API versions that Kubernetes has deprecated or removed, with what to use instead.

admissionregistration.k8s.io/v1beta1:
  - kinds: [MutatingWebhookConfiguration, ValidatingWebhookConfiguration]
    removed: "1.22"
    use: admissionregistration.k8s.io/v1
  - kinds: [ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding]
    deprecated: "1.31"
    removed: "1.34"
    use: admissionregistration.k8s.io/v1
apiextensions.k8s.io/v1beta1:
  - kinds: [CustomResourceDefinition]
    removed: "1.22"
    use: apiextensions.k8s.io/v1
apiregistration.k8s.io/v1beta1:
  - kinds: [APIService]
    removed: "1.22"
    use: apiregistration.k8s.io/v1
apps/v1beta1:
  - kinds: [Deployment, StatefulSet, ControllerRevision]
    removed: "1.16"
    use: apps/v1
apps/v1beta2:
  - kinds: [Deployment, StatefulSet, DaemonSet, ReplicaSet, ControllerRevision]
    removed: "1.16"
    use: apps/v1
autoscaling/v2beta1:
  - kinds: [HorizontalPodAutoscaler]
    removed: "1.25"
    use: autoscaling/v2
autoscaling/v2beta2:
  - kinds: [HorizontalPodAutoscaler]
    removed: "1.26"
    use: autoscaling/v2
batch/v1beta1:
  - kinds: [CronJob]
    removed: "1.25"
    use: batch/v1
batch/v2alpha1:
  - kinds: [CronJob]
    removed: "1.21"
    use: batch/v1
certificates.k8s.io/v1beta1:
  - kinds: [CertificateSigningRequest]
    removed: "1.22"
    use: certificates.k8s.io/v1
coordination.k8s.io/v1beta1:
  - kinds: [Lease]
    removed: "1.22"
    use: coordination.k8s.io/v1
discovery.k8s.io/v1beta1:
  - kinds: [EndpointSlice]
    removed: "1.25"
    use: discovery.k8s.io/v1
events.k8s.io/v1beta1:
  - kinds: [Event]
    removed: "1.25"
    use: events.k8s.io/v1
extensions/v1beta1:
  - kinds: [Deployment, DaemonSet, ReplicaSet]
    removed: "1.16"
    use: apps/v1
  - kinds: [NetworkPolicy]
    removed: "1.16"
    use: networking.k8s.io/v1
  - kinds: [Ingress]
    removed: "1.22"
    use: networking.k8s.io/v1
  - kinds: [PodSecurityPolicy]
    removed: "1.16"
    advice: use Pod Security Admission's labels on the Namespace
flowcontrol.apiserver.k8s.io/v1beta1:
  - kinds: [FlowSchema, PriorityLevelConfiguration]
    removed: "1.26"
    use: flowcontrol.apiserver.k8s.io/v1
flowcontrol.apiserver.k8s.io/v1beta2:
  - kinds: [FlowSchema, PriorityLevelConfiguration]
    removed: "1.29"
    use: flowcontrol.apiserver.k8s.io/v1
flowcontrol.apiserver.k8s.io/v1beta3:
  - kinds: [FlowSchema, PriorityLevelConfiguration]
    deprecated: "1.29"
    removed: "1.32"
    use: flowcontrol.apiserver.k8s.io/v1
networking.k8s.io/v1beta1:
  - kinds: [Ingress, IngressClass]
    removed: "1.22"
    use: networking.k8s.io/v1
node.k8s.io/v1beta1:
  - kinds: [RuntimeClass]
    removed: "1.25"
    use: node.k8s.io/v1
policy/v1beta1:
  - kinds: [PodDisruptionBudget]
    removed: "1.25"
    use: policy/v1
  - kinds: [PodSecurityPolicy]
    removed: "1.25"
    advice: use Pod Security Admission's labels on the Namespace
rbac.authorization.k8s.io/v1alpha1:
  - kinds: [Role, RoleBinding, ClusterRole, ClusterRoleBinding]
    removed: "1.22"
    use: rbac.authorization.k8s.io/v1
rbac.authorization.k8s.io/v1beta1:
  - kinds: [Role, RoleBinding, ClusterRole, ClusterRoleBinding]
    removed: "1.22"
    use: rbac.authorization.k8s.io/v1
scheduling.k8s.io/v1beta1:
  - kinds: [PriorityClass]
    removed: "1.22"
    use: scheduling.k8s.io/v1
storage.k8s.io/v1beta1:
  - kinds: [CSIDriver, CSINode, StorageClass, VolumeAttachment]
    removed: "1.22"
    use: storage.k8s.io/v1
  - kinds: [CSIStorageCapacity]
    removed: "1.27"
    use: storage.k8s.io/v1
v1:
  - kinds: [Endpoints]
    deprecated: "1.33"
    advice: use an EndpointSlice of `discovery.k8s.io/v1`
