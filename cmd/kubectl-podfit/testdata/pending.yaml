# A small cluster, and pods that are Pending for one cause each.
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Node
  metadata: {name: east-1, labels: {kubernetes.io/hostname: east-1, topology.kubernetes.io/zone: east, pool: main, disk: ssd}}
  status: &small
    capacity: {cpu: 4, memory: 8Gi, pods: 20}
    conditions: [{type: Ready, status: "True"}]
- apiVersion: v1
  kind: Node
  metadata: {name: east-2, labels: {kubernetes.io/hostname: east-2, topology.kubernetes.io/zone: east, pool: main}}
  status: *small
- apiVersion: v1
  kind: Node
  metadata: {name: gpu-1, labels: {kubernetes.io/hostname: gpu-1, topology.kubernetes.io/zone: west, pool: gpu}}
  spec: {taints: [{key: dedicated, value: gpu, effect: NoSchedule}]}
  status: {capacity: {cpu: 4, memory: 8Gi, pods: 20, example.com/gpu: 1}}
- apiVersion: v1
  kind: Node
  metadata: {name: old-1, labels: {kubernetes.io/hostname: old-1, topology.kubernetes.io/zone: east, pool: old}}
  spec: {unschedulable: true}
  status: *small
- apiVersion: v1
  kind: Node
  metadata: {name: new-1, labels: {kubernetes.io/hostname: new-1, topology.kubernetes.io/zone: east, pool: new}}
  spec: {taints: [{key: node.kubernetes.io/not-ready, effect: NoSchedule}]}
  status:
    <<: *small
    conditions: [{type: Ready, status: "False", reason: KubeletNotReady, message: the network plugin is not initialised}]
- apiVersion: v1
  kind: PersistentVolume
  metadata: {name: north}
  spec:
    accessModes: [ReadWriteOnce]
    capacity: {storage: 1Gi}
    nfs: {server: storage.example, path: /}
    nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [north]}]}]}}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: north, annotations: {pv.kubernetes.io/bind-completed: "yes"}}
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeName: north}
- {apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: fpga.example.com}, spec: {}}
- apiVersion: resource.k8s.io/v1
  kind: ResourceSlice
  metadata: {name: east-2-fpga}
  spec: {driver: fpga.example.com, nodeName: east-2, pool: {name: east-2, generation: 1, resourceSliceCount: 1}, devices: [{name: fpga-0}]}
- apiVersion: resource.k8s.io/v1
  kind: ResourceClaim
  metadata: {name: link}
  spec: {devices: {requests: [{name: link, exactly: {deviceClassName: link.example.com}}]}}

# Running.
- apiVersion: v1
  kind: Pod
  metadata: {name: web-1, labels: {app: web}}
  spec:
    nodeName: east-1
    containers: &web [{name: c, image: i, ports: [{containerPort: 80, hostPort: 80}], resources: {requests: {cpu: 2}}}]
- {apiVersion: v1, kind: Pod, metadata: {name: web-2, labels: {app: web}}, spec: {nodeName: east-2, containers: *web}}
- apiVersion: v1
  kind: Pod
  metadata: {name: trainer}
  spec: {nodeName: gpu-1, containers: &gpu [{name: c, image: i, resources: {limits: {example.com/gpu: 1}}}]}

# Pending.
- {apiVersion: v1, kind: Pod, metadata: {name: misspelt}, spec: {nodeSelector: {disk: SSD}, containers: &idle [{name: c, image: i}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: large}, spec: {nodeSelector: &main {pool: main}, containers: [{name: c, image: i, resources: {requests: {cpu: 3}}}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: intolerant}, spec: {nodeSelector: {pool: gpu}, containers: *idle}}
- {apiVersion: v1, kind: Pod, metadata: {name: cordoned}, spec: {nodeSelector: {pool: old}, containers: *idle}}
- {apiVersion: v1, kind: Pod, metadata: {name: not-ready}, spec: {nodeSelector: {pool: new}, containers: *idle}}
- {apiVersion: v1, kind: Pod, metadata: {name: gpu}, spec: {tolerations: [{key: dedicated, operator: Exists}], containers: *gpu}}
- {apiVersion: v1, kind: Pod, metadata: {name: port}, spec: {nodeSelector: *main, containers: [{name: c, image: i, ports: [{containerPort: 80, hostPort: 80}]}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: no-claim}, spec: {containers: *idle, volumes: [{name: v, persistentVolumeClaim: {claimName: gone}}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: far-volume}, spec: {containers: *idle, volumes: [{name: v, persistentVolumeClaim: {claimName: north}}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: no-class}, spec: {containers: *idle, resourceClaims: [{name: link, resourceClaimName: link}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: gated}, spec: {containers: *idle, schedulingGates: [{name: example.com/quota}]}}
- apiVersion: v1
  kind: Pod
  metadata: {name: apart}
  spec:
    nodeSelector: *main
    containers: *idle
    affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {matchLabels: {app: web}}, topologyKey: kubernetes.io/hostname}]}}
- apiVersion: v1
  kind: Pod
  metadata: {name: lonely}
  spec:
    containers: *idle
    affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {matchLabels: {app: cache}}, topologyKey: kubernetes.io/hostname}]}}
- apiVersion: v1
  kind: Pod
  metadata: {name: skewed, labels: {app: web}}
  spec:
    containers: *idle
    topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]
