package accepted

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/repo"
)

func path(component, version string) string {
	return repo.Path("fixtures", "components", component, version+".txt")
}

// Versions lists the recorded versions of a component, oldest first.
func Versions(component string) []string {
	files, _ := filepath.Glob(path(component, "*"))
	versions := make([]string, len(files))
	for i, file := range files {
		versions[i] = strings.TrimSuffix(filepath.Base(file), ".txt")
	}
	SortVersions(versions)
	return versions
}

// SortVersions puts versions in order, oldest first.
func SortVersions(versions []string) {
	slices.SortFunc(versions, func(a, b string) int { return slices.Compare(numbers(a), numbers(b)) })
}

func numbers(version string) []int {
	var all []int
	for part := range strings.SplitSeq(version, ".") {
		n, _ := strconv.Atoi(part)
		all = append(all, n)
	}
	return all
}

// Load returns the recording of one version of a component.
func Load(component, version string) (Recording, error) {
	file := path(component, version)
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	recording, err := Parse(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return recording, nil
}

// Save writes r as the recording of one version of a component.
func (r Recording) Save(component, version string) error {
	file := path(component, version)
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	header := fmt.Sprintf("# Recorded from %s %s by `make harvest`. A name with no line was not probed.\n", component, version)
	return os.WriteFile(file, []byte(header+r.String()), 0o644)
}
