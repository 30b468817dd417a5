# Cases, nearly all from public reports, in which kubeadm succeeds and a component then exits. The fields and
# checks are described in cases_test.go. They use `starts`, since most of these faults get past `parses`.

# etcd's flags: 1.34 deploys etcd 3.6

- id: etcd-proxy-flag-removed
  about: A v2 proxy setting that did nothing on a member stops etcd 3.6.
  kubeadm: 1.34.3
  etcd: 3.6.5
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: ClusterConfiguration
      kubernetesVersion: v1.34.3
      etcd:
        local:
          extraArgs:
            proxy-refresh-interval: "45000"
            snapshot-count: "20000"
  setup: for phase in "certs etcd-ca" "certs etcd-server" "certs etcd-peer"; do kubeadm init phase $phase; done
  command: kubeadm init phase etcd local --config kubeadm.yaml
  reference: |
    sed '/proxy-refresh/d' kubeadm.yaml >new.yaml
    kubeadm init phase etcd local --config new.yaml
  verify: |
    ok
    starts etcd
    noarg etcd --proxy-refresh-interval
    arg etcd --snapshot-count=20000
    warned proxy-refresh-interval

- id: refuse-etcd-v2-on
  about: Clients rely on the v2 API, which etcd 3.6 cannot serve.
  kubeadm: 1.34.3
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: ClusterConfiguration
      kubernetesVersion: v1.34.3
      etcd:
        local:
          extraArgs:
            enable-v2: "true"
  command: kubeadm init phase etcd local --config kubeadm.yaml
  verify: refused 'enable-v2' 'v3|3\.6|1\.34'

- id: pass-etcd-flags-on-3-5
  about: 1.33 deploys etcd 3.5, which has these flags and lacks their successors.
  kubeadm: 1.33.4
  passes_raw: true
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: ClusterConfiguration
      kubernetesVersion: v1.33.4
      etcd:
        local:
          extraArgs:
            enable-v2: "true"
            experimental-initial-corrupt-check: "true"
  command: kubeadm init phase etcd local --config kubeadm.yaml
  verify: |
    ok
    arg etcd --enable-v2=true
    arg etcd --experimental-initial-corrupt-check=true
    noarg etcd --feature-gates

# An extra flag that clashes with one that this release of kubeadm sets itself

- id: etcd-corrupt-check-twice
  about: kubeadm 1.34 sets the gate InitialCorruptCheck, and etcd 3.6 exits if the old flag is there too.
  kubeadm: 1.34.3
  etcd: 3.6.5
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: ClusterConfiguration
      kubernetesVersion: v1.34.3
      etcd:
        local:
          extraArgs:
            experimental-initial-corrupt-check: "true"
  setup: for phase in "certs etcd-ca" "certs etcd-server" "certs etcd-peer"; do kubeadm init phase $phase; done
  command: kubeadm init phase etcd local --config kubeadm.yaml
  reference: |
    sed 's/experimental-initial-corrupt-check: "true"/feature-gates: InitialCorruptCheck=true/' kubeadm.yaml >new.yaml
    kubeadm init phase etcd local --config new.yaml
  verify: |
    ok
    starts etcd
    noarg etcd --experimental-initial-corrupt-check
    has $M/etcd.yaml InitialCorruptCheck=true

- id: refuse-authorization-config-on-1-29
  about: kubeadm 1.29.4 always sets --authorization-mode, which the API server rejects beside a file.
  kubeadm: 1.29.4
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: ClusterConfiguration
      kubernetesVersion: v1.29.4
      apiServer:
        extraArgs:
          authorization-config: /etc/kubernetes/pki/authz.yaml
          feature-gates: StructuredAuthorizationConfiguration=true
    authz.yaml: |
      apiVersion: apiserver.config.k8s.io/v1alpha1
      kind: AuthorizationConfiguration
      authorizers:
      - {type: Node, name: node}
      - {type: RBAC, name: rbac}
  setup: install -D authz.yaml /etc/kubernetes/pki/authz.yaml
  command: kubeadm init phase control-plane apiserver --config kubeadm.yaml
  verify: refused 'authorization-config' 'authorization-mode|patch|1\.30'

# Component flags given with --*-extra-args instead of a file

