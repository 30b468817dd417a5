package component

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// checked checks settings that are written as "--flag=value field=value", and returns them in that
// form, or else "refused". A warning adds " !".
func checked(t *testing.T, c Set, release, given string) string {
	setup := Setup{Component: c, Kubeadm: version(t, release), Release: version(t, release)}
	for word := range strings.FieldsSeq(given) {
		name, value, _ := strings.Cut(word, "=")
		name, isFlag := strings.CutPrefix(name, "--")
		setup.Settings = append(setup.Settings, &Setting{Name: name, Value: value, IsField: !isFlag})
	}
	report := setup.Check()
	if report.Problems != nil {
		return "refused"
	}
	var words []string
	for _, s := range setup.Settings {
		for _, left := range append([]Setting{*s}, s.Split...) {
			switch {
			case left.Dropped:
			case left.IsField:
				words = append(words, left.Name+"="+left.Value)
			default:
				words = append(words, "--"+left.Name+"="+left.Value)
			}
		}
	}
	if report.Warnings != nil {
		words = append(words, "!")
	}
	return strings.Join(words, " ")
}

func TestCheck(t *testing.T) {
	const same = "same"
	for _, c := range []struct {
		of                   Set
		release, given, want string
	}{
		// Flags.
		{APIServer, "1.34.3", "--insecure_port=0", ""},
		{APIServer, "1.34.3", "--made-up=1", "--made-up=1 !"},
		{APIServer, "1.99.0", "--made-up=1", same},
		{Kubelet, "1.13.12", "--cadvisor-port=0", "refused"},
		{Kubelet, "1.34.3", "--api_servers=a", "refused"},
		{Scheduler, "1.34.3", "--cadvisor-port=0", "--cadvisor-port=0 !"},
		{APIServer, "1.34.3", "--log-file=a --logtostderr=false", "refused"},
		{ControllerManager, "1.34.3", "--experimental-cluster-signing-duration=60m --cluster-signing-duration=1h", "--cluster-signing-duration=1h"},
		{ControllerManager, "1.34.3", "--experimental-cluster-signing-duration=2h --cluster-signing-duration=1h", "refused"},
		{APIServer, "1.34.3", "--min-compatibility-version=1.33", "refused"},
		{APIServer, "1.35.0", "--min-compatibility-version=1.34", same},
		{APIServer, "1.35.0", "--tls-curve-preferences=23", "refused"},
		{ControllerManager, "1.36.0", "--concurrent-resourceclaim-syncs=9", same},
		{ControllerManager, "1.36.0", "--concurrent-disruption-syncs=9", "refused"},

		{Kubelet, "1.23.5", "--container-log-max-files=1", same},
		{Kubelet, "1.24.3", "--container-log-max-files=1", "refused"},
		{Kubelet, "1.24.3", "--container-log-max-files=2", same},

		// In-tree cloud providers.
		{ControllerManager, "1.25.3", "--cloud-provider=aws", same},
		{ControllerManager, "1.29.4", "--cloud-provider=aws --feature-gates=DisableCloudProviders=false", "refused"},
		{ControllerManager, "1.29.4", "--cloud-provider=vsphere --feature-gates=DisableCloudProviders=false", same},
		{ControllerManager, "1.29.4", "--cloud-provider=vsphere", "refused"},
		{ControllerManager, "1.30.3", "--cloud-provider=vsphere --feature-gates=DisableCloudProviders=false", "refused"},
		{ControllerManager, "1.30.3", "--cloud-provider=gce --feature-gates=DisableCloudProviders=false", same},
		{ControllerManager, "1.31.4", "--cloud-provider=gce", "refused"},
		{ControllerManager, "1.34.3", "--cloud-provider=external", same},

		// Gates.
		{Scheduler, "1.34.3", "--feature-gates=CSIMigration=true,NodeSwap=true", "--feature-gates=NodeSwap=true"},
		{Scheduler, "1.34.3", "--feature-gates=CSIMigration=false", "refused"},
		{Scheduler, "1.23.5", "--feature-gates=SidecarContainers=false", ""},
		{Scheduler, "1.23.5", "--feature-gates=SidecarContainers=true", "refused"},
		{Scheduler, "1.34.3", "--feature-gates=AllAlpha=true", same},
		{Scheduler, "1.36.3", "--feature-gates=AllAlpha=true", same},
		{Scheduler, "1.37.2", "--feature-gates=AllAlpha=true", "refused"},
		{Scheduler, "1.37.2", "--feature-gates=AllAlpha=true,AllBeta=true", same},
		{Kubelet, "1.34.3", "featureGates.SidecarContainers=false --feature-gates=SidecarContainers=true", same},
		{APIServer, "1.31.4", "--emulated-version=1.30", "refused"},
		{Scheduler, "1.34.3", "--emulated-version=1.32 --feature-gates=DRAExtendedResource=true", "refused"},
		{Scheduler, "1.34.3", "--emulated-version=1.32 --feature-gates=DRAExtendedResource=false", "--emulated-version=1.32"},

		// Items that switch something on or off.
		{APIServer, "1.34.3", "--disable-admission-plugins=PodSecurityPolicy", ""},
		{APIServer, "1.34.3", "--enable-admission-plugins=PodSecurityPolicy", "refused"},
		{APIServer, "1.34.3", "--runtime-config=batch/v2alpha1=false,api/all=true", "--runtime-config=api/all=true"},
		{APIServer, "1.34.3", "--runtime-config=settings.k8s.io/v1alpha1/podpresets", "refused"},
		{ControllerManager, "1.25.3", "--controllers=*,-token-cleaner-controller", "--controllers=*,-tokencleaner"},
		{ControllerManager, "1.37.0", "--controllers=*,-route", "--controllers=*"},
		{ControllerManager, "1.37.0", "--controllers=*,route", "refused"},

		// Labels.
		{Kubelet, "1.15.0", "--node-labels=node-role.kubernetes.io/worker=", same},
		{Kubelet, "1.34.3", "--node-labels=node-role.kubernetes.io/worker=", "refused"},
		{Kubelet, "1.34.3", "--node-labels=a=b,node.kubernetes.io/c=d,topology.kubernetes.io/zone=e,notkubernetes.io/f=g", same},

		// Fields that kubeadm would leave out.
		{Kubelet, "1.21.2", "seccompDefault=true", "refused"},
		{Kubelet, "1.21.2", "seccompDefault=false", same},
		{Kubelet, "1.23.5", "containerLogMaxWorkers=2", "containerLogMaxWorkers=2 !"},

		// Settings that need a gate.
		{Kubelet, "1.23.5", "seccompDefault=true", "refused"},
		{Kubelet, "1.23.5", "seccompDefault=true featureGates.SeccompDefault=true", same},
		{Kubelet, "1.25.3", "seccompDefault=true", same},
		{Proxy, "1.29.4", "mode=nftables", "refused"},
		{Proxy, "1.31.4", "mode=nftables", same},

		// Clashes.
		{APIServer, "1.34.3", "--authorization-config=a", same},
		{APIServer, "1.34.3", "--authorization-config=a --authorization-mode=RBAC", "refused"},
		{APIServer, "1.34.3", "--disable-admission-plugins=NodeRestriction", "refused"},
		{APIServer, "1.34.3", "--disable-admission-plugins=NodeRestriction --enable-admission-plugins=AlwaysPullImages", same},
		{Etcd, "1.34.3", "--discovery-srv=example.org", "refused"},

		// etcd's two spellings.
		{Etcd, "1.34.3", "--experimental-watch-progress-notify-interval=1s", "--watch-progress-notify-interval=1s"},
		{Etcd, "1.33.4", "--watch-progress-notify-interval=1s", "--experimental-watch-progress-notify-interval=1s"},
		{Etcd, "1.34.3", "--experimental-initial-corrupt-check=false", "--feature-gates=InitialCorruptCheck=false"},
		{Etcd, "1.34.3", "--experimental-compact-hash-check-enabled=true", same},
		{Etcd, "1.37.0", "--experimental-compact-hash-check-enabled=true", "--feature-gates=InitialCorruptCheck=true,CompactHashCheck=true"},
		{Etcd, "1.33.4", "--feature-gates=CompactHashCheck=true", "--experimental-compact-hash-check-enabled=true"},
		{Etcd, "1.34.3", "--experimental-initial-corrupt-check=false --feature-gates=InitialCorruptCheck=true", "refused"},
	} {
		if c.want == same {
			c.want = c.given
		}
		assert.Equal(t, c.want, checked(t, c.of, c.release, c.given), "%s %s with %s", c.of, c.release, c.given)
	}
}
