//go:build cluster

package cluster

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/e2e/internal/shimtest"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/repo"
)

// A route is one of the three ways to Salt's functions, on one lab.
type route struct {
	*testing.T
	cp, other host
	via       string // stockSalt, ourSalt or "call".
	outcomes  map[string]string
}

type kwargs = map[string]any

// try calls a function, and returns its value or the text of its failure.
func (r *route) try(h host, function string, args kwargs) (value any, failure string) {
	r.Helper()
	if r.via == "call" {
		text, _ := json.Marshal(args)
		reply := h.feed(string(text), "call --stdin "+function)
		return reply.Get("result"), reply.Error.Message
	}
	line := "kubeadm." + function
	for name, value := range args {
		text, _ := json.Marshal(value)
		line += " " + name + "='" + string(text) + "'"
	}
	out := h.salt(r.via, line)
	if out.Code != 0 || !json.Valid([]byte(out.Stdout)) {
		return nil, out.Stdout + out.Stderr
	}
	return shimtest.Dig(decode(r, out.Stdout), "local"), ""
}

// check calls a function and records the outcome. It has to have its effect or be refused by the shim.
func (r *route) check(h host, function string, args kwargs, effect func(value any) bool) {
	r.Helper()
	switch value, failure := r.try(h, function, args); {
	case strings.Contains(failure, "refused for kubeadm"), strings.Contains(failure, "cannot be translated"):
		r.outcomes[function] = "refused"
	case failure == "" && effect(value):
		r.outcomes[function] = "yes"
	default:
		r.outcomes[function] = "WRONG"
		r.Errorf("%s by %s: %v %s", function, r.via, value, failure)
	}
}

// fixed tries a function on one of the stock module's faults.
func (r *route) fixed(function string, args kwargs, effect func(value any) bool) {
	r.Helper()
	if value, failure := r.try(r.cp, function, args); failure != "" || !effect(value) {
		r.outcomes[function] = "partly"
	}
}

func (r *route) holds(script string) func(any) bool {
	return func(any) bool { return r.cp.sh("export KUBECONFIG=/etc/kubernetes/admin.conf; "+script).Code == 0 }
}

func matches(pattern string) func(any) bool {
	return func(value any) bool { return regexp.MustCompile(pattern).MatchString(fmt.Sprint(value)) }
}

// The table in docs/salt.md is this test's expectation.
func TestSaltFunctions(t *testing.T) {
	shimtest.SaltDir(t)
	releases := []string{"1.17.5", "1.23.5", "1.29.4", "1.34.3"}
	onEach(t, func(t *testing.T, l *lab) {
		cp, other := l.minion("cp1"), l.minion("other")
		cp.sh(`mkdir /var/registry; cd /var/registry
			ctr -n k8s.io images export - $(ctr -n k8s.io images ls -q | grep /pause: | head -1) | tar x
			setsid python3 ` + repo.Path("e2e/cluster/testdata/registry.py") + ` >/dev/null 2>&1 </dev/null &`).OK()
		cells := map[string][]string{}
		for _, via := range []string{stockSalt, "call", ourSalt} {
			r := &route{T: t, cp: cp, other: other, via: via, outcomes: map[string]string{}}
			r.local()
			r.inCluster()
			require.Len(t, r.outcomes, 22)
			for function, outcome := range r.outcomes {
				cells[function] = append(cells[function], outcome)
			}
		}

		page, err := os.ReadFile(repo.Path("docs", "salt.md"))
		require.NoError(t, err)
		for function, outcomes := range cells {
			_, row, _ := strings.Cut(string(page), "\n| `"+function+"` | ")
			documented := append(strings.Split(strings.SplitN(row, " |\n", 2)[0], " | "), "", "", "")[slices.Index(releases, l.release)]
			if len(slices.Compact(slices.Clone(outcomes))) == 1 {
				outcomes = outcomes[:1]
			}
			assert.Equal(t, documented, strings.Join(outcomes, ", "), function)
		}
	}, releases...)
}

func (r *route) local() {
	cp, version := r.cp, "v"+r.cp.release
	r.check(cp, "version", kwargs{"kubeconfig": "/etc/kubernetes/admin.conf"}, func(v any) bool { return shimtest.Dig(v, "clientVersion.gitVersion") == version })
	r.check(cp, "token_generate", kwargs{}, matches(`^\w{6}\.\w{16}$`))
	r.check(cp, "config_images_list", kwargs{"kubernetes_version": version, "feature_gates": kwargs{"CoreDNS": true}}, matches(`^\[\S+/kube-apiserver:`+version+` `))
	r.check(cp, "config_print_init_defaults", kwargs{"component_configs": []string{"KubeletConfiguration", "KubeProxyConfiguration"}}, matches(`(?s)kind: InitConf.*kind: KubeletConf.*kind: KubeProxyConf`))
	r.check(cp, "config_print_join_defaults", kwargs{}, matches(`kind: JoinConfiguration`))

	cp.write("/etc/mirror.yaml", "apiVersion: kubeadm.k8s.io/v1beta1\nkind: ClusterConfiguration\nkubernetesVersion: "+version+"\nimageRepository: localhost:5000/"+r.via+"\n")
	r.check(cp, "config_migrate", kwargs{"old_config": "/etc/mirror.yaml"}, matches(`(?s)v1beta[234].*imageRepository: localhost:5000`))
	r.check(cp, "config_images_pull", kwargs{"config": "/etc/mirror.yaml"}, func(v any) bool {
		return matches(`^\[localhost:5000/`)(v) && r.holds(crictl+"images | grep localhost:5000/"+r.via+"/kube-scheduler")(v)
	})
}