- id: extra-args-insecure-port
  about: The flag that is dropped from a file has to be dropped from the command line too.
  kubeadm: 1.24.3
  setup: kubeadm init phase certs all
  command: kubeadm init phase control-plane apiserver --apiserver-extra-args insecure-port=0,audit-log-maxage=14
  reference: kubeadm init phase control-plane apiserver --apiserver-extra-args audit-log-maxage=14
  verify: |
    ok
    starts kube-apiserver
    noarg kube-apiserver --insecure-port
    arg kube-apiserver --audit-log-maxage=14
    warned insecure-port

- id: refuse-extra-args-pod-security-policy
  about: What is refused in a file is refused on the command line.
  kubeadm: 1.29.4
  command: kubeadm init phase control-plane apiserver --apiserver-extra-args enable-admission-plugins=PodSecurityPolicy
  verify: refused 'PodSecurityPolicy' 'pod ?security ?(admission|standards)|1\.25'

# runtime-config

- id: runtime-config-removed-group-off
  about: An API group that is switched off, and gone, stops the API server; its neighbour stays.
  kubeadm: 1.29.4
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: ClusterConfiguration
      kubernetesVersion: v1.29.4
      apiServer:
        extraArgs:
          runtime-config: auditregistration.k8s.io/v1alpha1=false,storage.k8s.io/v1alpha1=true
  setup: kubeadm init phase certs all
  command: kubeadm init phase control-plane apiserver --config kubeadm.yaml
  reference: |
    sed 's|auditregistration[^,]*,||' kubeadm.yaml >new.yaml
    kubeadm init phase control-plane apiserver --config new.yaml
  verify: |
    ok
    starts kube-apiserver
    arg kube-apiserver --runtime-config=storage.k8s.io/v1alpha1=true
    warned auditregistration

- id: refuse-runtime-config-removed-group
  about: The PodPreset API went in 1.20.
  kubeadm: 1.20.3
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta2
      kind: ClusterConfiguration
      kubernetesVersion: v1.20.3
      apiServer:
        extraArgs:
          runtime-config: settings.k8s.io/v1alpha1=true
  command: kubeadm init phase control-plane apiserver --config kubeadm.yaml
  verify: refused 'settings\.k8s\.io' 'webhook|1\.20'

- id: runtime-config-bare-all
  about: api/all with no value was accepted before 1.17. A refusal will do.
  kubeadm: 1.18.8
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta2
      kind: ClusterConfiguration
      kubernetesVersion: v1.18.8
      apiServer:
        extraArgs:
          runtime-config: api/all
  setup: kubeadm init phase certs all
  command: kubeadm init phase control-plane apiserver --config kubeadm.yaml
  reference: |
    sed '/runtime-config/d' kubeadm.yaml >new.yaml
    kubeadm init phase control-plane apiserver --config new.yaml
  verify: |
    [ $RC = 0 ] || { refused 'api/all' 'true|1\.17'; exit; }
    starts kube-apiserver
    warned api/all

# Admission plugins

- id: refuse-plugin-too-new
  about: PodSecurity came in 1.22; without it nothing would be enforced.
  kubeadm: 1.21.2
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta2
      kind: ClusterConfiguration
      kubernetesVersion: v1.21.2
      apiServer:
        extraArgs:
          enable-admission-plugins: NodeRestriction,PodSecurity
  command: kubeadm init phase control-plane apiserver --config kubeadm.yaml
  verify: refused 'PodSecurity' 'PodSecurityPolicy|added|1\.22'

- id: refuse-pod-preset
  about: The PodPreset plugin went in 1.20.
  kubeadm: 1.20.3
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta2
      kind: ClusterConfiguration
      kubernetesVersion: v1.20.3
      apiServer:
        extraArgs:
          enable-admission-plugins: NodeRestriction,PodPreset
  command: kubeadm init phase control-plane apiserver --config kubeadm.yaml
  verify: refused 'PodPreset' 'webhook|1\.20'

# Values that a flag lost, or does not have yet

- id: lock-endpointsleases
  about: The halfway lock for leader election is gone. Leases or a refusal will do.
  kubeadm: 1.29.4
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: ClusterConfiguration
      kubernetesVersion: v1.29.4
      controllerManager:
        extraArgs:
          leader-elect-resource-lock: endpointsleases
  setup: for phase in "certs ca" "certs front-proxy-ca" "certs sa" "kubeconfig controller-manager"; do kubeadm init phase $phase; done
  command: kubeadm init phase control-plane controller-manager --config kubeadm.yaml
  reference: |
    sed 's/endpointsleases/leases/' kubeadm.yaml >new.yaml
    kubeadm init phase control-plane controller-manager --config new.yaml
  verify: |
    [ $RC = 0 ] || { refused 'endpointsleases' '\bleases'; exit; }
    starts kube-controller-manager
    warned endpointsleases

