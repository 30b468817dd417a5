package flagmap

const (
	copyCertsHint  = "copy the CA files to the other control planes by hand"
	dryRunHint     = "this release would act for real; rehearse on a spare host"
	csrHint        = "use `certs generate-csr`, which makes keys and requests for every component"
	noPatchesHint  = "edit the manifests afterwards, or use 1.19 or later"
	kubeconfigHint = "put that kubeconfig at /etc/kubernetes/admin.conf"
	textHint       = "this release prints only text; `kubeadm-shim` in place of `kubeadm` gives JSON on every release"
	logFileHint    = "redirect stderr to the file"
	flagsHint      = "pass flags instead"

	isDefault   = "that is the default"
	onlyLogging = "it only tuned logging"
	onlyFormat  = "it only tunes structured output"
)

var (
	everywhere   = []string{"*"}
	renewals     = []string{"certs renew *", "alpha certs renew *"}
	userConfig   = []string{"kubeconfig user", "alpha kubeconfig user"}
	expiration   = []string{"certs check-expiration", "alpha certs check-expiration"}
	kubeletSteps = []string{"init phase kubelet-start", "join phase kubelet-start", "upgrade node phase kubelet-config", "upgrade node config"}
	planOrApply  = []string{"upgrade apply", "upgrade plan"}

	text      = []string{"text"}
	empty     = []string{""}
	adminConf = []string{"/etc/kubernetes/admin.conf"}
)

