package e2e

import (
	"github.com/kubeadmshim/kubeadm-shim/e2e/internal/shimtest"
	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/sandbox"
)

// flagValues has sensible values for each flag that takes one, apart from config files and patches.
// A shell expands them; $VERSION is the release's own.
var flagValues = map[string][]string{
	"api-server-manifest":           {"/etc/kubernetes/manifests/kube-apiserver.yaml"},
	"apiserver-advertise-address":   {sandbox.Address},
	"apiserver-bind-port":           {"6443"},
	"apiserver-cert-extra-sans":     {sandbox.Hostname},
	"apiserver-extra-args":          {"audit-log-maxage=14,profiling=false", "insecure-port=0"},
	"cert-dir":                      {"/etc/kubernetes/pki"},
	"certificate-key":               {shimtest.Key},
	"client-name":                   {"alice"},
	"component-configs":             {"KubeletConfiguration", "KubeProxyConfiguration"},
	"context-lines":                 {"5"},
	"control-plane-endpoint":        {stubEndpoint},
	"controller-manager-extra-args": {"terminated-pod-gc-threshold=100"},
	"controller-manager-manifest":   {"/etc/kubernetes/manifests/kube-controller-manager.yaml"},
	"cri-socket":                    {runtimeSocket, "/run/crio/crio.sock", "/var/run/dockershim.sock"},
	"csr-dir":                       {"/etc/kubernetes/requests"},
	"description":                   {"'for a new node'"},
	"discovery-file":                {"/etc/kubernetes/admin.conf"},
	"discovery-token":               {shimtest.Token},
	"discovery-token-ca-cert-hash":  {"$CA_HASH"},
	"experimental-kustomize":        {"''"},
	"experimental-output":           {"text", "json", "yaml"},
	"feature-gates":                 {"$GATE=false"},
	"groups":                        {"system:bootstrappers:workers"},
	"ignore-preflight-errors":       {"all"},
	"image-pull-timeout":            {"5m"},
	"image-repository":              {"mirror.example/k8s", "k8s.gcr.io"},
	"kubeconfig":                    {"/etc/kubernetes/admin.conf"},
	"kubeconfig-dir":                {"/etc/kubernetes"},
	"kubelet-version":               {"$VERSION"},
	"kubernetes-version":            {"$VERSION"},
	"log-backtrace-at":              {"none.go:1"},
	"log-dir":                       {"/var/log"},
	"log-file":                      {"/var/log/kubeadm.log"},
	"log-file-max-size":             {"10"},
	"new-config":                    {"/var/log/migrated.yaml"},
	"node-name":                     {sandbox.Hostname},
	"org":                           {"developers"},
	"output":                        {"json", "yaml"},
	"pod-network-cidr":              {"10.244.0.0/16"},
	"rootfs":                        {"''"},
	"scheduler-extra-args":          {"profiling=false"},
	"scheduler-manifest":            {"/etc/kubernetes/manifests/kube-scheduler.yaml"},
	"service-cidr":                  {"10.96.0.0/12"},
	"service-dns-domain":            {"cluster.local"},
	"skip-phases":                   {"preflight"},
	"stderrthreshold":               {"1"},
	"tls-bootstrap-token":           {shimtest.Token},
	"token":                         {shimtest.Token},
	"token-ttl":                     {"1h", "0"},
	"ttl":                           {"1h", "0"},
	"usages":                        {"signing,authentication"},
	"v":                             {"2", "5"},
	"validity-period":               {"24h"},
	"vmodule":                       {"none=2"},
}

// A need is what some commands cannot work without, on a host whose cluster is a stub.
type need struct {
	on        []string // Patterns; see cmdline.Command.Is.
	flags     []string // Each is given if the release has it for that command.
	words     string   // Operands, or flags with a value of their own.
	notInFile bool     // A config file takes its place.
}