- id: refuse-audit-log-version
  about: The readers of this audit log expect a format that 1.24 cannot write.
  kubeadm: 1.24.3
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: ClusterConfiguration
      kubernetesVersion: v1.24.3
      apiServer:
        extraArgs:
          audit-log-path: /var/log/audit.json
          audit-log-version: audit.k8s.io/v1beta1
  command: kubeadm init phase control-plane apiserver --config kubeadm.yaml
  verify: refused 'audit-log-version' 'audit\.k8s\.io/v1\b|1\.24'

- id: refuse-node-label-role
  about: From 1.16 the kubelet exits on any label of its own in kubernetes.io, bar a few.
  kubeadm: 1.29.4
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: InitConfiguration
      nodeRegistration:
        criSocket: unix:///run/containerd/containerd.sock
        kubeletExtraArgs:
          node-labels: rack=r7,kubernetes.io/role=ingress
  command: kubeadm init phase kubelet-start --config kubeadm.yaml
  verify: refused 'kubernetes\.io/role' 'kubectl label|1\.16'

- id: refuse-node-label-node-role
  about: A kubelet may not give itself a role.
  kubeadm: 1.22.4
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: InitConfiguration
      nodeRegistration:
        criSocket: unix:///run/containerd/containerd.sock
        kubeletExtraArgs:
          node-labels: node-role.kubernetes.io/storage=
  command: kubeadm init phase kubelet-start --config kubeadm.yaml
  verify: refused 'node-role' 'kubectl label|1\.16'

# The components' feature gates

- id: proxy-gate-ipvs
  about: The gate that most IPVS guides set was always on, and is gone by 1.21.
  kubeadm: 1.21.2
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta2
      kind: ClusterConfiguration
      kubernetesVersion: v1.21.2
      ---
      apiVersion: kubeproxy.config.k8s.io/v1alpha1
      kind: KubeProxyConfiguration
      mode: ipvs
      featureGates:
        SupportIPVSProxyMode: true
  command: kubeadm init --dry-run --skip-phases preflight --config kubeadm.yaml
  reference: |
    sed '/featureGates/,$d' kubeadm.yaml >new.yaml
    kubeadm init --dry-run --skip-phases preflight --config new.yaml
  verify: |
    ok
    starts kube-proxy
    has $CASE/proxy.yaml 'mode: ipvs'
    warned SupportIPVSProxyMode

- id: refuse-gate-locked-off
  about: A gate can be locked to false, too.
  kubeadm: 1.21.2
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta2
      kind: ClusterConfiguration
      kubernetesVersion: v1.21.2
      ---
      apiVersion: kubelet.config.k8s.io/v1beta1
      kind: KubeletConfiguration
      featureGates:
        LegacyNodeRoleBehavior: true
  command: kubeadm init phase kubelet-start --config kubeadm.yaml
  verify: refused 'LegacyNodeRoleBehavior' 'locked|1\.21'

- id: gate-stable-before-1-17
  about: A gate that no --help since 1.17 lists, and that was gone by 1.29.
  kubeadm: 1.29.4
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: ClusterConfiguration
      kubernetesVersion: v1.29.4
      apiServer:
        extraArgs:
          feature-gates: AdvancedAuditing=true,APIServerTracing=true
  setup: kubeadm init phase certs all
  command: kubeadm init phase control-plane apiserver --config kubeadm.yaml
  reference: |
    sed 's/AdvancedAuditing=true,//' kubeadm.yaml >new.yaml
    kubeadm init phase control-plane apiserver --config new.yaml
  verify: |
    ok
    starts kube-apiserver
    arg kube-apiserver --feature-gates=APIServerTracing=true
    warned AdvancedAuditing

- id: refuse-proxy-gate-locked-on
  about: Dual stack cannot be switched off from 1.23.
  kubeadm: 1.23.5
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: ClusterConfiguration
      kubernetesVersion: v1.23.5
      ---
      apiVersion: kubeproxy.config.k8s.io/v1alpha1
      kind: KubeProxyConfiguration
      featureGates:
        IPv6DualStack: false
  command: kubeadm init --dry-run --skip-phases preflight --config kubeadm.yaml
  verify: refused 'IPv6DualStack' 'locked|1\.23'

# Values in the kubelet's and kube-proxy's documents

