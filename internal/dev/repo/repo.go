// Package repo locates files of this checkout for its tools and tests.
package repo

import (
	"os"
	"path/filepath"
	"sync"
)

// Root returns the top directory of the checkout that holds the working directory, or "".
var Root = sync.OnceValue(func() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	return ""
})

// Path joins elem to Root.
func Path(elem ...string) string {
	if Root() == "" {
		panic("run this from inside the kubeadm-shim checkout")
	}
	return filepath.Join(append([]string{Root()}, elem...)...)
}
