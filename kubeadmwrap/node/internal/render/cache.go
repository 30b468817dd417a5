package render

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
)

const (
	runDir = "/run/kubeadm-shim"

	// Dir holds the workshops, and the renderings of this boot.
	Dir            = runDir + "/rendered"
	workshopPrefix = "root-"

	// cacheFormat has to change whenever the same input would be rendered differently.
	cacheFormat = 1

	workshopLife  = 10 * time.Minute
	renderingLife = 7 * 24 * time.Hour
)

func cacheKey(kubeadm kubeadmwrap.Kubeadm, c Configuration, id Identity) string {
	input, _ := json.Marshal([]any{cacheFormat, kubeadm.Path, kubeadm.Version, c, id}) // They hold only text.
	return fmt.Sprintf("%s/%x.json", Dir, sha256.Sum256(input))
}

func (r Renderer) cached(file string) (rendering Rendering, found bool) {
	if r.Host.CheckPrivate(file) != nil {
		return rendering, false
	}
	text, err := r.Host.ReadFile(file)
	found = err == nil && json.Unmarshal(text, &rendering) == nil
	return rendering, found
}

func (r Renderer) keep(file string, rendering Rendering) {
	text, _ := json.Marshal(rendering)
	_ = host.WriteFile(r.Host, file, text) // Without it, the next run only takes longer.
}

// sweep removes old renderings, and the workshops of runs that were killed.
func (r Renderer) sweep() {
	names, _ := r.Host.List(Dir)
	for _, name := range names {
		life := renderingLife
		if strings.HasPrefix(name, workshopPrefix) {
			life = workshopLife
		}
		if info, err := r.Host.Stat(Dir + "/" + name); err == nil && r.Host.Now().Sub(info.ModTime()) > life {
			_ = r.Host.Remove(Dir + "/" + name)
		}
	}
}
