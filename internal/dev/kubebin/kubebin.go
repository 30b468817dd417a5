// Package kubebin keeps real Kubernetes releases for the tools and tests of this checkout.
package kubebin

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/repo"
)

// Dir returns the directory of a release's programs, which need not exist yet.
// It is below $KUBE_BINS, or else below .cache in the checkout.
func Dir(release string) string {
	top := os.Getenv("KUBE_BINS")
	if top == "" {
		top = repo.Path(".cache", "kube-bins")
	}
	return filepath.Join(top, release, "bin")
}

// Kubeadm returns the path of a release's kubeadm, and whether it is there.
func Kubeadm(release string) (string, bool) {
	path := filepath.Join(Dir(release), "kubeadm")
	_, err := os.Stat(path)
	return path, err == nil
}

// programs are all that a node of the lab runs, but for kubectl.
var programs = []string{"kubeadm", "kubelet", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy"}

// Get installs a release's programs unless they are there.
func Get(release string) error { return get(release, programs, officialDownloads) }

// GetKubeadm is for callers that need no more. It returns the path.
func GetKubeadm(release string) (string, error) {
	path, _ := Kubeadm(release)
	return path, get(release, programs[:1], officialDownloads)
}

// get tries conda-forge, which lacks some releases, then the official download, and then builds the Go module.
func get(release string, wanted []string, downloads string) error {
	if len(missing(release, wanted)) == 0 {
		return nil
	}
	condaErr := installFromConda(release)
	if condaErr == nil {
		return nil
	}
	if len(wanted) > 1 { // conda-forge would have had it in another package.
		wanted = append(slices.Clip(wanted), "kubectl")
	}
	downloadErr := downloadAll(release, missing(release, wanted), downloads)
	if downloadErr == nil || errors.Is(downloadErr, errChecksum) {
		return downloadErr
	}
	if err := build(release, missing(release, wanted)); err != nil {
		return errors.Join(condaErr, downloadErr, err)
	}
	return nil
}

func missing(release string, wanted []string) []string {
	return slices.DeleteFunc(slices.Clone(wanted), func(program string) bool {
		_, err := os.Stat(filepath.Join(Dir(release), program))
		return err == nil
	})
}

func installFromConda(release string) error {
	if _, err := exec.LookPath("micromamba"); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "Installing Kubernetes %s from conda-forge\n", release)
	prefix := filepath.Dir(Dir(release))
	cmd := exec.Command("micromamba", "create", "--quiet", "--yes", "--prefix", prefix,
		"--root-prefix", filepath.Join(filepath.Dir(prefix), ".mamba"), "--channel", "conda-forge", "kubernetes-server="+release)
	cmd.Env = append(os.Environ(), "MAMBA_REGISTER_ENVS=false")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("micromamba: %w\n%s", err, out)
	}
	return nil
}