func (r *route) inCluster() {
	cp, version := r.cp, "v"+r.cp.release
	r.check(cp, "init", kwargs{"kubernetes_version": version, "experimental_upload_certs": true, "apiserver_cert_extra_sans": []string{"a.lab", "b.lab"}, "token": "zzzzzz." + shimtest.TokenSecret},
		r.holds("kubectl -n kube-system get secret kubeadm-certs; openssl x509 -noout -text -in /etc/kubernetes/pki/apiserver.crt | grep DNS:b.lab"))
	cp.ready()

	// The first token by id is then the one of upload-certs, which cannot be used to join.
	r.check(cp, "token_list", kwargs{}, matches(`token:zzzzzz\.\w+ ttl:2\dh usages:authentication,signing`))
	r.check(cp, "join_params", kwargs{}, matches(`api-server-endpoint:192.0.2.11:6443 discovery-token-ca-cert-hash:`+cp.shim("status --json").Str("result.ca_cert_hash")))
	r.fixed("join_params", kwargs{}, matches(`token:zzzzzz`))
	r.check(cp, "token_create", kwargs{"token": "aaaaaa." + shimtest.TokenSecret, "description": "two  blanks", "usages": []string{"signing", "authentication"}, "ttl": 7200},
		r.holds("kubeadm token list | grep -E '^aaaaaa.* 1h .*signing .*two  blanks'"))
	r.fixed("token_create", kwargs{"ttl": 0}, func(v any) bool { return r.holds(fmt.Sprint("kubeadm token list | grep '", v, " *<forever>'"))(v) })
	r.fixed("token_list", kwargs{}, matches(`description:two  blanks`))
	r.check(cp, "token_delete", kwargs{"token": "aaaaaa"}, func(v any) bool { return v == true && r.holds("! kubeadm token list | grep aaaaaa")(v) })
	r.fixed("token_delete", kwargs{"token": "aaaaaa"}, matches(`true`))

	r.check(r.other, "join", kwargs{"api_server_endpoint": "192.0.2.11:6443", "token": "zzzzzz." + shimtest.TokenSecret,
		"discovery_token_ca_cert_hash": []string{cp.shim("status --json").Str("result.ca_cert_hash")}}, r.holds("timeout 60 sh -c 'until kubectl get node other; do sleep 1; done'"))
	r.check(r.other, "reset", kwargs{}, func(any) bool { return r.other.shim("status --json").Str("result.state") == "absent" })

	r.check(cp, "alpha_kubeconfig_user", kwargs{"client_name": "alice", "org": []string{"dev", "system:masters"}, "apiserver_bind_port": 6443}, func(v any) bool {
		cp.write("/etc/alice.conf", fmt.Sprint(v))
		return r.holds("kubectl --kubeconfig /etc/alice.conf get nodes")(v)
	})
	cp.sh("cp /etc/kubernetes/pki/apiserver.crt /etc/old.crt; echo '# stale' >>/var/lib/kubelet/config.yaml").OK()
	r.check(cp, "alpha_certs_renew", kwargs{}, r.holds("! cmp /etc/kubernetes/pki/apiserver.crt /etc/old.crt"))
	r.check(cp, "alpha_kubelet_config_download", kwargs{"kubelet_version": version}, r.holds("! grep '# stale' /var/lib/kubelet/config.yaml"))
	r.check(cp, "alpha_kubelet_config_enable_dynamic", kwargs{"node_name": "cp1", "kubelet_version": version}, r.holds("kubectl get node cp1 -o yaml | grep configSource"))
	r.check(cp, "config_view", kwargs{}, matches(`(?s)kind: ClusterConfiguration.*kubernetesVersion: `+version))
	r.check(cp, "alpha_selfhosting_pivot", kwargs{}, r.holds("kubectl -n kube-system get daemonset self-hosted-kube-scheduler"))

	const stored = "kubectl -n kube-system get configmap kubeadm-config -o yaml | grep "
	r.check(cp, "config_upload_from_file", kwargs{"config": "/etc/mirror.yaml"}, r.holds(stored+"localhost:5000"))
	r.check(cp, "config_upload_from_flags", kwargs{"service_dns_domain": "flags.lab", "kubernetes_version": version}, r.holds(stored+"flags.lab"))
	cp.shim("ensure reset --force --last-control-plane").Succeeded(true)
}