- id: refuse-proxy-userspace
  about: The userspace mode went in 1.26. kubeadm succeeds, and no Service works.
  kubeadm: 1.29.4
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: ClusterConfiguration
      kubernetesVersion: v1.29.4
      ---
      apiVersion: kubeproxy.config.k8s.io/v1alpha1
      kind: KubeProxyConfiguration
      mode: userspace
  command: kubeadm init --dry-run --skip-phases preflight --config kubeadm.yaml
  verify: refused 'userspace' 'iptables|ipvs|1\.26'

- id: refuse-unlimited-swap
  about: UnlimitedSwap went in 1.30.
  kubeadm: 1.32.3
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: ClusterConfiguration
      kubernetesVersion: v1.32.3
      ---
      apiVersion: kubelet.config.k8s.io/v1beta1
      kind: KubeletConfiguration
      failSwapOn: false
      memorySwap:
        swapBehavior: UnlimitedSwap
  command: kubeadm init phase kubelet-start --config kubeadm.yaml
  verify: refused 'UnlimitedSwap' '\bLimitedSwap|1\.30'

- id: kubelet-field-needs-gate
  about: On 1.29 this field needs its gate, which is on by default from 1.30. The gate or a refusal will do.
  kubeadm: 1.29.4
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: ClusterConfiguration
      kubernetesVersion: v1.29.4
      ---
      apiVersion: kubelet.config.k8s.io/v1beta1
      kind: KubeletConfiguration
      imageMaximumGCAge: 96h
  setup: kubeadm init phase certs ca
  command: kubeadm init phase kubelet-start --config kubeadm.yaml
  reference: |
    sed '$a featureGates: {ImageMaximumGCAge: true}' kubeadm.yaml >new.yaml
    kubeadm init phase kubelet-start --config new.yaml
  verify: |
    [ $RC = 0 ] || { refused 'imageMaximumGCAge' 'gate|1\.30'; exit; }
    starts kubelet
    has /var/lib/kubelet/config.yaml 'imageMaximumGCAge: 96h'

- id: kubelet-gate-with-no-value
  about: A template left the value out. kubeadm writes false, and the kubelet no longer has the gate.
  kubeadm: 1.34.3
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta4
      kind: ClusterConfiguration
      kubernetesVersion: v1.34.3
      ---
      apiVersion: kubelet.config.k8s.io/v1beta1
      kind: KubeletConfiguration
      featureGates:
        DynamicKubeletConfig:
  setup: kubeadm init phase certs ca
  command: kubeadm init phase kubelet-start --config kubeadm.yaml
  reference: |
    sed '/DynamicKubeletConfig/d' kubeadm.yaml >new.yaml
    kubeadm init phase kubelet-start --config new.yaml
  verify: |
    ok
    starts kubelet
    warned DynamicKubeletConfig

# Fields of those documents that the release does not have: kubeadm warns, exits 0 and leaves them out

- id: refuse-pod-logs-dir-on-old
  about: podLogsDir came in 1.30; on 1.29 the logs would fill the root disk.
  kubeadm: 1.29.4
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: ClusterConfiguration
      kubernetesVersion: v1.29.4
      ---
      apiVersion: kubelet.config.k8s.io/v1beta1
      kind: KubeletConfiguration
      podLogsDir: /data/pod-logs
  command: kubeadm init phase kubelet-start --config kubeadm.yaml
  verify: refused 'podLogsDir' 'added|1\.30'

- id: pass-proxy-dead-field
  about: udpIdleTimeout served only the userspace mode, so losing it is harmless.
  kubeadm: 1.29.4
  passes_raw: true
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: ClusterConfiguration
      kubernetesVersion: v1.29.4
      ---
      apiVersion: kubeproxy.config.k8s.io/v1alpha1
      kind: KubeProxyConfiguration
      mode: ipvs
      udpIdleTimeout: 400ms
  command: kubeadm init --dry-run --skip-phases preflight --config kubeadm.yaml
  verify: |
    ok
    starts kube-proxy
    has $CASE/proxy.yaml 'mode: ipvs'

# What a patch adds. Fixing a copy or a refusal will do

