package kinds

// The fields that podfit reads, in the notation of [Fields]. Where people put
// secrets, as in containers and annotations, only what is listed is kept.
const (
	metadata = `
		metadata {
			name generateName namespace uid resourceVersion generation creationTimestamp deletionTimestamp
			labels ownerReferences
			annotations {
				pv.kubernetes.io/ volume.kubernetes.io/ volume.beta.kubernetes.io/ resource.kubernetes.io/
				storageclass.kubernetes.io/ storageclass.beta.kubernetes.io/ storage.alpha.kubernetes.io/
				scheduler.alpha.kubernetes.io/ kubernetes.io/config.mirror kubernetes.io/config.source
				cluster-autoscaler.kubernetes.io/ karpenter.sh/do-not-disrupt karpenter.sh/do-not-evict
				controller.kubernetes.io/pod-deletion-cost deployment.kubernetes.io/
				deprecated.daemonset.template.generation batch.kubernetes.io/job-completion-index
				kubectl.kubernetes.io/restartedAt podfit/
			}
		} `

	node = `
		spec { unschedulable taints podPreemptionPolicy }
		status {
			capacity allocatable images declaredFeatures volumesAttached
			conditions { type status reason message }
			nodeInfo { kubeletVersion operatingSystem }
		}`

	container = `
		name image resources restartPolicy restartPolicyRules
		ports { containerPort hostPort hostIP protocol }
		volumeMounts { name bindMountOptions }`

	// Of a volume that is tied to no node, only the type is kept.
	volumeSource = `
		* -mountOptions
		configMap { } secret { } projected { } downwardAPI { } gitRepo { } hostPath { }
		nfs { } cephfs { } glusterfs { } quobyte { } scaleIO { } storageos { }
		flexVolume { driver } csi { driver volumeHandle } cinder { * -secretRef }
		iscsi { iqn readOnly } rbd { monitors image pool readOnly }
		ephemeral { volumeClaimTemplate {` + metadata + `spec } }`

	podSpec = `
		spec {
			nodeName nodeSelector affinity tolerations topologySpreadConstraints
			schedulerName schedulingGates schedulingGroup workloadRef priority priorityClassName preemptionPolicy
			runtimeClassName os overhead resources resourceClaims hostNetwork hostUsers
			restartPolicy activeDeadlineSeconds
			containers {` + container + `}
			initContainers {` + container + `}
			ephemeralContainers { name volumeMounts { name bindMountOptions } }
			volumes {` + volumeSource + `}
		}`

	pod = podSpec + `
		status {
			phase startTime nominatedNodeName qosClass resize resources allocatedResources
			conditions { type status reason message lastTransitionTime }
			containerStatuses { name resources allocatedResources restartCount }
			initContainerStatuses { name resources allocatedResources restartCount }
			resourceClaimStatuses extendedResourceClaimStatus nodeAllocatableResourceClaimStatuses
		}`

	workload = `
		spec {
			* replicas selector strategy updateStrategy podManagementPolicy paused parallelism completions suspend
			template {` + metadata + podSpec + `}
			volumeClaimTemplates {` + metadata + `spec }
		}
		status { * conditions { type status reason } }`

	resourceClaim = `
		spec { devices { * -config } }
		status { * allocation { * devices { * -config } } devices { * -data -networkData } }`
)
