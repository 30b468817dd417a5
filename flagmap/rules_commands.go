package flagmap

const (
	nothingToDo  = "the step has nothing to do on this release"
	useWholeStep = "this release has no such step of its own: run the whole command"
	etcdJoinHint = "run the whole join, or use a kubeadm that has `join phase etcd-join`: from 1.33.7, or from 1.34.3"
)

// commandRules cover a command and all below it. The rule with the longest path decides.
var commandRules = []rule{
	// Certificates and kubeconfig files.
	{word: "alpha certs", in: "1.13-1.20", deprecated: "1.20", to: "certs", evidence: ran | docs},
	{word: "certs", in: "1.20+", to: "alpha certs", evidence: ran | docs},
	{word: "alpha certs check-expiration", in: "1.15+", hint: "read the dates with `openssl x509 -enddate`", evidence: docs},
	{word: "alpha certs certificate-key", in: "1.15+", hint: "make a key with `openssl rand -hex 32`", evidence: docs},
	{word: "alpha certs generate-csr", in: "1.19+", hint: "use `init phase certs NAME --csr-only` for each certificate", evidence: ran | docs},
	{word: "alpha certs renew admin.conf", in: "1.15+", hint: "remove the file and run `init phase kubeconfig admin`", evidence: docs},
	{word: "alpha certs renew controller-manager.conf", in: "1.15+", hint: "remove the file and run `init phase kubeconfig controller-manager`", evidence: docs},
	{word: "alpha certs renew scheduler.conf", in: "1.15+", hint: "remove the file and run `init phase kubeconfig scheduler`", evidence: docs},
	{word: "certs renew super-admin.conf", in: "1.29+", drop: "this release has no such file", evidence: ran | docs},
	{word: "alpha kubeconfig", in: "1.13-1.21", deprecated: "1.21", to: "kubeconfig", evidence: ran | docs},
	{word: "kubeconfig", in: "1.21+", to: "alpha kubeconfig", evidence: ran | docs},

	// The rest of alpha.
	{word: "alpha preflight", in: "1.13", hint: "use `join phase preflight`", evidence: docs},
	{word: "alpha preflight node", in: "1.13", to: "join phase preflight", evidence: docs},
	{word: "alpha kubelet", in: "1.13-1.19", hint: "use `upgrade node phase kubelet-config`", evidence: ran | docs},
	{word: "alpha kubelet config download", in: "1.13-1.17", to: "upgrade node phase kubelet-config", evidence: ran | docs},
	{word: "alpha kubelet config enable-dynamic", in: "1.13-1.19", deprecated: "1.19", hint: "dynamic kubelet configuration is gone: edit /var/lib/kubelet/config.yaml and restart the kubelet", evidence: ran | docs},
	{word: "alpha selfhosting", in: "1.13-1.20", deprecated: "1.20", hint: "self-hosting is gone: keep the control plane in static pods", evidence: ran | docs},

	// The phases as they were up to 1.12. Those that were only part of today's phase are refused.
	{word: "alpha phase", inert: "1.13-1.18", hint: "use the nearest `init phase` command, which may do more", evidence: ran | docs},
	{word: "alpha phase addon", to: "init phase addon", evidence: docs},
	{word: "alpha phase addon kube-dns", hint: "kube-dns is no longer installed: use `init phase addon coredns`", evidence: docs},
	{word: "alpha phase bootstrap-token all", to: "init phase bootstrap-token", evidence: docs},
	{word: "alpha phase certs", to: "init phase certs", evidence: docs},
	{word: "alpha phase certs renew", to: "alpha certs renew", evidence: docs},
	{word: "alpha phase controlplane", to: "init phase control-plane", evidence: docs},
	{word: "alpha phase etcd", to: "init phase etcd", evidence: docs},
	{word: "alpha phase kubeconfig", to: "init phase kubeconfig", evidence: docs},
	{word: "alpha phase kubeconfig user", to: "alpha kubeconfig user", evidence: docs},
	{word: "alpha phase kubelet", hint: "use `init phase kubelet-start` or `init phase upload-config kubelet`, which do more", evidence: docs},
	{word: "alpha phase kubelet config download", to: "alpha kubelet config download", evidence: docs},
	{word: "alpha phase mark-master", to: "init phase mark-control-plane", evidence: docs},
	{word: "alpha phase preflight master", to: "init phase preflight", evidence: docs},
	{word: "alpha phase preflight node", to: "alpha preflight node", evidence: docs},
	{word: "alpha phase selfhosting", hint: "self-hosting is gone: keep the control plane in static pods", evidence: docs},
	{word: "alpha phase upload-config", to: "init phase upload-config kubeadm", evidence: docs},

	// config
	{word: "config print-default", in: "1.13", deprecated: "1.13", hint: "use `config print init-defaults` or `config print join-defaults`", evidence: docs | source},
	{word: "config print reset-defaults", in: "1.28+", hint: "reset takes only flags on this release", evidence: ran | docs},
	{word: "config print upgrade-defaults", in: "1.31+", hint: "use the flags of `upgrade apply`", evidence: ran},
	{word: "config upload", in: "1.13-1.18", hint: "use `init phase upload-config kubeadm`", evidence: ran | docs},
	{word: "config upload from-file", in: "1.13-1.18", deprecated: "1.15-1.18", to: "init phase upload-config kubeadm", evidence: ran | docs},
	{word: "config upload from-flags", in: "1.13-1.18", deprecated: "1.15-1.18", to: "init phase upload-config kubeadm", evidence: ran | docs},
	{word: "config validate", in: "1.28+", hint: "try the file with `init --dry-run --config`", evidence: ran | docs},
	{word: "config view", in: "1.13-1.21", deprecated: "1.19-1.21", emulate: true, drop: "a read of the kubeadm-config ConfigMap", hint: "use `kubectl -n kube-system get configmap kubeadm-config`", evidence: ran | docs},

	// init
	{word: "init phase upload-certs", in: "1.14+", hint: copyCertsHint, evidence: docs},
	{word: "init phase kubelet-finalize", in: "1.17+", hint: "point kubelet.conf at the rotated certificate by hand", evidence: ran | docs},
	{word: "init phase kubelet-finalize experimental-cert-rotation", when: "1.17+", in: "1.17-1.31", deprecated: "1.31", to: "init phase kubelet-finalize enable-client-cert-rotation", evidence: ran},
	{word: "init phase kubelet-finalize enable-client-cert-rotation", in: "1.31+", to: "init phase kubelet-finalize experimental-cert-rotation", evidence: ran},
	{word: "init phase kubeconfig super-admin", in: "1.29+", hint: "use admin.conf, which has those rights on this release", evidence: ran | docs},
	{word: "init phase show-join-command", in: "1.26+", hint: "use `token create --print-join-command`", evidence: ran | docs},
	{word: "init phase wait-control-plane", in: "1.34+", hint: useWholeStep, evidence: ran | source},

	// join. On 1.13 the words of a phase are ignored and the whole join runs.
	{word: "join phase", in: "1.14+", hint: useWholeStep, evidence: docs | source},
	{word: "join phase preflight", in: "1.14+", to: "alpha preflight node", evidence: docs},
	{word: "join phase control-plane-join update-status", when: "1.14+", in: "1.14-1.30", deprecated: "1.22-1.30", drop: nothingToDo, evidence: ran | docs},
	{word: "join phase control-plane-join etcd", when: "1.14+", in: "1.14-1.32", inert: "1.33-1.34", to: "join phase etcd-join", hint: etcdJoinHint, evidence: ran | docs | source},
	{word: "join phase etcd-join", when: "1.14+", in: "1.33.7-1.33,1.34.3+", to: "join phase control-plane-join etcd", hint: etcdJoinHint, evidence: ran | docs | source},
	{word: "join phase kubelet-wait-bootstrap", in: "1.35+", hint: useWholeStep, evidence: ran | docs},
	{word: "join phase wait-control-plane", in: "1.30+", hint: useWholeStep, evidence: ran},

	// reset. Before 1.15 the words of a phase are ignored and the whole reset runs.
	{word: "reset phase", in: "1.15+", hint: "this release can only reset the whole node", evidence: docs | source},
	{word: "reset phase update-cluster-status", when: "1.15+", in: "1.15-1.22", deprecated: "1.22", drop: nothingToDo, evidence: ran | docs},

	// upgrade
	{word: "upgrade apply phase", in: "1.32+", hint: useWholeStep, evidence: ran},
	{word: "upgrade node config", in: "1.13-1.17", deprecated: "1.15-1.17", to: "upgrade node phase kubelet-config", evidence: ran | docs | source},
	{word: "upgrade node experimental-control-plane", in: "1.13-1.15", deprecated: "1.15", to: "upgrade node phase control-plane", note: "from 1.17, `upgrade node phase control-plane` also renews the certificates unless given --certificate-renewal=false", evidence: ran | docs},
	{word: "upgrade node phase", in: "1.15+", hint: "use `upgrade node config` or `upgrade node experimental-control-plane`", evidence: docs | source},
	{word: "upgrade node phase kubelet-config", in: "1.15+", to: "upgrade node config", evidence: docs | source},
	{word: "upgrade node phase control-plane", in: "1.15+", to: "upgrade node experimental-control-plane", evidence: docs},
	{word: "upgrade node phase preflight", in: "1.19+", hint: useWholeStep, evidence: ran | docs},
	{word: "upgrade node phase addon", in: "1.32+", hint: useWholeStep, evidence: ran | docs},
	{word: "upgrade node phase post-upgrade", in: "1.32+", hint: useWholeStep, evidence: ran | docs},
}

