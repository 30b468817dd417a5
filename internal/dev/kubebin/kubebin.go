// Package kubebin keeps real Kubernetes releases for the tools and tests of this checkout.
package kubebin

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/repo"
)

const officialDownloads = "https://dl.k8s.io/release"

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

// Get installs a release unless it is there, and returns the path of its kubeadm. With
// micromamba that brings the kubelet and the control plane too; the download is kubeadm alone.
func Get(release string) (string, error) {
	path, ok := Kubeadm(release)
	if ok {
		return path, nil
	}
	if _, err := exec.LookPath("micromamba"); err != nil {
		fmt.Fprintf(os.Stderr, "Downloading kubeadm %s\n", release)
		return path, download(fmt.Sprintf("%s/v%s/bin/linux/%s/kubeadm", officialDownloads, release, runtime.GOARCH), path)
	}
	fmt.Fprintf(os.Stderr, "Installing Kubernetes %s from conda-forge\n", release)
	prefix := filepath.Dir(Dir(release))
	cmd := exec.Command("micromamba", "create", "--quiet", "--yes", "--prefix", prefix,
		"--root-prefix", filepath.Join(filepath.Dir(prefix), ".mamba"), "--channel", "conda-forge", "kubernetes-server="+release)
	cmd.Env = append(os.Environ(), "MAMBA_REGISTER_ENVS=false")
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("micromamba: %w\n%s", err, out)
	}
	return path, nil
}

// download saves the program at url as path, if it has the checksum published beside it.
func download(url, path string) error {
	published, err := get(url + ".sha256")
	if err != nil {
		return err
	}
	program, err := get(url)
	if err != nil {
		return err
	}
	want, _, _ := strings.Cut(strings.TrimSpace(string(published)), " ")
	if sum := sha256.Sum256(program); hex.EncodeToString(sum[:]) != want {
		return fmt.Errorf("%s has the checksum %x, not the published %s", url, sum, want)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(path+".part", program, 0o755); err != nil {
		return err
	}
	return os.Rename(path+".part", path)
}

func get(url string) ([]byte, error) {
	resp, err := http.Get(url)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", url, resp.Status)
	}
	return io.ReadAll(resp.Body)
}
