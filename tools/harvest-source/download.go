package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// download puts modules in Go's module cache, and returns the directory of each by import path.
func download(modules []module) (map[string]string, error) {
	cmd := exec.Command("go", "mod", "download", "-json")
	for _, m := range modules {
		cmd.Args = append(cmd.Args, m.String())
	}
	cmd.Dir = os.TempDir() // Outside this module, so that its go.sum stays as it is.
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("go mod download: %w\n%s", err, out)
	}
	dirs := map[string]string{}
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var downloaded struct{ Path, Dir string }
		if err := decoder.Decode(&downloaded); err != nil {
			return nil, fmt.Errorf("go mod download: %w", err)
		}
		dirs[downloaded.Path] = downloaded.Dir
	}
	// Up to 1.14, Kubernetes' own module holds those that are published apart later.
	if dir, isKubernetes := dirs["k8s.io/kubernetes"]; isKubernetes && len(modules) == 1 {
		inner, _ := filepath.Glob(filepath.Join(dir, "staging", "src", "k8s.io", "*"))
		for _, dir := range inner {
			dirs["k8s.io/"+filepath.Base(dir)] = dir
		}
	}
	return dirs, nil
}