var callRules = []callRule{
	{on: []string{"alpha certs renew"}, when: always, bare: true, reason: "it names no certificate, so nothing would be renewed", hint: "use `certs renew all`, or name one certificate", evidence: ran},
	{on: []string{"alpha certs renew all"}, when: "1.13-1.14", reason: "this release leaves out the kubeconfig files", evidence: docs},
	{on: []string{"alpha kubeconfig user", "kubeconfig user"}, when: "1.20-1.26", without: "config", needsConfig: true, reason: "it needs a config file from 1.20 to 1.26", hint: "pass --config", evidence: ran | docs},
	{on: []string{"init phase kubeconfig kubelet"}, when: "1.33+", with: "control-plane-endpoint", reason: "from 1.33 the kubelet is pointed at the local API server, whatever --control-plane-endpoint says", evidence: docs},
	{on: []string{"join phase control-plane-join all"}, when: "1.33+", reason: "from 1.33 this adds no etcd member; that is `join phase etcd-join`", evidence: docs | source},
	{on: []string{"reset"}, when: "1.15.0", with: "cri-socket", reason: "--cri-socket has no effect on 1.15.0", evidence: docs},
	{on: []string{"upgrade node"}, when: "1.13-1.14", reason: "it needs a subcommand before 1.15", hint: "use `upgrade node config` or `upgrade node experimental-control-plane`", evidence: docs | source},
	{on: []string{"upgrade node config"}, when: "1.13-1.14", without: "kubelet-version", reason: "it needs --kubelet-version before 1.15", hint: "pass --kubelet-version", evidence: docs | source},
}
