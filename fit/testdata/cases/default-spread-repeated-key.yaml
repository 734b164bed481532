# Rule: every requirement of a controller's selector counts for default spreading, even two on one key.
# Both selectors here contradict themselves, so neither pod on n1 is a peer and the nodes tie.
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}, status: {allocatable: {pods: '110'}}}
- {apiVersion: v1, kind: Node, metadata: {name: n2, labels: {kubernetes.io/hostname: n2}}, status: {allocatable: {pods: '110'}}}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: exists, namespace: default, uid: rs-exists}
  spec:
    selector:
      matchExpressions:
      - {key: app, operator: Exists}
      - {key: app, operator: DoesNotExist}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: not-in, namespace: default, uid: rs-not-in}
  spec:
    selector:
      matchExpressions:
      - {key: app, operator: NotIn, values: [web]}
      - {key: app, operator: In, values: [web]}
- apiVersion: v1
  kind: Pod
  metadata: {name: db-0, namespace: default, uid: db-0, labels: {app: db}}
  spec: {nodeName: n1, containers: [{name: c, image: registry.example/app:1}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: db-1, namespace: default, uid: db-1, labels: {app: db}}
  spec: {nodeName: n1, containers: [{name: c, image: registry.example/app:1}]}
- apiVersion: v1
  kind: Pod
  metadata:
    name: exists
    namespace: default
    uid: exists
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: exists, uid: rs-exists, controller: true}]
  spec: {containers: [{name: c, image: registry.example/app:1}]}
- apiVersion: v1
  kind: Pod
  metadata:
    name: not-in
    namespace: default
    uid: not-in
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: not-in, uid: rs-not-in, controller: true}]
  spec: {containers: [{name: c, image: registry.example/app:1}]}
