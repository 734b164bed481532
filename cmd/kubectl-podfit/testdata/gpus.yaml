# More for the fake server: the node b has two GPUs, and a rule taints one.
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: gpu.example.com, uid: gpu}
spec: {config: [{opaque: {driver: gpu.example.com, parameters: {token: SECRET}}}]}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: b-gpus, uid: b-gpus}
spec: {driver: gpu.example.com, nodeName: b, pool: {name: b, generation: 1, resourceSliceCount: 1}, devices: [{name: gpu-0}, {name: gpu-1}]}
---
apiVersion: resource.k8s.io/v1
kind: DeviceTaintRule
metadata: {name: overheats, uid: overheats}
spec: {deviceSelector: {pool: b, device: gpu-1}, taint: {key: overheats, effect: NoSchedule}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplateList
items:
- metadata: {name: one, namespace: lab, uid: one}
  spec: {spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.example.com, count: 1}}]}}}
- metadata: {name: two, namespace: lab, uid: two}
  spec: {spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.example.com, count: 2}}]}}}
---
apiVersion: v1
kind: PodList
items:
- metadata: {name: trainer, namespace: lab, uid: trainer}
  spec: {containers: [{name: c, image: i}], resourceClaims: [{name: gpu, resourceClaimTemplateName: one}]}
- metadata: {name: greedy, namespace: lab, uid: greedy}
  spec: {containers: [{name: c, image: i}], resourceClaims: [{name: gpu, resourceClaimTemplateName: two}]}
