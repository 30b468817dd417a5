package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/flagmap/configfile"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/surface"
)

func TestComponentRulesMatchTheComponents(t *testing.T) {
	for _, release := range surface.Releases() {
		t.Run(release, func(t *testing.T) {
			needProgram(t, release, "kube-apiserver")
			onHost(t, release, func(h *host) {
				// objections returns what the shim has against extra flags, which are valid YAML.
				objections := func(field, flags string) (all []string) {
					kind := map[bool]string{true: "Init", false: "Cluster"}[strings.Contains(field, "kubelet")]
					text := "apiVersion: kubeadm.k8s.io/v1beta2\nkind: " + kind + "Configuration\n" + fmt.Sprintf(field, flags)
					out, err := configfile.Convert(h.table(), "", []byte(text), configfile.Options{})
					for _, c := range out.Changes {
						if c.Action == "drop" || c.Action == "rename" {
							all = append(all, c.String())
						}
					}
					if err != nil {
						all = append(all, err.Error())
					}
					return all
				}
				const apiServer = "apiServer: {extraArgs: {%s}}"
				for program, field := range map[string]string{
					"kube-apiserver": apiServer, "kube-controller-manager": "controllerManager: {extraArgs: {%s}}",
					"kube-scheduler": "scheduler: {extraArgs: {%s}}", "kubelet": "nodeRegistration: {kubeletExtraArgs: {%s}}",
				} {
					help := h.sh(program + " --help 2>&1").Stdout
					var flags, gates []string
					for _, m := range regexp.MustCompile(`(?m)^ +(?:-\w, )?--([\w-]+)`).FindAllStringSubmatch(help, -1) {
						if !slices.Contains([]string{"feature-gates", "cloud-provider"}, m[1]) {
							flags = append(flags, m[1]+`: "0"`)
						}
					}
					for _, m := range regexp.MustCompile(`(\w+)=true\|false \(\w+ - default=(\w+)`).FindAllStringSubmatch(help, -1) {
						gates = append(gates, m[1]+"="+m[2])
					}
					require.True(h, len(flags) > 30 && len(gates) > 30, help)
					assert.Empty(h, objections(field, strings.Join(flags, ", ")+`, feature-gates: "`+strings.Join(gates, ",")+`"`), program)

					if program == "kube-apiserver" {
						for _, plugin := range strings.Fields("Initializers PodPreset DenyEscalatingExec DenyExecOnPrivileged PodSecurityPolicy SecurityContextDeny PersistentVolumeLabel") {
							listed := regexp.MustCompile(`admission plugins: .*\b` + plugin + `[,.]`).MatchString(help)
							assert.Equal(h, listed, objections(apiServer, "enable-admission-plugins: "+plugin) == nil, plugin)
						}
					}
				}
			})
		})
	}
}
