// Package locate finds the real kubeadm and remembers its version. Start at [Find].
package locate

import (
	"debug/buildinfo"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	shimProgram = "github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim"

	// viaVar lists the programs through which a call has come, so that a wrapper which runs
	// `kubeadm` again is not taken for the real one a second time.
	viaVar = "KUBEADM_SHIM_VIA"
)

// ErrNotFound is wrapped by the error for a kubeadm that is not there. Any other error of Find is
// for one that cannot be run.
var ErrNotFound = errors.New("no kubeadm was found")

var errIsShim = errors.New("is kubeadm-shim, not the real kubeadm")

// A Kubeadm is a program that is taken for the real kubeadm.
type Kubeadm struct {
	Path    string
	Version string // From the cache; otherwise empty.

	stat  unix.Stat_t
	cache Cache
}

// Find returns the program at path, or if path is empty or a bare name, the first on PATH that is not a shim.
func Find(path string, cache Cache) (*Kubeadm, error) {
	name := "kubeadm"
	if strings.Contains(path, "/") {
		path, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		switch k, err := inspect(path, cache); {
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, errIsShim):
			return nil, fmt.Errorf("%w: %w", ErrNotFound, err)
		case err != nil || !k.passed():
			return k, err
		}
	} else if path != "" {
		name = path
	}
	return search(name, os.Getenv("PATH"), cache)
}

func search(name, pathList string, cache Cache) (*Kubeadm, error) {
	var unusable error
	note := ""
	for dir := range strings.SplitSeq(pathList, ":") {
		if !filepath.IsAbs(dir) {
			continue
		}
		switch k, err := inspect(filepath.Join(dir, name), cache); {
		case err == nil && k.passed():
			note = ", other than " + k.Path + ", which called kubeadm again"
		case err == nil:
			return k, nil
		case errors.Is(err, unix.EACCES) && unusable == nil && unix.Access(dir, unix.X_OK) == nil:
			unusable = err
		}
	}
	if unusable != nil {
		return nil, unusable
	}
	return nil, fmt.Errorf("%w on PATH (%s)%s", ErrNotFound, pathList, note)
}

func inspect(path string, cache Cache) (*Kubeadm, error) {
	k := &Kubeadm{Path: path, cache: cache}
	err := unix.Stat(path, &k.stat)
	switch {
	case err != nil:
	case k.stat.Mode&unix.S_IFMT != unix.S_IFREG:
		err = unix.EISDIR
	case isSelf(&k.stat):
		err = errIsShim
	default:
		// Only a real kubeadm that could be run is ever in the cache.
		k.Version = cache.get(k)
		if k.Version != "" {
			return k, nil
		}
		if err = unix.Access(path, unix.X_OK); err == nil && IsShim(path) {
			err = errIsShim
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return k, nil
}

func isSelf(st *unix.Stat_t) bool {
	var self unix.Stat_t
	return unix.Stat("/proc/self/exe", &self) == nil && self.Dev == st.Dev && self.Ino == st.Ino
}

// IsShim reports whether the program at path is any build of kubeadm-shim.
func IsShim(path string) bool {
	info, err := buildinfo.ReadFile(path)
	return err == nil && info.Path == shimProgram
}

// IsWrapper reports whether the program is anything but a Go program, which kubeadm is.
func (k *Kubeadm) IsWrapper() bool {
	_, err := buildinfo.ReadFile(k.Path)
	return err != nil || k.isLauncher()
}

// isLauncher reports whether the path leads to a program that picks what to run by its own name.
func (k *Kubeadm) isLauncher() bool {
	target, _ := filepath.EvalSymlinks(k.Path)
	return slices.Contains([]string{"snap", "mise", "aqua-proxy", "busybox"}, filepath.Base(target))
}

func (k *Kubeadm) id() string {
	return strconv.FormatUint(uint64(k.stat.Dev), 16) + "-" + strconv.FormatUint(k.stat.Ino, 16) //nolint:unconvert // Narrower on macOS.
}

func (k *Kubeadm) passed() bool { return slices.Contains(strings.Fields(os.Getenv(viaVar)), k.id()) }

// Environ returns the environment for running the program.
func (k *Kubeadm) Environ() []string {
	env := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, viaVar+"=") })
	return append(env, viaVar+"="+strings.TrimSpace(os.Getenv(viaVar)+" "+k.id()))
}
