package volumes

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	translation "k8s.io/csi-translation-lib"
	"k8s.io/csi-translation-lib/plugins"
	"k8s.io/klog/v2"

	"github.com/podfit/podfit/internal/rules/nodeaffinity"
)

// inTreePlugins are the volume types built into Kubernetes that the scheduler
// translates to CSI. The library knows more.
var inTreePlugins = []string{
	plugins.AWSEBSInTreePluginName, plugins.GCEPDInTreePluginName, plugins.AzureDiskInTreePluginName,
	plugins.CinderInTreePluginName, plugins.PortworxVolumePluginName,
}

var (
	translator translation.CSITranslator
	silent     klog.Logger
)

// A migration is an in-tree volume as a node sees it whose CSI driver has taken
// the plugin over. Its topology keys may be the driver's.
type migration struct {
	plugin   string
	affinity nodeaffinity.Required
	failed   bool // the scheduler gives up on a pod that has it, on such a node
}

func translateVolume(pv *corev1.PersistentVolume) (disk, *migration) {
	if !translator.IsPVMigratable(pv) {
		return disk{}, nil
	}
	plugin, _ := translator.GetInTreePluginNameFromSpec(pv, nil)
	if !slices.Contains(inTreePlugins, plugin) {
		return disk{}, nil
	}
	translated, err := translator.TranslateInTreePVToCSI(silent, pv)
	if err != nil {
		return disk{}, &migration{plugin, affinityOf(pv), true}
	}
	return translatedDisk(translated, plugin), &migration{plugin: plugin, affinity: affinityOf(translated)}
}

// translateInline returns the zero disk for a volume that no CSI driver attaches.
func translateInline(v *corev1.Volume, namespace string) (disk, error) {
	// The translator takes long to say no to the token that every pod has.
	inTree := v.AWSElasticBlockStore != nil || v.AzureDisk != nil || v.AzureFile != nil || v.Cinder != nil ||
		v.GCEPersistentDisk != nil || v.PortworxVolume != nil || v.VsphereVolume != nil
	if !inTree || !translator.IsInlineMigratable(v) {
		return disk{}, nil
	}
	plugin, _ := translator.GetInTreePluginNameFromSpec(nil, v)
	if !slices.Contains(inTreePlugins, plugin) {
		return disk{}, nil
	}
	translated, err := translator.TranslateInTreeInlineVolumeToCSI(silent, v, namespace)
	if err != nil {
		return disk{}, err
	}
	return translatedDisk(translated, plugin), nil
}

func translatedDisk(pv *corev1.PersistentVolume, plugin string) disk {
	return disk{diskID{driver: pv.Spec.CSI.Driver, handle: pv.Spec.CSI.VolumeHandle}, plugin}
}

// driverOf returns the CSI driver that attaches a provisioner's volumes, or "", and
// the provisioner again if it is an in-tree plugin.
func driverOf(provisioner string) (driver, plugin string) {
	switch {
	case slices.Contains(inTreePlugins, provisioner):
		driver, _ = translator.GetCSINameFromInTreeName(provisioner)
		return driver, provisioner
	case provisioner == noProvisioner || translator.IsMigratableIntreePluginByName(provisioner):
		return "", ""
	}
	return provisioner, ""
}
