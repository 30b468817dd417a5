// Package kubebin keeps real Kubernetes releases for the tools and tests of this checkout.
package kubebin

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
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

// Get installs a release unless it is there, and returns the path of its kubeadm. conda-forge has the
// kubelet and the control plane too, but not every release; the official download is kubeadm alone.
func Get(release string) (string, error) { return get(release, officialDownloads) }

func get(release, downloads string) (string, error) {
	path, ok := Kubeadm(release)
	if ok {
		return path, nil
	}
	condaErr := installFromConda(release)
	if condaErr == nil {
		return path, nil
	}
	fmt.Fprintf(os.Stderr, "Downloading kubeadm %s\n", release)
	if err := download(fmt.Sprintf("%s/v%s/bin/linux/%s/kubeadm", downloads, release, runtime.GOARCH), path); err != nil {
		return "", errors.Join(condaErr, err)
	}
	return path, nil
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

// download saves the program at url as path, if it has the checksum published beside it.
func download(url, path string) error {
	published, err := fetch(url + ".sha256")
	if err != nil {
		return err
	}
	program, err := fetch(url)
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

func fetch(url string) ([]byte, error) {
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
