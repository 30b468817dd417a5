package goal

import (
	"cmp"
	"fmt"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

// filesOfRelease returns the snapshot's copy of each file that an upgrade writes anew. Certificates and kubeconfigs suit any release.
func (s restoration) filesOfRelease() map[string]string {
	files := map[string]string{}
	names := []string{facts.KubeletConfig, facts.KubeletEnv, facts.KubeletInstance}
	for _, component := range facts.StaticPods {
		names = append(names, facts.ManifestPath(component))
	}
	for _, name := range names {
		if copied := s.snapshot.Files[name]; copied != "" {
			files[name] = copied
		}
	}
	return files
}

func (s restoration) manifestsOfRelease() []step.Step {
	hold := step.HoldManifests{Copies: map[string]string{}, Release: s.snapshot.KubernetesVersion}
	for _, component := range facts.StaticPods {
		if copied := s.release[facts.ManifestPath(component)]; copied != "" {
			hold.Copies[component] = copied
		}
	}
	return when(len(hold.Copies) > 0, hold)
}

// checkCanGoBack refuses a snapshot that has not this node's manifests, and a machine that has other programs than it had then.
func (s restoration) checkCanGoBack(r Request) error {
	const hint = "use a snapshot that `kubeadm-shim ensure snapshot` took on this node"
	release := s.snapshot.KubernetesVersion
	for _, component := range facts.StaticPods {
		if s.release[facts.ManifestPath(component)] == "" || minorOf(release) == 0 {
			return failure.New(failure.BadSnapshot, "--with-version needs the manifests and the release of that time, and the snapshot lacks them", hint)
		}
	}
	if name := s.unheld.Name().OrZero(); name != "" && name != s.snapshot.Node {
		return failure.New(failure.BadSnapshot, "the snapshot has the manifests of "+s.snapshot.Node+", and this node is "+name, hint+", or run this there")
	}
	kubelet, then := s.machine.InstalledKubelet().OrZero(), cmp.Or(s.snapshot.KubeletVersion, release)
	if r.Kubeadm.Minor() != minorOf(release) || minorOf(kubelet) != minorOf(then) {
		return failure.New(failure.VersionSkew, fmt.Sprintf("the snapshot is of %s, and this machine has the kubeadm %s and the kubelet %s", release, cmp.Or(r.Kubeadm.String(), "of no release"), kubelet),
			"install the kubeadm "+release+" and the kubelet "+then+" first")
	}
	return nil
}

// checkRunsRelease is for a snapshot that has been restored here before, perhaps without its release.
func (s restoration) checkRunsRelease() error {
	running := facts.ImageVersion(s.unheld.Manifest(facts.APIServer).OrZero().Image).String()
	if s.release == nil || running == s.snapshot.KubernetesVersion {
		return nil
	}
	return failure.New(failure.VersionSkew, fmt.Sprintf("%s has been restored here before, and this node runs %s, not its %s", s.snapshot.Path, running, s.snapshot.KubernetesVersion),
		"to go back to it once more, and lose all that was written since, pass --again")
}