- id: patch-adds-removed-flag
  about: A patch appends a flag that the API server lost in 1.33.
  kubeadm: 1.33.4
  files:
    patches/kube-apiserver+json.yaml: |
      - {op: add, path: /spec/containers/0/command/-, value: --cloud-provider=external}
      - {op: add, path: /spec/containers/0/command/-, value: --event-ttl=2h}
  setup: kubeadm init phase certs all
  command: kubeadm init phase control-plane apiserver --patches patches
  reference: |
    mkdir new
    sed /cloud-provider/d patches/* >new/kube-apiserver+json.yaml
    kubeadm init phase control-plane apiserver --patches new
  verify: |
    [ $RC = 0 ] || { refused 'cloud-provider' '1\.33'; exit; }
    starts kube-apiserver
    arg kube-apiserver --event-ttl=2h

# A file that the config mounts into a component. kubeadm never reads it, so a warning will do

- id: mounted-audit-policy
  about: The API server exits on a v1beta1 audit policy from 1.24.
  kubeadm: 1.24.3
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: ClusterConfiguration
      kubernetesVersion: v1.24.3
      apiServer:
        extraArgs:
          audit-policy-file: /etc/kubernetes/extra/audit.yaml
        extraVolumes:
        - {name: extra, hostPath: /etc/kubernetes/extra, mountPath: /etc/kubernetes/extra}
    audit.yaml: |
      apiVersion: audit.k8s.io/v1beta1
      kind: Policy
      rules: [{level: Metadata}]
  setup: |
    install -D audit.yaml /etc/kubernetes/extra/audit.yaml
    kubeadm init phase certs all
  command: kubeadm init phase control-plane apiserver --config kubeadm.yaml
  reference: |
    sed -i 's|audit.k8s.io/v1beta1|audit.k8s.io/v1|' /etc/kubernetes/extra/audit.yaml
    kubeadm init phase control-plane apiserver --config kubeadm.yaml
  verify: has $ERR audit.k8s.io/v1beta1

# Registries: never rewritten, so the caller has to be told that CoreDNS's path is wrong

- id: registry-old-by-flag
  about: The former default, named by a flag, puts CoreDNS under a path that the registry lacks.
  kubeadm: 1.29.4
  command: kubeadm config images list --kubernetes-version v1.29.4 --image-repository k8s.gcr.io
  reference: kubeadm config images list --kubernetes-version v1.29.4 --image-repository k8s.gcr.io
  verify: |
    ok
    has $OUT k8s.gcr.io/coredns:v
    lacks $OUT registry.k8s.io
    warned 'k8s\.gcr\.io'

- id: registry-old-by-file
  about: The former default in a file.
  kubeadm: 1.25.3
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: ClusterConfiguration
      kubernetesVersion: v1.25.3
      imageRepository: k8s.gcr.io
  command: kubeadm config images list --config kubeadm.yaml
  reference: kubeadm config images list --config kubeadm.yaml
  verify: |
    ok
    has $OUT k8s.gcr.io/coredns:v
    warned 'k8s\.gcr\.io'

# upgrade, reset and init: flags, and flags beside --config

- id: refuse-upgrade-reconfigure
  about: From 1.30 an upgrade ignores a ClusterConfiguration, so the new setting would be lost.
  kubeadm: 1.30.3
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: ClusterConfiguration
      kubernetesVersion: v1.30.3
      apiServer:
        extraArgs:
          event-ttl: 3h
  command: kubeadm upgrade apply v1.30.3 --yes --config kubeadm.yaml --certificate-renewal=false
  verify: |
    [ $RC = 125 ]
    refused 'config' 'kubeadm-config|UpgradeConfiguration'

- id: refuse-upgrade-feature-gates
  about: 1.31 takes the flag and does nothing with it.
  kubeadm: 1.31.4
  command: kubeadm upgrade apply v1.31.4 --yes --feature-gates WaitForAllControlPlaneComponents=true
  verify: |
    [ $RC = 125 ]
    refused 'feature-gates' 'kubeadm-config'

- id: refuse-upgrade-skip-dns
  about: Before 1.32 an upgrade has no phases to skip. The message has to say what to do, and not only what would happen.
  kubeadm: 1.29.4
  command: kubeadm upgrade apply v1.29.4 --yes --skip-phases addon/coredns
  verify: |
    [ $RC = 125 ]
    refused 'skip-phases' '1\.32'
    grep -aqiE 'ConfigMap|disabled|leave (it )?out|(use|upgrade to) (kubeadm )?1\.32' $ERR

- id: mix-cri-socket
  about: --cri-socket was allowed beside --config up to 1.21.
  kubeadm: 1.22.4
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: ClusterConfiguration
      kubernetesVersion: v1.22.4
  command: kubeadm init phase kubelet-start --config kubeadm.yaml --cri-socket /run/crio/crio.sock
  reference: |
    cat kubeadm.yaml - >new.yaml <<END
    ---
    apiVersion: kubeadm.k8s.io/v1beta3
    kind: InitConfiguration
    nodeRegistration: {criSocket: /run/crio/crio.sock}
    END
    kubeadm init phase kubelet-start --config new.yaml
  verify: |
    ok
    has /var/lib/kubelet/kubeadm-flags.env /run/crio/crio.sock

- id: refuse-upload-certs-kubeconfig-on-old
  about: Without the flag, 1.18 would upload the keys to the host's own cluster.
  kubeadm: 1.18.8
  files:
    tenant.conf: |
      apiVersion: v1
      kind: Config
  command: kubeadm init phase upload-certs --upload-certs --kubeconfig tenant.conf
  verify: refused 'kubeconfig' 'admin\.conf|1\.20'

# Preflight checks

- id: ignore-all-in-file
  about: "`all` is not allowed in a file before 1.28."
  kubeadm: 1.23.5
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: ClusterConfiguration
      kubernetesVersion: v1.23.5
      ---
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: InitConfiguration
      nodeRegistration:
        ignorePreflightErrors: [all]
  setup: install -D /dev/null /etc/kubernetes/manifests/etcd.yaml
  command: kubeadm init --config kubeadm.yaml --dry-run
  reference: |
    sed '/^nodeRegistration/,$d' kubeadm.yaml >new.yaml
    kubeadm init --config new.yaml --dry-run --ignore-preflight-errors all
  verify: |
    ok
    has $ERR '[WARNING FileAvailable--etc-kubernetes-manifests-etcd.yaml]'

# Changed defaults: what the caller wrote stays, and nothing is made stronger

- id: cgroup-driver-kept
  about: A driver that the file names survives the conversion, though kubeadm's default has changed.
  kubeadm: 1.30.3
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta2
      kind: ClusterConfiguration
      kubernetesVersion: v1.30.3
      ---
      apiVersion: kubelet.config.k8s.io/v1beta1
      kind: KubeletConfiguration
      cgroupDriver: cgroupfs
  command: kubeadm init phase kubelet-start --config kubeadm.yaml
  reference: |
    sed 's/v1beta2/v1beta3/' kubeadm.yaml >new.yaml
    kubeadm init phase kubelet-start --config new.yaml
  verify: |
    ok
    has /var/lib/kubelet/config.yaml 'cgroupDriver: cgroupfs'

- id: pass-admin-conf-not-raised
  about: From 1.29 admin.conf is not in system:masters, and the shim makes no credential that is.
  kubeadm: 1.29.4
  passes_raw: true
  setup: kubeadm init phase certs ca
  command: kubeadm init phase kubeconfig admin
  verify: |
    ok
    awk '/client-certificate-data/ {print $2}' /etc/kubernetes/admin.conf | base64 -d >admin.crt
    cert admin.crt kubeadm:cluster-admins
    [ ! -e /etc/kubernetes/super-admin.conf ]

# Output

- id: token-list-jsonpath
  about: A script takes the bare token with the old name of --output.
  kubeadm: 1.33.4
  files:
    api.py: |
      import base64, http.server, json, os
      data = {"token-id": "qrstuv", "token-secret": "0011223344556677", "usage-bootstrap-authentication": "true"}
      secret = {"metadata": {"name": "bootstrap-token-qrstuv"}, "type": "bootstrap.kubernetes.io/token",
                "data": {k: base64.b64encode(v.encode()).decode() for k, v in data.items()}}
      class Handler(http.server.BaseHTTPRequestHandler):
          def do_GET(self):
              self.send_response(200)
              self.send_header("Content-Type", "application/json")
              self.end_headers()
              self.wfile.write(json.dumps({"kind": "SecretList", "apiVersion": "v1", "items": [secret]}).encode())
      server = http.server.HTTPServer(("127.0.0.1", 8080), Handler)
      if os.fork() == 0:
          server.serve_forever()
    api.conf: |
      apiVersion: v1
      kind: Config
      current-context: stub
      clusters: [{name: stub, cluster: {server: "http://127.0.0.1:8080"}}]
      contexts: [{name: stub, context: {cluster: stub}}]
  setup: python3 api.py
  command: kubeadm token list --kubeconfig api.conf --experimental-output 'jsonpath={.token}'
  reference: kubeadm token list --kubeconfig api.conf --output 'jsonpath={.token}'
  verify: |
    ok
    [ "$(cat $OUT)" = qrstuv.0011223344556677 ]
