// Package etcdbin gives the tools and tests of this checkout the real etcd programs that the lab uses.
package etcdbin

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/repo"
)

const cacheVar = "LAB_CACHE"

func cache() string {
	dir := cmp.Or(os.Getenv(cacheVar), filepath.Join(os.Getenv("HOME"), ".cache", "kubeadm-lab"))
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return dir
	}
	return absolute
}

// ExportCache lets Find work on a throwaway host, which has another home directory.
// A program calls it before it starts one.
func ExportCache() { _ = os.Setenv(cacheVar, cache()) }

// Find returns the path of an etcd that Get has fetched. The version is "3.6" or "3.6.5".
func Find(version string) (path string, found bool) {
	for _, dir := range []string{"etcd-" + version, "etcd-" + version + ".*"} {
		paths, _ := filepath.Glob(filepath.Join(cache(), dir, "etcd"))
		if paths != nil {
			return paths[len(paths)-1], true
		}
	}
	return "", false
}

// getScript runs the lab's own code, which prints the path of etcd first.
const getScript = `
set -euo pipefail
here=$1
say() { echo "$*" >&2; }
die() { say "$*"; exit 1; }
source "$here/lib/tools.sh"
source "$here/lib/etcd.sh"
mkdir -p "$LAB_CACHE"
etcd_programs "$2.0"
`

// Get fetches the etcd of a minor release, such as "3.6", unless it is there. It returns the path.
func Get(minor string) (string, error) {
	cmd := exec.Command("bash", "-c", getScript, "bash", repo.Path("e2e", "lab"), minor)
	cmd.Env = append(os.Environ(), cacheVar+"="+cache())
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("get etcd %s: %w", minor, err)
	}
	path, _, _ := strings.Cut(string(out), "\n")
	return path, nil
}