var flagRules = []rule{
	// High availability.
	{on: everywhere, word: "experimental-upload-certs", in: "1.14-1.15", deprecated: "1.15", to: "upload-certs", hint: copyCertsHint, evidence: ran | docs},
	{on: everywhere, word: "upload-certs", in: "1.15+", to: "experimental-upload-certs", hint: copyCertsHint, evidence: ran | docs},
	{on: everywhere, word: "experimental-control-plane", in: "1.13-1.15", deprecated: "1.15", to: "control-plane", evidence: ran | docs | source},
	{on: everywhere, word: "control-plane", in: "1.15+", to: "experimental-control-plane", evidence: ran | docs | source},
	{on: everywhere, word: "control-plane-endpoint", in: "1.16+", fold: true, evidence: ran | docs},
	{on: []string{"token create"}, word: "certificate-key", in: "1.17+", hint: "append the control-plane flags to the printed command yourself", evidence: ran | docs},
	{on: []string{"init *", "join *"}, word: "certificate-key", in: "1.14+", hint: copyCertsHint, evidence: docs | source},
	{on: everywhere, word: "skip-certificate-key-print", in: "1.14+", drop: "this release prints no key", evidence: docs},
	{on: everywhere, word: "tls-bootstrap-token", in: "1.14+", fold: true, evidence: docs | source},

	// Patches.
	{on: kubeletSteps, word: "patches", in: "1.25+", drop: "the directory has no kubeletconfiguration patch", dropIf: holdsNoKubeletPatch, hint: "set those fields in a KubeletConfiguration", evidence: ran | docs},
	{on: proxySteps, word: "patches", in: "1.37+", drop: "it names no directory", dropFor: empty, hint: "leave it out: no patch applies to kube-proxy before 1.37", evidence: ran | docs},
	{on: []string{"join phase control-plane-join all"}, word: "patches", in: "1.22+", hint: "run the sub-phases etcd and mark-control-plane", evidence: ran},
	{on: []string{"join phase control-plane-join all"}, word: "experimental-patches", in: "1.22", deprecated: "1.22", to: "patches", hint: "run the sub-phases etcd and mark-control-plane", evidence: ran},
	{on: []string{"init phase control-plane *"}, word: "experimental-patches", in: "1.19.4-1.22", deprecated: "1.22", to: "patches", hint: "run the whole init, on 1.19 or later", evidence: ran | docs},
	{on: []string{"init phase etcd local"}, word: "experimental-patches", in: "1.19-1.21", to: "patches", hint: noPatchesHint, evidence: ran | docs},
	{on: everywhere, word: "experimental-patches", in: "1.19-1.22", deprecated: "1.22", to: "patches", drop: "it names no directory", dropFor: empty, hint: noPatchesHint, evidence: ran | docs},
	{on: everywhere, word: "patches", in: "1.22+", to: "experimental-patches", drop: "it names no directory", dropFor: empty, hint: noPatchesHint, evidence: ran | docs},
	{on: everywhere, word: "experimental-kustomize", in: "1.16-1.19", deprecated: "1.19", drop: "it names no directory", dropFor: empty, hint: "rewrite the directory as patch files for --patches, whose format differs", evidence: ran | docs},

	// Output. -o is the one spelling that works wherever there is structured output.
	{on: []string{"token list"}, word: "o", in: "1.17+", drop: isDefault, dropFor: text, hint: textHint, evidence: ran | docs},
	{on: []string{"token list"}, word: "experimental-output", in: "1.17-1.31", deprecated: "1.31", to: "o", drop: isDefault, dropFor: text, hint: textHint, evidence: ran | docs},
	{on: []string{"token list"}, word: "allow-missing-template-keys", in: "1.17+", drop: onlyFormat, evidence: ran | docs},
	{on: []string{"config images list"}, word: "o", in: "1.18+", drop: isDefault, dropFor: text, hint: textHint, evidence: ran | docs},
	{on: []string{"config images list"}, word: "experimental-output", in: "1.18-1.31", deprecated: "1.31", to: "o", drop: isDefault, dropFor: text, hint: textHint, evidence: ran | docs},
	{on: []string{"config images list"}, word: "allow-missing-template-keys", in: "1.18+", drop: onlyFormat, evidence: ran | docs},
	{on: []string{"token list", "config images list"}, word: "show-managed-fields", in: "1.21+", drop: onlyFormat, evidence: ran},
	{on: []string{"upgrade plan"}, word: "o", in: "1.25+", drop: isDefault, dropFor: text, hint: textHint, evidence: ran | docs},
	{on: []string{"upgrade plan"}, word: "output", in: "1.25-1.29,1.31+", to: "o", drop: isDefault, dropFor: text, hint: textHint, evidence: ran | docs},
	{on: []string{"upgrade plan"}, word: "show-managed-fields", in: "1.25+", drop: onlyFormat, evidence: ran},
	{on: expiration, word: "o", in: "1.30+", drop: isDefault, dropFor: text, hint: textHint, evidence: ran | docs},
	{on: expiration, word: "show-managed-fields", in: "1.30+", drop: onlyFormat, evidence: ran},
	{on: []string{"upgrade plan", "certs check-expiration"}, word: "experimental-output", in: "1.30-1.31", deprecated: "1.31", to: "o", drop: isDefault, dropFor: text, hint: textHint, evidence: ran | docs},
	{on: []string{"upgrade plan", "certs check-expiration"}, word: "allow-missing-template-keys", in: "1.30+", drop: onlyFormat, evidence: ran},
	{on: []string{"token list", "config images list", "certs check-expiration"}, word: "output", in: "1.31+", to: "o", drop: isDefault, dropFor: text, hint: textHint, evidence: ran | docs},

	// Guards, which are never dropped.
	{on: []string{"join"}, word: "dry-run", in: "1.23+", hint: dryRunHint, evidence: ran},
	{on: []string{"reset"}, word: "dry-run", in: "1.24+", hint: dryRunHint, evidence: ran},
	{on: []string{"init phase control-plane *"}, word: "dry-run", in: "1.22+", hint: dryRunHint, evidence: ran},
	{on: []string{"init phase certs sa"}, word: "dry-run", in: "1.31+", hint: dryRunHint, evidence: ran},
	{on: []string{"init phase *", "join phase *", "reset phase *"}, word: "dry-run", in: "1.26+", hint: dryRunHint, evidence: ran | docs},
	{on: everywhere, word: "print-manifest", in: "1.25+", hint: "this release would install the addon; `init --dry-run` prints its manifest", evidence: ran},
	{on: renewals, word: "csr-only", in: "1.13-1.22", deprecated: "1.22", hint: csrHint, evidence: ran | docs},
	{on: renewals, word: "csr-dir", in: "1.13-1.22", deprecated: "1.22", hint: csrHint, evidence: ran | docs},
	{on: everywhere, word: "csr-only", in: "1.13-1.21", deprecated: "1.19-1.21", hint: csrHint, evidence: ran | docs},
	{on: everywhere, word: "csr-dir", in: "1.13-1.21", deprecated: "1.19-1.21", hint: csrHint, evidence: ran | docs},
	{on: everywhere, word: "use-api", in: "1.13-1.18", deprecated: "1.18", hint: "leave it out to let the local CA sign, or use `certs generate-csr`", evidence: ran | docs},
	{on: []string{"join"}, word: "skip-phases", in: "1.14+", drop: "it names no phase", dropFor: empty, hint: "this release would run every phase: leave it out, or run the phases that you want one by one", evidence: docs | source},
	{on: []string{"reset", "upgrade node"}, word: "skip-phases", in: "1.15+", drop: "it names no phase", dropFor: empty, hint: "this release would run every phase: leave it out, or run the phases that you want one by one", evidence: docs},
	{on: []string{"upgrade apply"}, word: "skip-phases", in: "1.32+", drop: "it names no phase", dropFor: empty, hint: "this release would run every phase: leave it out, or skip phases from kubeadm 1.32 on; an upgrade from 1.19 on leaves out an addon whose ConfigMap is not there", evidence: ran | source},

	// init and its phases.
	{on: everywhere, word: "skip-preflight-checks", to: "ignore-preflight-errors", toValue: toAll, hint: "use --ignore-preflight-errors", evidence: ran | docs},
	{on: []string{"init phase bootstrap-token"}, word: "kubeconfig-dir", in: "1.13", to: "kubeconfig", toValue: toAdminConf, evidence: docs},
	{on: []string{"init phase bootstrap-token"}, word: "kubeconfig", in: "1.14+", to: "kubeconfig-dir", toValue: toKubeconfigDir, hint: "name the file admin.conf", evidence: docs},
	{on: []string{"init phase certs sa"}, word: "cert-dir", in: "1.14+", drop: isDefault, dropFor: []string{"/etc/kubernetes/pki"}, hint: "use `init phase certs all`", evidence: docs},
	{on: []string{"init phase certs sa"}, word: "config", in: "1.31+", hint: "use --cert-dir", evidence: ran},
	{on: []string{"init phase certs sa"}, word: "kubernetes-version", in: "1.31+", drop: "the key does not depend on it", evidence: ran},
	{on: []string{"init phase certs *", "init phase kubeconfig *"}, word: "kubernetes-version", in: "1.16+", drop: "the files do not depend on it", evidence: ran | docs},
	{on: []string{"init phase upload-certs"}, word: "kubeconfig", in: "1.20+", drop: isDefault, dropFor: adminConf, hint: kubeconfigHint, evidence: ran | docs},
	{on: []string{"init phase preflight", "init phase upload-config *"}, word: "cri-socket", in: "1.27+", fold: true, evidence: ran | docs},
	{on: []string{"init phase preflight", "init phase kubelet-start"}, word: "image-repository", in: "1.29+", fold: true, evidence: ran | docs},
	{on: everywhere, word: "apiserver-extra-args", in: always, deprecated: "1.31+", hint: "use apiServer.extraArgs in a config file", evidence: ran | source},
	{on: everywhere, word: "controller-manager-extra-args", in: always, deprecated: "1.31+", hint: "use controllerManager.extraArgs in a config file", evidence: ran | source},
	{on: everywhere, word: "scheduler-extra-args", in: always, deprecated: "1.31+", hint: "use scheduler.extraArgs in a config file", evidence: ran | source},

	// config, certs, kubeconfig and version.
	{on: everywhere, word: "cri-socket-path", in: "1.13", deprecated: "1.13", to: "cri-socket", evidence: source},
	{on: []string{"config images *"}, word: "image-repository", in: "1.15+", fold: true, evidence: docs},
	{on: []string{"config migrate"}, word: "allow-experimental-api", in: "1.28+", drop: "this release has no experimental API", evidence: ran | docs},
	{on: everywhere, word: "allow-deprecated-api", in: "1.36+", drop: "it only silences a warning", evidence: ran | docs},
	{on: []string{"config print join-defaults"}, word: "component-configs", in: "1.13-1.28", hint: "use it with `config print init-defaults`", evidence: ran | docs},
	{on: []string{"config print reset-defaults"}, word: "component-configs", in: "1.28", hint: "use it with `config print init-defaults`", evidence: ran | docs},
	{on: []string{"config upload from-flags"}, word: "*", in: always, fold: true, evidence: ran | docs},
	{on: expiration, word: "kubeconfig", in: "1.17+", drop: isDefault, dropFor: adminConf, hint: kubeconfigHint, evidence: ran | docs},
	{on: userConfig, word: "apiserver-advertise-address", in: "1.13-1.19", fold: true, evidence: ran | docs},
	{on: userConfig, word: "apiserver-bind-port", in: "1.13-1.19", fold: true, evidence: ran | docs},
	{on: userConfig, word: "cert-dir", in: "1.13-1.19", fold: true, evidence: ran | docs},
	{on: userConfig, word: "config", in: "1.20+", hint: flagsHint, evidence: ran | docs},
	{on: userConfig, word: "validity-period", in: "1.22+", drop: isDefault, dropFor: []string{"8760h", "8760h0m", "8760h0m0s"}, hint: "this release always issues for one year", evidence: ran | docs},
	{on: []string{"version"}, word: "kubeconfig", drop: "version reads no kubeconfig", evidence: ran},

	// reset
	{on: []string{"reset *"}, word: "cleanup-tmp-dir", in: "1.26+", hint: "empty /etc/kubernetes/tmp by hand", evidence: ran | docs},
	{on: []string{"reset"}, word: "config", in: "1.28+", hint: flagsHint, evidence: ran | docs},

	// upgrade
	{on: []string{"upgrade apply"}, word: "cri-socket", in: "1.13-1.16", deprecated: "1.14-1.16", drop: "the socket is read from the cluster", evidence: ran | docs | source},
	{on: []string{"upgrade apply"}, word: "image-pull-timeout", in: "1.13-1.21", deprecated: "1.19-1.21", drop: "the pull that it timed is gone", evidence: ran | docs},
	{on: []string{"upgrade apply"}, word: "certificate-renewal", in: "1.15+", drop: "this release renews nothing", dropFor: []string{"false"}, hint: "run `alpha certs renew all` afterwards", evidence: docs},
	{on: planOrApply, word: "feature-gates", in: "1.13-1.30", inert: "1.31", drop: "it names no gate", dropFor: empty, hint: "edit featureGates in the kubeadm-config ConfigMap", evidence: ran | docs},
	{on: []string{"upgrade plan"}, word: "etcd-upgrade", in: "1.33+", drop: "the plan lists etcd either way", evidence: ran | docs},
	{on: []string{"upgrade diff"}, word: "kubeconfig", in: "1.16+", drop: isDefault, dropFor: adminConf, hint: kubeconfigHint, evidence: docs},
	{on: everywhere, word: "api-server-manifest", in: "1.13-1.30", inert: "1.31", drop: isDefault, dropFor: []string{"/etc/kubernetes/manifests/kube-apiserver.yaml"}, hint: "only the files in /etc/kubernetes/manifests can be compared", evidence: ran | docs},
	{on: everywhere, word: "controller-manager-manifest", in: "1.13-1.30", inert: "1.31", drop: isDefault, dropFor: []string{"/etc/kubernetes/manifests/kube-controller-manager.yaml"}, hint: "only the files in /etc/kubernetes/manifests can be compared", evidence: ran | docs},
	{on: everywhere, word: "scheduler-manifest", in: "1.13-1.30", inert: "1.31", drop: isDefault, dropFor: []string{"/etc/kubernetes/manifests/kube-scheduler.yaml"}, hint: "only the files in /etc/kubernetes/manifests can be compared", evidence: ran | docs},
	{on: []string{"upgrade node"}, word: "kubelet-version", in: "1.15-1.19", deprecated: "1.18-1.19", drop: "it names this minor release", dropIf: namesThisMinor, hint: "leave it out: the cluster's version decides", evidence: ran | docs},
	{on: []string{"upgrade node *", "alpha kubelet config download"}, word: "kubelet-version", in: "1.13-1.19", deprecated: "1.18-1.19", drop: "it names this minor release", dropIf: namesThisMinor, hint: "leave it out: the cluster's version decides", evidence: ran | docs},
	{on: []string{"upgrade node config"}, word: "certificate-renewal", in: "1.16+", drop: "this step renews nothing", evidence: ran},
	{on: []string{"upgrade node config"}, word: "etcd-upgrade", in: "1.16+", drop: "this step does not touch etcd", evidence: ran},
	{on: []string{"upgrade node", "upgrade node phase *"}, word: "certificate-renewal", in: "1.16+", hint: "leave it out, and run `alpha certs renew all` if you want new certificates", evidence: docs},
	{on: []string{"upgrade node", "upgrade node phase *"}, word: "etcd-upgrade", in: "1.16+", hint: "this release gives no choice over etcd", evidence: docs},
	{on: []string{"upgrade node"}, word: "ignore-preflight-errors", in: "1.19+", drop: "this release runs no checks here", evidence: ran | docs},
	{on: []string{"upgrade node"}, word: "config", in: "1.30+", hint: flagsHint, evidence: ran},
	{on: []string{"upgrade node phase *"}, word: "config", in: "1.32+", hint: flagsHint, evidence: ran},

	// Logging.
	{on: everywhere, word: "log-file", in: "1.13-1.30", drop: "no file was written while logs went to stderr", dropIf: writesNoLogFile, hint: logFileHint, evidence: ran | docs},
	{on: everywhere, word: "log-dir", in: "1.13-1.30", drop: "no file was written while logs went to stderr", dropIf: writesNoLogFile, hint: logFileHint, evidence: ran | docs},
	{on: everywhere, word: "alsologtostderr", in: "1.13-1.30", drop: onlyLogging, evidence: ran | source},
	{on: everywhere, word: "logtostderr", in: "1.13-1.30", drop: onlyLogging, evidence: ran | source},
	{on: everywhere, word: "stderrthreshold", in: "1.13-1.30", drop: onlyLogging, evidence: ran | source},
	{on: everywhere, word: "log-backtrace-at", in: "1.13-1.30", drop: onlyLogging, evidence: ran | source},
	{on: everywhere, word: "log-file-max-size", in: "1.13-1.30", drop: onlyLogging, evidence: ran},
	{on: everywhere, word: "skip-log-headers", in: "1.13-1.30", drop: onlyLogging, evidence: ran},
	{on: everywhere, word: "one-output", in: "1.20-1.30", drop: onlyLogging, evidence: ran},
	{on: everywhere, word: "add-dir-header", in: "1.13-1.33", drop: onlyLogging, evidence: ran | docs},
	{on: everywhere, word: "skip-headers", in: "1.13-1.33", drop: onlyLogging, evidence: ran | docs},
	{on: everywhere, word: "vmodule", in: "1.13-1.30,1.34+", drop: onlyLogging, evidence: ran | source},
}

