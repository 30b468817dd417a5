# Config-file cases. The fields and the checks used in `verify` are described in cases_test.go, which
# also fails any case whose files differ on disk after the command.

# Config API versions

- id: v1beta2-multi-document
  about: A commented v1beta2 file with kubelet and kube-proxy documents, on a release without v1beta2.
  kubeadm: 1.29.4
  files:
    kubeadm.yaml: |
      ---
      # Rendered from a template. Do not edit.
      apiVersion: kubeadm.k8s.io/v1beta2
      kind: InitConfiguration
      localAPIEndpoint:
        advertiseAddress: 192.0.2.10
        bindPort: 6444   # 6443 belongs to the load balancer
      nodeRegistration:
        criSocket: /run/containerd/containerd.sock
        kubeletExtraArgs:
          node-ip: 192.0.2.10
      ---
      apiVersion: kubeadm.k8s.io/v1beta2
      kind: ClusterConfiguration
      kubernetesVersion: v1.29.4
      controlPlaneEndpoint: "api.example.test:6443"
      dns:
        type: CoreDNS
      networking:
        podSubnet: 10.244.0.0/16
      apiServer:
        extraArgs:
          profiling: "false"
          audit-log-maxage: "30"
      ---
      apiVersion: kubelet.config.k8s.io/v1beta1
      kind: KubeletConfiguration
      maxPods: 220
      ---
      apiVersion: kubeproxy.config.k8s.io/v1alpha1
      kind: KubeProxyConfiguration
      mode: ipvs
  command: kubeadm init --config kubeadm.yaml --dry-run --ignore-preflight-errors all
  reference: |
    sed 's/v1beta2/v1beta3/; /^dns:/,+1d' kubeadm.yaml >new.yaml
    kubeadm init --config new.yaml --dry-run --ignore-preflight-errors all
  verify: |
    ok
    M=$(echo /etc/kubernetes/tmp/*)
    arg kube-apiserver --secure-port=6444
    arg kube-apiserver --profiling=false
    arg kube-apiserver --audit-log-maxage=30
    arg kube-controller-manager --cluster-cidr=10.244.0.0/16
    has $M/admin.conf 'server: https://api.example.test:6443'
    has $M/kubeadm-flags.env --node-ip=192.0.2.10
    has $M/config.yaml 'maxPods: 220'
    has $OUT 'mode: ipvs'

- id: v1beta1-images-list
  about: An image build lists the images to preload from a v1beta1 file.
  kubeadm: 1.22.4
  files:
    images.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta1
      kind: ClusterConfiguration
      kubernetesVersion: "v1.22.4"
      imageRepository: mirror.example.test/k8s
      useHyperKubeImage: false
      dns:
        type: CoreDNS
        imageRepository: mirror.example.test/dns
        imageTag: v1.8.0
  command: kubeadm config images list --config=images.yaml
  reference: |
    sed 's/v1beta1/v1beta3/; /useHyperKubeImage/d; /type: CoreDNS/d' images.yaml >new.yaml
    kubeadm config images list --config=new.yaml
  verify: |
    ok
    has $OUT mirror.example.test/k8s/kube-apiserver:v1.22.4
    has $OUT mirror.example.test/dns/coredns:v1.8.0
    [ "$(grep -vc '^mirror.example.test/' $OUT)" = 0 ]

- id: v1beta2-crlf
  about: A v1beta2 file saved with CRLF line ends, two API versions behind.
  kubeadm: 1.34.3
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta2
      kind: InitConfiguration
      localAPIEndpoint:
        advertiseAddress: 192.0.2.21
      ---
      apiVersion: kubeadm.k8s.io/v1beta2
      kind: ClusterConfiguration
      apiServer:
        timeoutForControlPlane: 4m0s
        extraArgs:
          audit-log-path: /var/log/kube-audit/audit.log
        extraVolumes:
        - name: audit
          hostPath: /var/log/kube-audit
          mountPath: /var/log/kube-audit
          pathType: DirectoryOrCreate
      controllerManager: {}
      scheduler:
        extraArgs:
          bind-address: 0.0.0.0
  setup: sed -i 's/$/\r/' kubeadm.yaml
  command: kubeadm init phase control-plane all --config kubeadm.yaml
  reference: |
    sed 's/v1beta2/v1beta3/' kubeadm.yaml >new.yaml
    kubeadm init phase control-plane all --config new.yaml
  verify: |
    ok
    arg kube-apiserver --advertise-address=192.0.2.21
    arg kube-apiserver --audit-log-path=/var/log/kube-audit/audit.log
    has $M/kube-apiserver.yaml 'mountPath: /var/log/kube-audit'
    arg kube-scheduler --bind-address=0.0.0.0

- id: v1beta2-json
  about: A v1beta2 config written as JSON by a provisioning tool.
  kubeadm: 1.31.4
  files:
    kubeadm.json: |
      {
        "kind": "ClusterConfiguration",
        "apiVersion": "kubeadm.k8s.io/v1beta2",
        "controlPlaneEndpoint": "api.example.test:6443",
        "apiServer": {"certSANs": ["lb.example.test", "192.0.2.100"]},
        "networking": {"dnsDomain": "corp.example.test"}
      }
  setup: kubeadm init phase certs ca
  command: kubeadm init phase certs apiserver --config kubeadm.json
  reference: |
    sed 's/v1beta2/v1beta3/' kubeadm.json >new.json
    kubeadm init phase certs apiserver --config new.json
  verify: |
    ok
    cert /etc/kubernetes/pki/apiserver.crt DNS:api.example.test
    cert /etc/kubernetes/pki/apiserver.crt DNS:lb.example.test
    cert /etc/kubernetes/pki/apiserver.crt DNS:kubernetes.default.svc.corp.example.test
    cert /etc/kubernetes/pki/apiserver.crt 'IP Address:192.0.2.100'

- id: v1beta4-on-old
  about: A v1beta4 file, with extraArgs as lists, on a release that takes only v1beta3.
  kubeadm: 1.29.4
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta4
      kind: InitConfiguration
      nodeRegistration:
        kubeletExtraArgs:
          - name: node-labels
            value: "tier=edge,rack=r1"
      ---
      apiVersion: kubeadm.k8s.io/v1beta4
      kind: ClusterConfiguration
      apiServer:
        extraArgs:
          - name: anonymous-auth
            value: "true"
      etcd:
        local:
          extraArgs:
            - {name: election-timeout, value: "5000"}
  command: |
    for phase in "control-plane apiserver" "etcd local" kubelet-start; do
      kubeadm init phase $phase --config kubeadm.yaml
    done
  reference_files:
    new.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: InitConfiguration
      nodeRegistration: {kubeletExtraArgs: {node-labels: "tier=edge,rack=r1"}}
      ---
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: ClusterConfiguration
      apiServer: {extraArgs: {anonymous-auth: "true"}}
      etcd: {local: {extraArgs: {election-timeout: "5000"}}}
  reference: |
    for phase in "control-plane apiserver" "etcd local" kubelet-start; do
      kubeadm init phase $phase --config new.yaml
    done
  verify: |
    ok
    arg kube-apiserver --anonymous-auth=true
    arg etcd --election-timeout=5000
    has /var/lib/kubelet/kubeadm-flags.env --node-labels=tier=edge,rack=r1

- id: v1beta4-with-map-args
  about: The apiVersion was raised to v1beta4 but extraArgs kept the v1beta3 shape, which can mean only one thing.
  kubeadm: 1.32.3
  files:
    etcd.yaml: |
      apiVersion: "kubeadm.k8s.io/v1beta4"
      kind: ClusterConfiguration
      etcd:
          local:
              extraArgs:
                  initial-cluster: e1=https://192.0.2.10:2380,e2=https://192.0.2.11:2380
                  name: e1
  command: kubeadm init phase etcd local --config=etcd.yaml
  reference_files:
    new.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta4
      kind: ClusterConfiguration
      etcd:
        local:
          extraArgs:
          - {name: initial-cluster, value: "e1=https://192.0.2.10:2380,e2=https://192.0.2.11:2380"}
          - {name: name, value: e1}
  reference: kubeadm init phase etcd local --config=new.yaml
  verify: |
    ok
    arg etcd --initial-cluster=e1=https://192.0.2.10:2380,e2=https://192.0.2.11:2380
    arg etcd --name=e1

# Component flags and gates that kubeadm passes on and the component then rejects

- id: insecure-port-zero
  about: Hardening flags that switch off ports which no longer exist are dropped with a warning.
  kubeadm: 1.24.3
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: ClusterConfiguration
      kubernetesVersion: v1.24.3
      apiServer:
        extraArgs:
          insecure-port: "0"   # benchmark item
          profiling: "false"
      controllerManager:
        extraArgs:
          port: "0"
          terminated-pod-gc-threshold: "100"
      scheduler:
        extraArgs:
          port: "0"
  command: kubeadm init phase control-plane all --config kubeadm.yaml
  reference: |
    sed '/port: "0"/d' kubeadm.yaml >new.yaml
    kubeadm init phase control-plane all --config new.yaml
  verify: |
    ok
    noarg kube-apiserver --insecure-port
    noarg kube-controller-manager --port
    noarg kube-scheduler --port
    arg kube-apiserver --profiling=false
    arg kube-controller-manager --terminated-pod-gc-threshold=100
    parses kube-apiserver
    warned insecure-port

- id: cloud-provider-external
  about: The API server lost --cloud-provider in 1.33; the controller manager and kubelet still need it.
  kubeadm: 1.33.4
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: ClusterConfiguration
      apiServer:
        extraArgs:
          cloud-provider: external
      controllerManager:
        extraArgs:
          cloud-provider: external
      ---
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: InitConfiguration
      nodeRegistration:
        kubeletExtraArgs:
          cloud-provider: external
  command: |
    kubeadm init phase control-plane all --config kubeadm.yaml
    kubeadm init phase kubelet-start --config kubeadm.yaml
  reference: |
    sed '/^apiServer:/,+2d' kubeadm.yaml >new.yaml
    kubeadm init phase control-plane all --config new.yaml
    kubeadm init phase kubelet-start --config new.yaml
  verify: |
    ok
    noarg kube-apiserver --cloud-provider
    parses kube-apiserver
    arg kube-controller-manager --cloud-provider=external
    has /var/lib/kubelet/kubeadm-flags.env --cloud-provider=external
    warned cloud-provider

- id: kubelet-container-runtime
  about: container-runtime=remote was the only value left; the flag with the longer name must stay.
  kubeadm: 1.29.4
  files:
    kubeadm.yaml: |
      ---
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: InitConfiguration
      nodeRegistration:
        kubeletExtraArgs:
          container-runtime: "remote"
          container-runtime-endpoint: "unix:///var/run/crio/crio.sock"
          fail-swap-on: "false"
      ---
      apiVersion: kubelet.config.k8s.io/v1beta1
      kind: KubeletConfiguration
      serverTLSBootstrap: true
  command: kubeadm init phase kubelet-start --config kubeadm.yaml
  reference: |
    sed '/container-runtime:/d' kubeadm.yaml >new.yaml
    kubeadm init phase kubelet-start --config new.yaml
  verify: |
    ok
    lacks /var/lib/kubelet/kubeadm-flags.env --container-runtime=
    has /var/lib/kubelet/kubeadm-flags.env --container-runtime-endpoint=unix:///var/run/crio/crio.sock
    has /var/lib/kubelet/kubeadm-flags.env --fail-swap-on=false
    has /var/lib/kubelet/config.yaml 'serverTLSBootstrap: true'
    kubelet_parses
    warned container-runtime

- id: component-gate-graduated
  about: A gate that became always-on and then went is dropped everywhere; its neighbour stays.
  kubeadm: 1.25.3
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta2
      kind: ClusterConfiguration
      controllerManager:
        extraArgs:
          feature-gates: TTLAfterFinished=true,RotateKubeletServerCertificate=true
      ---
      apiVersion: kubelet.config.k8s.io/v1beta1
      kind: KubeletConfiguration
      featureGates:
        RotateKubeletServerCertificate: true
        TTLAfterFinished: true
  command: |
    kubeadm init phase control-plane controller-manager --config kubeadm.yaml
    kubeadm init phase kubelet-start --config kubeadm.yaml
  reference: |
    sed 's/TTLAfterFinished=true,//; /TTLAfterFinished:/d' kubeadm.yaml >new.yaml
    kubeadm init phase control-plane controller-manager --config new.yaml
    kubeadm init phase kubelet-start --config new.yaml
  verify: |
    ok
    arg kube-controller-manager --feature-gates=RotateKubeletServerCertificate=true
    parses kube-controller-manager
    lacks /var/lib/kubelet/config.yaml TTLAfterFinished
    has /var/lib/kubelet/config.yaml 'RotateKubeletServerCertificate: true'
    warned TTLAfterFinished

- id: component-flag-renamed
  about: A component flag that lost its experimental- prefix keeps its value under the new name.
  kubeadm: 1.25.3
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: ClusterConfiguration
      controllerManager:
        extraArgs:
          experimental-cluster-signing-duration: 87600h0m0s  # ten years
  command: kubeadm init phase control-plane controller-manager --config kubeadm.yaml
  reference: |
    sed 's/experimental-//' kubeadm.yaml >new.yaml
    kubeadm init phase control-plane controller-manager --config new.yaml
  verify: |
    ok
    arg kube-controller-manager --cluster-signing-duration=87600h0m0s
    parses kube-controller-manager

# Flags that have to be folded into a config file

- id: mix-pod-network-cidr
  about: A flag next to --config, whose file lacks the document that the flag belongs in.
  kubeadm: 1.24.3
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: InitConfiguration
      localAPIEndpoint:
        advertiseAddress: 192.0.2.22
      nodeRegistration:
        criSocket: unix:///var/run/crio/crio.sock
  command: kubeadm init phase control-plane all --pod-network-cidr=10.85.0.0/16 --config=kubeadm.yaml
  reference: |
    cat kubeadm.yaml - >new.yaml <<END
    ---
    apiVersion: kubeadm.k8s.io/v1beta3
    kind: ClusterConfiguration
    networking: {podSubnet: 10.85.0.0/16}
    END
    kubeadm init phase control-plane all --config=new.yaml
  verify: |
    ok
    arg kube-controller-manager --cluster-cidr=10.85.0.0/16
    arg kube-apiserver --advertise-address=192.0.2.22

- id: mix-join-token
  about: The printed join command plus a small v1beta2 file. No server answers, so it ends in discovery.
  kubeadm: 1.29.4
  files:
    join.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta2
      kind: JoinConfiguration
      discovery:
        timeout: 1s
      nodeRegistration:
        kubeletExtraArgs:
          node-ip: 192.0.2.10
  command: >
    timeout 40 kubeadm join 192.0.2.10:7443 --token abcdef.0123456789abcdef
    --discovery-token-ca-cert-hash sha256:00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff
    --config join.yaml --ignore-preflight-errors all -v 1
  reference_files:
    new.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: JoinConfiguration
      discovery:
        timeout: 1s
        bootstrapToken:
          apiServerEndpoint: 192.0.2.10:7443
          token: abcdef.0123456789abcdef
          caCertHashes: ["sha256:00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff"]
      nodeRegistration: {kubeletExtraArgs: {node-ip: 192.0.2.10}}
  reference: timeout 40 kubeadm join --config new.yaml --ignore-preflight-errors all -v 1
  verify: |
    [ $RC = 1 ]
    has $ERR 'requesting info from "192.0.2.10:7443"'
    has $ERR "couldn't validate the identity of the API Server"

- id: kubeconfig-user-flags
  about: "`alpha kubeconfig user` moved, and from 1.20 takes the server address only from a config file."
  kubeadm: 1.25.3
  setup: kubeadm init phase certs ca
  command: kubeadm alpha kubeconfig user --client-name alice --org developers --apiserver-advertise-address 192.0.2.100 --apiserver-bind-port 8443
  reference_files:
    new.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: InitConfiguration
      localAPIEndpoint: {advertiseAddress: 192.0.2.100, bindPort: 8443}
  reference: kubeadm kubeconfig user --client-name alice --org developers --config new.yaml
  verify: |
    ok
    has $OUT 'server: https://192.0.2.100:8443'
    awk '/client-certificate-data/ {print $2}' $OUT | base64 -d >alice.crt
    cert alice.crt developers
    cert alice.crt alice

# Refusals

- id: refuse-insecure-port-open
  about: Clients rely on an open insecure port, which the API server can no longer serve.
  kubeadm: 1.24.3
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: ClusterConfiguration
      apiServer:
        extraArgs:
          insecure-port: "8080"
  command: kubeadm init phase control-plane all --config kubeadm.yaml
  verify: refused 'insecure-port' '\bsecure|kubeconfig|1\.2[04]'

- id: refuse-kube-dns
  about: Converting this file would silently swap the cluster's DNS server.
  kubeadm: 1.29.4
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta2
      kind: ClusterConfiguration
      dns:
        type: "kube-dns"
  command: kubeadm init --config kubeadm.yaml --dry-run --ignore-preflight-errors all
  verify: refused 'kube-dns|dns\.type' 'coredns|1\.2[12]'

- id: refuse-pod-security-policy
  about: Dropping this admission plugin would silently stop enforcing the cluster's policies.
  kubeadm: 1.25.3
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: ClusterConfiguration
      apiServer:
        extraArgs:
          enable-admission-plugins: NodeRestriction,PodSecurityPolicy
  command: kubeadm init phase control-plane apiserver --config kubeadm.yaml
  verify: refused 'PodSecurityPolicy' 'pod ?security ?(admission|standards|\b)|1\.25'

- id: refuse-repeated-arg-on-old
  about: v1beta4 can repeat a flag and v1beta3 cannot; keeping one value would lose a token issuer.
  kubeadm: 1.30.3
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta4
      kind: ClusterConfiguration
      apiServer:
        extraArgs:
        - name: service-account-issuer
          value: https://new.example.test
        - name: service-account-issuer
          value: https://old.example.test
  command: kubeadm init phase control-plane apiserver --config kubeadm.yaml
  verify: refused 'service-account-issuer' 'upgrade|patch|once|1\.31'

# Pass-through

- id: pass-insecure-port-on-old
  about: On 1.18 the insecure port still works, so the flag stays and nothing is refused.
  kubeadm: 1.18.8
  passes_raw: true
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta2
      kind: ClusterConfiguration
      kubernetesVersion: v1.18.8
      apiServer:
        extraArgs:
          insecure-port: "8080"
  command: kubeadm init phase control-plane apiserver --config kubeadm.yaml
  verify: |
    ok
    arg kube-apiserver --insecure-port=8080

- id: pass-v1beta4-repeated-arg
  about: A current file keeps its repeated flag, in order, and its v1beta4-only fields.
  kubeadm: 1.34.3
  passes_raw: true
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta4
      kind: ClusterConfiguration
      apiServer:
        extraArgs:
        - {name: service-account-issuer, value: "https://new.example.test"}
        - {name: service-account-issuer, value: "https://old.example.test"}
        extraEnvs:
        - {name: GOGC, value: "50"}
  command: kubeadm init phase control-plane apiserver --config kubeadm.yaml
  verify: |
    ok
    [ "$(args kube-apiserver | grep -oE '(new|old)\.example' | xargs)" = "new.example old.example" ]
    has $M/kube-apiserver.yaml 'name: GOGC'

- id: pass-migrate-with-removed-kubelet-flag
  about: config migrate sets no component up.
  kubeadm: 1.34.3
  passes_raw: true
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: InitConfiguration
      nodeRegistration:
        kubeletExtraArgs: {network-plugin: kubenet}
      ---
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: ClusterConfiguration
      kubernetesVersion: v1.34.3
  command: kubeadm config migrate --old-config kubeadm.yaml
  verify: |
    ok
    has $OUT kubenet

- id: migrate-v1beta2-timeouts
  about: An unreadable file is converted only as far as v1beta3.
  kubeadm: 1.32.3
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta2
      kind: ClusterConfiguration
      kubernetesVersion: v1.32.3
      apiServer: {timeoutForControlPlane: 9m}
      ---
      apiVersion: kubeadm.k8s.io/v1beta2
      kind: JoinConfiguration
      discovery: {timeout: 7m, file: {kubeConfigPath: /etc/hosts}}
  command: kubeadm config migrate --old-config kubeadm.yaml
  reference: kubeadm config migrate --old-config <(sed s/v1beta2/v1beta3/ kubeadm.yaml)
  verify: |
    ok
    has $OUT 'controlPlaneComponentHealthCheck: 9m0s'
    has $OUT 'discovery: 7m0s'
    lacks $OUT 'HealthCheck: 0s'

- id: migrate-v1beta4-timeouts
  about: From v1beta4, plain kubeadm writes timeouts of 0s.
  kubeadm: 1.32.3
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta4
      kind: InitConfiguration
      timeouts: {controlPlaneComponentHealthCheck: 9m}
      ---
      apiVersion: kubeadm.k8s.io/v1beta4
      kind: ClusterConfiguration
      kubernetesVersion: v1.32.3
      ---
      apiVersion: kubeadm.k8s.io/v1beta4
      kind: JoinConfiguration
      discovery: {file: {kubeConfigPath: /etc/hosts}}
      timeouts: {discovery: 7m}
  command: kubeadm config migrate --old-config kubeadm.yaml
  reference: kubeadm config migrate --old-config kubeadm.yaml
  reference_files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: ClusterConfiguration
      kubernetesVersion: v1.32.3
      apiServer: {timeoutForControlPlane: 9m}
      ---
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: JoinConfiguration
      discovery: {timeout: 7m, file: {kubeConfigPath: /etc/hosts}}
  verify: |
    ok
    has $OUT 'controlPlaneComponentHealthCheck: 9m0s'
    has $OUT 'discovery: 7m0s'
    lacks $OUT 'HealthCheck: 0s'

- id: v1beta3-timeout-beside-ignored-field
  about: The timeout forces a conversion, in which an ignored field stays without effect.
  kubeadm: 1.32.3
  passes_raw: true
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: ClusterConfiguration
      kubernetesVersion: v1.32.3
      apiServer: {timeoutForControlPlane: 5m}
      caCertificateValidityPeriod: 1h
  command: kubeadm init phase certs ca --config kubeadm.yaml
  verify: |
    ok
    openssl x509 -checkend 86400 -in /etc/kubernetes/pki/ca.crt

- id: dual-stack-gate-off
  about: With one subnet the gate made no difference.
  kubeadm: 1.29.4
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: ClusterConfiguration
      kubernetesVersion: v1.29.4
      featureGates: {IPv6DualStack: false}
      networking: {podSubnet: 10.244.0.0/16}
  command: kubeadm init phase control-plane all --config kubeadm.yaml
  reference: kubeadm init phase control-plane all --config <(sed /featureGates/d kubeadm.yaml)
  verify: |
    ok
    arg kube-controller-manager --cluster-cidr=10.244.0.0/16
    warned IPv6DualStack

- id: pass-gate-under-emulation
  about: A gate that 1.34 locks can be switched off while it emulates 1.33.
  kubeadm: 1.34.3
  passes_raw: true
  files:
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta4
      kind: ClusterConfiguration
      kubernetesVersion: v1.34.3
      apiServer:
        extraArgs:
        - {name: emulated-version, value: "1.33"}
        - {name: feature-gates, value: AuthorizeWithSelectors=false}
  command: kubeadm init phase control-plane apiserver --config kubeadm.yaml
  verify: |
    ok
    arg kube-apiserver --feature-gates=AuthorizeWithSelectors=false
    kube-apiserver $(args kube-apiserver | grep -E 'emulated|gates') 2>&1 | grep -q 'etcd-servers must be'
