# What the fake server holds. Nothing that reads SECRET may reach a dump.
{apiVersion: v1, kind: NamespaceList, items: [{metadata: {name: shop, uid: shop}}, {metadata: {name: lab, uid: lab}}]}
---
apiVersion: v1
kind: NodeList
items:
- metadata: {name: a, uid: a, labels: {kubernetes.io/hostname: a, disk: ssd}, annotations: {note: SECRET}}
  status: {allocatable: {cpu: 4, pods: 9}, addresses: [{type: ExternalIP, address: SECRET}]}
- metadata: {name: b, uid: b, labels: {kubernetes.io/hostname: b}}
  status: {allocatable: {cpu: 2, pods: 9}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk, uid: disk}, spec: {mountOptions: [SECRET], nfs: {server: SECRET, path: /}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, namespace: shop, uid: data, annotations: {pv.kubernetes.io/bind-completed: "yes"}}
spec: {volumeName: disk}
---
apiVersion: v1
kind: List
items:
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, namespace: shop, uid: web, annotations: {kubectl.kubernetes.io/last-applied-configuration: SECRET}}
  spec: &web
    replicas: 3
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: &containers
        - {name: c, image: i, args: [SECRET], env: [{name: A, value: SECRET}], resources: {requests: {cpu: 3}}}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: web-1, namespace: shop, uid: web-1, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, uid: web, controller: true}]}
  spec: *web
- apiVersion: v1
  kind: PodList
  items:
  - metadata:
      <<: &replica
        namespace: shop
        labels: {app: web}
        ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-1, uid: web-1, controller: true}]
      name: web-1-a
      uid: web-1-a
    spec: {nodeName: a, containers: *containers}
    status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
  - {metadata: {<<: *replica, name: web-1-b, uid: web-1-b}, spec: {containers: *containers}}
  - {metadata: {<<: *replica, name: web-1-c, uid: web-1-c}, spec: {containers: *containers}}
  - metadata: {name: db, namespace: shop, uid: db, labels: {app: db}}
    spec: {containers: [{name: c, image: i}], volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]}
  - {metadata: {name: trial, namespace: lab, uid: trial}, spec: {containers: [{name: c, image: i}]}}