// configCheckers are the commands that reject a flag beside --config, unless besideConfig has it.
var configCheckers = []rule{
	{on: []string{"init *", "join *", "token create"}, word: "config", in: always, evidence: ran | source},
	{on: []string{"reset"}, word: "config", in: "1.28+", evidence: ran},
	{on: []string{"upgrade apply *", "upgrade plan", "upgrade node *"}, word: "config", in: "1.30+", evidence: ran | docs},
}

// besideConfig lists the flags that those commands allow, apart from every --skip-*.
var besideConfig = []rule{
	{on: everywhere, word: "config", in: always, evidence: ran | source},
	{on: everywhere, word: "dry-run", in: always, evidence: ran | source},
	{on: everywhere, word: "help", in: always, evidence: ran},
	{on: everywhere, word: "ignore-preflight-errors", in: always, evidence: ran | source},
	{on: everywhere, word: "kubeconfig", in: always, evidence: ran | source},
	{on: everywhere, word: "node-name", in: always, evidence: ran | source},
	{on: everywhere, word: "print-join-command", in: always, evidence: ran | source},
	{on: everywhere, word: "rootfs", in: always, evidence: ran | source},
	{on: everywhere, word: "v", in: always, evidence: ran | source},
	{on: everywhere, word: "kubeconfig-dir", in: "1.14+", evidence: ran | source},
	{on: everywhere, word: "experimental-upload-certs", in: "1.14", evidence: source},
	{on: everywhere, word: "upload-certs", in: "1.15+", evidence: ran | source},
	{on: everywhere, word: "certificate-key", in: "1.14", evidence: ran | docs | source},
	{on: everywhere, word: "cri-socket", in: "1.13-1.21", evidence: ran | docs | source},
	{on: everywhere, word: "experimental-kustomize", in: "1.16-1.19", evidence: ran},
	{on: everywhere, word: "experimental-patches", in: "1.19-1.22", evidence: ran | docs},
	{on: everywhere, word: "patches", in: "1.22", evidence: ran | docs},
	{on: everywhere, word: "log-file", in: "1.22+", evidence: ran | docs | source},
	{on: everywhere, word: "print-manifest", in: "1.32+", evidence: ran},
	{on: everywhere, word: "yes", in: "1.31+", evidence: ran | docs},
	{on: everywhere, word: "o", in: "1.31+", evidence: ran},
	{on: everywhere, word: "output", in: "1.31+", evidence: ran},
	{on: everywhere, word: "allow-missing-template-keys", in: "1.31+", evidence: ran},
	{on: everywhere, word: "show-managed-fields", in: "1.31+", evidence: ran},
}

// overriddenByConfig are flags that lose to a config file without a word, on commands that check nothing.
var overriddenByConfig = []rule{
	{on: []string{"config images *"}, word: "cri-socket", evidence: source},
	{on: []string{"config images *"}, word: "feature-gates", evidence: source},
	{on: []string{"config images *"}, word: "image-repository", evidence: ran},
	{on: []string{"config images *"}, word: "kubernetes-version", evidence: ran},
}

// proxySteps are the phases of an upgrade that write kube-proxy alone.
var proxySteps = []string{"upgrade apply phase addon kube-proxy", "upgrade node phase addon kube-proxy"}
