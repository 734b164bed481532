# A small shop: four nodes in two zones, what runs on them, and what is waiting.
apiVersion: v1
kind: NodeList
items:
- metadata:
    name: east-1
    labels: {kubernetes.io/hostname: east-1, topology.kubernetes.io/zone: east, disk: ssd}
  status: {capacity: {cpu: "4", memory: 16Gi, pods: "110"}}
- metadata:
    name: east-2
    labels: {kubernetes.io/hostname: east-2, topology.kubernetes.io/zone: east, disk: hdd}
  status: {capacity: {cpu: "4", memory: 16Gi, pods: "110"}}
- metadata:
    name: west-1
    labels: {kubernetes.io/hostname: west-1, topology.kubernetes.io/zone: west, disk: ssd}
  status: {capacity: {cpu: "4", memory: 16Gi, pods: "110"}}
- metadata:
    name: west-gpu
    labels: {kubernetes.io/hostname: west-gpu, topology.kubernetes.io/zone: west, disk: ssd}
  spec:
    taints: [{key: dedicated, value: gpu, effect: NoSchedule}]
  status: {capacity: {cpu: "8", memory: 64Gi, pods: "110", nvidia.com/gpu: "1"}}
---
# The database's disk is in the west.
apiVersion: v1
kind: PersistentVolume
metadata:
  name: db-disk
  labels: {topology.kubernetes.io/zone: west}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: db-data
  namespace: shop
  annotations: {pv.kubernetes.io/bind-completed: "yes"}
spec: {volumeName: db-disk}
---
# Having a UID, this is part of the cluster and not a question.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: logs, namespace: kube-system, uid: logs}
spec:
  selector: {matchLabels: {app: logs}}
  template:
    metadata: {labels: {app: logs}}
    spec:
      nodeSelector: {disk: hdd}
      containers: [{name: logs, image: logs, resources: {requests: {cpu: 200m}}}]
---
# Running pods.
apiVersion: v1
kind: PodList
items:
- metadata:
    name: logs-x7k2p
    namespace: kube-system
    labels: {app: logs}
    ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: logs, uid: logs, controller: true}]
  spec:
    nodeName: east-2
    nodeSelector: {disk: hdd}
    containers: [{name: logs, image: logs, resources: {requests: {cpu: 200m}}}]
- metadata:
    name: db
    namespace: shop
    labels: {app: db}
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: db, uid: db, controller: true}]
  spec:
    nodeName: west-1
    nodeSelector: {disk: ssd}
    volumes: [{name: data, persistentVolumeClaim: {claimName: db-data}}]
    containers: [{name: db, image: db, resources: {requests: {cpu: "2", memory: 8Gi}}}]
- metadata:
    name: web-1
    namespace: shop
    labels: {app: web}
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: web, controller: true}]
  spec:
    nodeName: east-1
    containers: [{name: web, image: web, resources: {requests: {cpu: "1", memory: 1Gi}}}]
- metadata:
    name: search
    namespace: shop
    labels: {app: search}
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: search, uid: search, controller: true}]
  spec:
    nodeName: east-2 # which had an SSD when this pod was placed
    nodeSelector: {disk: ssd}
    containers: [{name: search, image: search, resources: {requests: {cpu: "1", memory: 4Gi}}}]
---
# Fits, and would rather be near the database.
apiVersion: v1
kind: Pod
metadata: {name: web-2, namespace: shop, uid: web-2, labels: {app: web}}
spec:
  affinity:
    podAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
      - weight: 50
        podAffinityTerm: {labelSelector: {matchLabels: {app: db}}, topologyKey: topology.kubernetes.io/zone}
  containers: [{name: web, image: web, resources: {requests: {cpu: "1", memory: 1Gi}}}]
---
# A slip of case.
apiVersion: v1
kind: Pod
metadata: {name: cache, namespace: shop, uid: cache, labels: {app: cache}}
spec:
  nodeSelector: {disk: SSD}
  containers: [{name: cache, image: cache, resources: {requests: {cpu: 500m, memory: 2Gi}}}]
---
# Only the tainted node has room.
apiVersion: v1
kind: Pod
metadata: {name: report, namespace: shop, uid: report, labels: {app: report}}
spec:
  containers: [{name: report, image: report, resources: {requests: {cpu: 3500m, memory: 2Gi}}}]
---
# One replica a node, and one replica too many.
apiVersion: apps/v1
kind: Deployment
metadata: {name: checkout, namespace: shop}
spec:
  replicas: 4
  selector: {matchLabels: {app: checkout}}
  template:
    metadata: {labels: {app: checkout}}
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - {labelSelector: {matchLabels: {app: checkout}}, topologyKey: kubernetes.io/hostname}
      containers: [{name: checkout, image: checkout, resources: {requests: {cpu: 500m, memory: 512Mi}}}]