var needs = []need{
	{on: []string{"*"}, flags: []string{"ignore-preflight-errors"}},
	{on: []string{"*"}, flags: []string{"kubernetes-version"}, notInFile: true}, // Or kubeadm asks the internet.
	{on: []string{"join *"}, flags: []string{"control-plane"}, notInFile: true},
	{on: []string{"join", "join phase preflight", "join phase kubelet-start", "join phase control-plane-prepare *"},
		flags: []string{"discovery-file"}, notInFile: true},
	{on: []string{"init", "join", "upgrade apply", "upgrade node"}, flags: []string{"skip-phases"}},                                                       // There is no runtime to pull images.
	{on: []string{"join", "join phase control-plane-join all", "join phase control-plane-join etcd", "join phase etcd-join"}, flags: []string{"dry-run"}}, // There is no etcd to join.
	{on: []string{"reset *"}, flags: []string{"force"}, notInFile: true},
	{on: []string{"reset", "reset phase remove-etcd-member"}, flags: []string{"dry-run"}},
	{on: []string{"upgrade apply", "upgrade apply phase preflight"}, flags: []string{"yes"}},
	{on: []string{"upgrade apply", "upgrade node", "upgrade apply phase control-plane", "upgrade node phase control-plane"}, words: "--dry-run --etcd-upgrade=false"},
	{on: []string{"upgrade apply *", "upgrade plan", "upgrade diff"}, words: "$VERSION"},
	{on: []string{"alpha kubelet config *", "upgrade node config"}, flags: []string{"kubelet-version", "node-name"}},
	{on: []string{"kubeconfig user", "alpha kubeconfig user"}, flags: []string{"client-name"}},
	{on: []string{"config migrate"}, flags: []string{"old-config"}},
	{on: []string{"config validate", "config upload from-file", "kubeconfig user", "alpha kubeconfig user"}, flags: []string{"config"}},
	{on: []string{"certs generate-csr", "alpha certs generate-csr"}, words: "--cert-dir /etc/kubernetes/new --kubeconfig-dir /etc/kubernetes/new"},
	{on: []string{"init phase preflight", "join phase preflight"}, flags: []string{"dry-run"}}, // There is no runtime to pull images.
	{on: []string{"completion"}, words: "bash"},
	{on: []string{"token delete"}, words: "abcdef"},
}

// reachedByHelp are the commands that do not work here on the newest release that has them.
var reachedByHelp = []string{
	"alpha selfhosting pivot",        // It waits for pods.
	"config images pull",             // It needs a container runtime.
	"upgrade node phase preflight",   // It needs a container runtime.
	"upgrade apply phase preflight",  // It needs a container runtime.
	"reset phase remove-etcd-member", // It waits for etcd.
	"init phase show-join-command",   // kubeadm cannot run it alone.
}

// slowCommands are never picked at random.
var slowCommands = []string{
	// They make many RSA keys.
	"init phase kubeconfig all", "certs generate-csr", "alpha certs generate-csr", "certs renew all", "alpha certs renew all",
	"join phase control-plane-prepare all", "join phase control-plane-prepare certs", "join phase control-plane-prepare kubeconfig",
	// They wait for etcd or for a container runtime.
	"upgrade apply phase preflight", "join", "join phase control-plane-join all", "join phase control-plane-join etcd", "reset phase remove-etcd-member",
}

// edgeCalls are calls that chance would miss, with words that the release accepts to little or no effect.
var edgeCalls = []struct {
	in      flagmap.Releases
	command string
	flags   map[string]string
}{
	{"1.17-1.18", "alpha phase", nil},
	{"1.23-1.25", "init phase kubelet-start", map[string]string{"cri-socket": "/var/run/dockershim.sock"}},
	{"1.25", "reset", map[string]string{"cri-socket": "/var/run/dockershim.sock"}},
	{"1.30-1.31", "upgrade apply", map[string]string{"feature-gates": "$GATE=true"}},
	{"1.31", "upgrade apply", map[string]string{"feature-gates": "$GATE=true", "help": ""}},
	{"1.33-1.34", "join phase control-plane-join etcd", nil},
	{"1.33-1.34", "join phase control-plane-join etcd", map[string]string{"help": ""}},
}
