package kubebin

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// build makes programs from the module k8s.io/kubernetes. All of a release take five to ten minutes on two cores.
func build(release string, programs []string) error {
	fmt.Fprintf(os.Stderr, "Building %s %s from its Go module\n", strings.Join(programs, ", "), release)
	if err := os.MkdirAll(Dir(release), 0o755); err != nil {
		return err
	}
	work, err := os.MkdirTemp(filepath.Dir(Dir(release)), "build")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)

	if err := writeModule(work, release); err != nil {
		return err
	}
	args := []string{"build", "-mod=mod", "-gcflags=all=-dwarf=false", "-ldflags=" + linkerFlags(release), "-o", "bin/"}
	for _, program := range programs {
		args = append(args, "k8s.io/kubernetes/cmd/"+program)
	}
	if _, err := runGo(work, args...); err != nil {
		return err
	}
	for _, program := range programs {
		if err := os.Rename(filepath.Join(work, "bin", program), filepath.Join(Dir(release), program)); err != nil {
			return err
		}
	}
	return nil
}

// writeModule makes a module that requires Kubernetes. That asks for its sister modules at v0.0.0, so this one pins each.
func writeModule(dir, release string) error {
	if _, err := runGo(dir, "mod", "init", "kubebin"); err != nil {
		return err
	}
	module := "k8s.io/kubernetes@v" + release
	path, err := runGo(dir, "list", "-m", "-f", "{{.GoMod}}", module)
	if err != nil {
		return err
	}
	upstream, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	args := []string{"mod", "edit", "-require", module}
	for _, sister := range regexp.MustCompile(`(\S+) => \./staging/`).FindAllSubmatch(upstream, -1) {
		args = append(args, "-replace", fmt.Sprintf("%s=%[1]s@v0%s", sister[1], strings.TrimPrefix(release, "1")))
	}
	_, err = runGo(dir, args...)
	return err
}

// linkerFlags give the programs their version.
func linkerFlags(release string) string {
	minor, _, _ := strings.Cut(strings.TrimPrefix(release, "1."), ".")
	flags := "-s -w"
	for _, pkg := range []string{"k8s.io/component-base/version", "k8s.io/client-go/pkg/version"} {
		for _, value := range []string{"gitVersion=v" + release, "gitMajor=1", "gitMinor=" + minor, "gitTreeState=clean"} {
			flags += " -X " + pkg + "." + value
		}
	}
	return flags
}

func runGo(dir string, args ...string) (string, error) {
	var complaints strings.Builder
	cmd := exec.Command("go", args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GOWORK=off", "CGO_ENABLED=0")
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", args[0], err, &complaints)
	}
	return strings.TrimSpace(string(out)), nil
}
