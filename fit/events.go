package fit

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Set adds or updates a Node, Pod, Namespace, Service, ReplicationController,
// ReplicaSet, StatefulSet, PersistentVolume or PersistentVolumeClaim. Any other
// type gives ErrUnsupportedKind. Objects may come in any order, and for one
// object the last call wins. Setting a pod that is finished or has no node
// removes it. Set keeps no reference to the object, and on an error changes
// nothing.
func (s *state) Set(object runtime.Object) error {
	key, uid, err := identify(object)
	if err != nil {
		return err
	}
	if pod, ok := object.(*corev1.Pod); ok {
		err = s.setPod(key, pod)
	} else {
		var r record
		if r, err = readRecord(object, uid == ""); err == nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			hash := hashUID(uid)
			s.putRecord(key, &hash, r)
		}
	}
	if err != nil {
		return key.wrap(err)
	}
	return nil
}

// Delete removes an object. It reads only the type, namespace, name and UID,
// and does nothing if the object is unknown or is stored with another UID. An
// empty UID matches any. The pods of a deleted node count again if it returns.
func (s *state) Delete(object runtime.Object) error {
	key, uid, err := identify(object)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if key.kind == podKind {
		if id := s.index.FindPod(key.namespace, key.name); id >= 0 && sameUID(s.ledger.get(id).uid, hashUID(uid)) {
			s.removePod(id)
		}
	} else if stored := s.uids.Get(key); stored != nil && sameUID(*stored, hashUID(uid)) {
		s.putRecord(key, nil, record{})
	}
	return nil
}

func sameUID(a, b uint64) bool { return a == b || a == 0 || b == 0 }
