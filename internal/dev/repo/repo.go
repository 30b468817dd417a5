// Package repo locates files of this checkout for its tools and tests.
package repo

import (
	"os"
	"path/filepath"
	"sync"
)

var root = sync.OnceValue(func() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	panic("run this from inside the kubeadm-shim checkout")
})

// Path joins elem to the top directory of the checkout that holds the working directory.
func Path(elem ...string) string {
	return filepath.Join(append([]string{root()}, elem...)...)
}
