# Command-line cases. The fields and the checks used in `verify` are described in cases_test.go.

# Renamed flags

- id: salt-init-upload-certs
  about: Salt's kubeadm module starts an HA cluster with the 1.14 spelling of --upload-certs.
  kubeadm: 1.23.5
  command: >
    kubeadm init --experimental-upload-certs --control-plane-endpoint api.example.test:6443
    --apiserver-cert-extra-sans lb.example.test --token abcdef.0123456789abcdef
    --certificate-key 00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff
    --dry-run --ignore-preflight-errors all
  reference: >
    kubeadm init --upload-certs --control-plane-endpoint api.example.test:6443
    --apiserver-cert-extra-sans lb.example.test --token abcdef.0123456789abcdef
    --certificate-key 00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff
    --dry-run --ignore-preflight-errors all
  verify: |
    ok
    has $OUT 'Storing the certificates in Secret "kubeadm-certs"'
    has $OUT 'kubeadm join api.example.test:6443 --token abcdef.0123456789abcdef'
    has $OUT '--certificate-key 00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff'
    has /etc/kubernetes/tmp/*/admin.conf 'server: https://api.example.test:6443'
    cert /etc/kubernetes/tmp/*/apiserver.crt DNS:lb.example.test

- id: join-experimental-control-plane
  about: A second control-plane node joins with the 1.14 spelling of --control-plane.
  kubeadm: 1.24.3
  files:
    # A stand-in API server on loopback: serves what was stored, and logs writes to api.log.
    api.py: &api |
      import http.server, json, os, pathlib
      store = {f"/api/v1/namespaces/kube-system/configmaps/{d.name}":
               {"kind": "ConfigMap", "apiVersion": "v1", "data": {f.name: f.read_text() for f in d.iterdir()}}
               for d in pathlib.Path(".").glob("configmaps/*")}
      class Handler(http.server.BaseHTTPRequestHandler):
          def reply(self, code, body):
              self.send_response(code)
              self.send_header("Content-Type", "application/json")
              self.end_headers()
              self.wfile.write(json.dumps(body).encode())
          def do_GET(self):
              path = self.path.split("?")[0]
              code, reason = (403, "Forbidden") if "cluster-info" in path else (404, "NotFound")
              status = {"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": code, "reason": reason}
              self.reply(*((200, store[path]) if path in store else (code, status)))
          def do_POST(self):
              body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
              store[self.path.split("?")[0] + "/" + body["metadata"]["name"]] = body
              with open("api.log", "a") as log:
                  print(json.dumps(body), file=log)
              self.reply(201, body)
          do_PUT = do_POST
      server = http.server.HTTPServer(("127.0.0.1", 8080), Handler)
      if os.fork() == 0:
          server.serve_forever()
    api.conf: &api-conf |
      apiVersion: v1
      kind: Config
      current-context: stub
      clusters: [{name: stub, cluster: {server: "http://127.0.0.1:8080"}}]
      contexts: [{name: stub, context: {cluster: stub, user: stub}}]
      users: [{name: stub, user: {token: abcdef.0123456789abcdef}}]
    configmaps/kubeadm-config/ClusterConfiguration: |
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: ClusterConfiguration
      kubernetesVersion: v1.24.3
      controlPlaneEndpoint: api.example.test:6443
    configmaps/kubelet-config/kubelet: |
      apiVersion: kubelet.config.k8s.io/v1beta1
      kind: KubeletConfiguration
  setup: python3 api.py
  command: >
    kubeadm join --discovery-file api.conf --experimental-control-plane --apiserver-advertise-address 192.0.2.11
    --skip-phases preflight,control-plane-prepare/certs,control-plane-prepare/kubeconfig,check-etcd,kubelet-start,control-plane-join
  reference: >
    kubeadm join --discovery-file api.conf --control-plane --apiserver-advertise-address 192.0.2.11
    --skip-phases preflight,control-plane-prepare/certs,control-plane-prepare/kubeconfig,check-etcd,kubelet-start,control-plane-join
  verify: |
    ok
    arg kube-apiserver --advertise-address=192.0.2.11

- id: experimental-patches
  about: --experimental-patches became --patches in 1.22.
  kubeadm: 1.24.3
  files:
    patches/kube-apiserver+merge.yaml: |
      metadata:
        annotations:
          example.test/patched: first
  command: kubeadm init phase control-plane apiserver --experimental-patches patches
  reference: kubeadm init phase control-plane apiserver --patches patches
  verify: |
    ok
    has $M/kube-apiserver.yaml 'example.test/patched: first'

- id: patches-on-old
  about: The new spelling --patches on a release that knows only --experimental-patches.
  kubeadm: 1.20.3
  files:
    patches/kube-scheduler+merge.yaml: |
      metadata:
        labels:
          team: platform
  command: kubeadm init phase control-plane scheduler --patches=patches
  reference: kubeadm init phase control-plane scheduler --experimental-patches=patches
  verify: |
    ok
    has $M/kube-scheduler.yaml 'team: platform'

- id: images-list-experimental-output
  about: A mirroring script parses the image list, so stdout must hold the JSON and nothing else.
  kubeadm: 1.34.3
  command: kubeadm config images list --kubernetes-version v1.34.3 --image-repository mirror.example.test/k8s --experimental-output json
  reference: kubeadm config images list --kubernetes-version v1.34.3 --image-repository mirror.example.test/k8s --output json
  verify: |
    ok
    python3 -c 'import json, sys; assert "mirror.example.test/k8s/kube-proxy:v1.34.3" in json.load(sys.stdin)["images"]' <$OUT

- id: skip-preflight-checks
  about: An old playbook skips the preflight checks, which this host would fail.
  kubeadm: 1.29.4
  command: kubeadm init --skip-preflight-checks --token=abcdef.0123456789abcdef --apiserver-advertise-address=192.0.2.20 --dry-run
  reference: kubeadm init --ignore-preflight-errors=all --token=abcdef.0123456789abcdef --apiserver-advertise-address=192.0.2.20 --dry-run
  verify: |
    ok
    has $OUT 'kubeadm join 192.0.2.20:6443 --token abcdef.0123456789abcdef'

# Moved commands

- id: alpha-certs-renew
  about: A renewal job calls `alpha certs renew`; plain kubeadm exits 0 and renews nothing.
  kubeadm: 1.22.4
  setup: |
    kubeadm init phase certs ca
    kubeadm init phase certs apiserver --apiserver-cert-extra-sans api.example.test
    openssl x509 -noout -serial -in /etc/kubernetes/pki/apiserver.crt >serial
  command: kubeadm alpha certs renew apiserver
  reference: kubeadm certs renew apiserver
  verify: |
    ok
    [ "$(openssl x509 -noout -serial -in /etc/kubernetes/pki/apiserver.crt)" != "$(cat serial)" ]
    cert /etc/kubernetes/pki/apiserver.crt DNS:api.example.test

- id: alpha-certs-check-expiration
  about: A monitoring probe reads the expiry table; plain kubeadm exits 0 without printing it.
  kubeadm: 1.29.4
  setup: |
    kubeadm init phase certs ca
    kubeadm init phase certs apiserver
  command: kubeadm alpha certs check-expiration
  reference: kubeadm certs check-expiration
  verify: |
    ok
    grep -qE '^apiserver +.* 36[45]d ' $OUT

- id: certs-renew-on-old
  about: The new spelling `certs renew` on a release that has it only under `alpha`.
  kubeadm: 1.18.8
  setup: |
    kubeadm init phase certs ca
    kubeadm init phase certs apiserver-kubelet-client
    openssl x509 -noout -serial -in /etc/kubernetes/pki/apiserver-kubelet-client.crt >serial
  command: kubeadm certs renew apiserver-kubelet-client
  reference: kubeadm alpha certs renew apiserver-kubelet-client
  verify: |
    ok
    [ "$(openssl x509 -noout -serial -in /etc/kubernetes/pki/apiserver-kubelet-client.crt)" != "$(cat serial)" ]

- id: config-upload-from-file
  about: "`config upload from-file` went in 1.19; the upload-config phase stores the same ConfigMap."
  kubeadm: 1.22.4
  files:
    api.py: *api
    api.conf: *api-conf
    kubeadm.yaml: |
      apiVersion: kubeadm.k8s.io/v1beta3
      kind: ClusterConfiguration
      kubernetesVersion: v1.22.4
      controlPlaneEndpoint: api.example.test:6443
  setup: python3 api.py
  command: kubeadm config upload from-file --config kubeadm.yaml --kubeconfig api.conf
  reference: kubeadm init phase upload-config kubeadm --config kubeadm.yaml --kubeconfig api.conf
  verify: |
    ok
    grep -q '"name": "kubeadm-config".*controlPlaneEndpoint: api.example.test:6443' api.log

# Phases

- id: alpha-phase-certs
  about: Up to 1.12 the init phases lived under `alpha phase`.
  kubeadm: 1.21.2
  setup: kubeadm init phase certs ca
  command: kubeadm alpha phase certs apiserver --apiserver-cert-extra-sans api.example.test,192.0.2.100
  reference: kubeadm init phase certs apiserver --apiserver-cert-extra-sans api.example.test,192.0.2.100
  verify: |
    ok
    cert /etc/kubernetes/pki/apiserver.crt DNS:api.example.test
    cert /etc/kubernetes/pki/apiserver.crt 'IP Address:192.0.2.100'

- id: phase-experimental-cert-rotation
  about: The phase experimental-cert-rotation is called enable-client-cert-rotation from 1.31.
  kubeadm: 1.32.3
  setup: |
    kubeadm init phase certs ca
    kubeadm init phase kubeconfig kubelet
    mkdir -p /var/lib/kubelet/pki
    cat /etc/kubernetes/pki/ca.crt /etc/kubernetes/pki/ca.key >/var/lib/kubelet/pki/kubelet-client-current.pem
  command: kubeadm init phase kubelet-finalize experimental-cert-rotation
  reference: kubeadm init phase kubelet-finalize enable-client-cert-rotation
  verify: |
    ok
    has /etc/kubernetes/kubelet.conf 'client-certificate: /var/lib/kubelet/pki/kubelet-client-current.pem'

- id: phase-update-status
  about: A phase-by-phase join calls update-status, which did nothing from 1.22 and went in 1.31.
  kubeadm: 1.31.4
  command: kubeadm join phase control-plane-join update-status
  reference: "true  # the step is deleted from the script"
  verify: |
    ok
    warned update-status
    untouched

# Feature gates and component flags

- id: gate-dual-stack
  about: The IPv6DualStack gate went in 1.24, when dual stack was always on.
  kubeadm: 1.24.3
  command: >
    kubeadm init phase control-plane all --feature-gates IPv6DualStack=true
    --pod-network-cidr 10.244.0.0/16,2001:db8:42::/56 --service-cidr 10.96.0.0/16,2001:db8:43::/112
  reference: >
    kubeadm init phase control-plane all
    --pod-network-cidr 10.244.0.0/16,2001:db8:42::/56 --service-cidr 10.96.0.0/16,2001:db8:43::/112
  verify: |
    ok
    arg kube-controller-manager --cluster-cidr=10.244.0.0/16,2001:db8:42::/56
    arg kube-apiserver --service-cluster-ip-range=10.96.0.0/16,2001:db8:43::/112
    warned IPv6DualStack

# Refusals

- id: refuse-config-view
  about: "`config view` went in 1.22. With no cluster to read it from, the message names the command and the ConfigMap."
  kubeadm: 1.24.3
  command: kubeadm config view
  verify: refused 'view' 'kubectl|kubeadm-config|1\.(19|22)'

- id: refuse-kustomize
  about: A kustomize directory is not a patches directory, so the flag cannot simply be renamed.
  kubeadm: 1.22.4
  files:
    overlay/kustomization.yaml: |
      patchesJson6902:
      - target: {version: v1, kind: Pod, name: kube-apiserver, namespace: kube-system}
        path: priority.yaml
    overlay/priority.yaml: |
      - {op: add, path: /spec/priority, value: 1000}
  command: kubeadm init phase control-plane all --experimental-kustomize overlay
  verify: refused 'kustomize' 'patches|1\.(19|20)'

# Pass-through

- id: pass-cri-socket-without-scheme
  about: kubeadm adds the missing unix:// by itself.
  kubeadm: 1.29.4
  passes_raw: true
  command: kubeadm init phase kubelet-start --cri-socket /run/containerd/containerd.sock --node-name cp-1
  verify: |
    ok
    has /var/lib/kubelet/kubeadm-flags.env --container-runtime-endpoint=unix:///run/containerd/containerd.sock
    has /var/lib/kubelet/kubeadm-flags.env --hostname-override=cp-1

- id: pass-version
  about: Scripts that branch on the version see the real kubeadm's, and nothing more.
  kubeadm: 1.30.3
  passes_raw: true
  command: kubeadm version -o short
  verify: |
    ok
    [ "$(cat $OUT)" = v1.30.3 ]
    [ ! -s $ERR ]

- id: pass-help-with-any-value
  about: kubeadm prints help before it looks at a value.
  kubeadm: 1.34.3
  passes_raw: true
  command: |
    kubeadm init --kubernetes-version 1.30 --feature-gates=CoreDNS=false --help
    kubeadm token create --usages signing --help
  verify: |
    ok
    has $OUT 'Usage:'

- id: pass-reset-with-dockershim-socket
  about: reset sets no kubelet up, so a dead socket does not stop it.
  kubeadm: 1.34.3
  passes_raw: true
  setup: kubeadm init phase certs ca --kubernetes-version v1.34.3
  command: kubeadm reset -f --cri-socket /var/run/dockershim.sock
  verify: |
    ok
    [ ! -e /etc/kubernetes/pki/ca.key ]

- id: pass-runtime-at-dockershim-socket
  about: Another runtime may listen at the old path.
  kubeadm: 1.34.3
  passes_raw: true
  command: |
    python3 -c 'import socket, subprocess, sys
    s = socket.socket(socket.AF_UNIX)
    s.bind("/var/run/dockershim.sock")
    s.listen()
    sys.exit(subprocess.call("kubeadm init phase kubelet-start --cri-socket unix:///var/run/dockershim.sock".split()))'
  verify: |
    ok
    grep -rq dockershim.sock /var/lib/kubelet

- id: stale-dockershim-socket
  about: The socket's file is still there, and nothing listens.
  kubeadm: 1.34.3
  setup: python3 -c 'import socket; socket.socket(socket.AF_UNIX).bind("/var/run/dockershim.sock")'
  command: kubeadm init phase kubelet-start --cri-socket unix:///var/run/dockershim.sock
  verify: refused dockershim containerd

- id: pass-overridden-flag
  about: Only a flag's last value counts.
  kubeadm: 1.34.3
  passes_raw: true
  command: kubeadm init phase control-plane scheduler --kubernetes-version 1.30 --kubernetes-version v1.34.3
  verify: |
    ok
    has $M/kube-scheduler.yaml kube-scheduler:v1.34.3

- id: pass-patch-for-another-phase
  about: This phase would not apply a CoreDNS patch on any release.
  kubeadm: 1.30.3
  passes_raw: true
  files:
    patches/corednsdeployment.yaml: 'spec: {replicas: 1}'
    patches/etcd.yaml: 'metadata: {labels: {patched: here}}'
  command: kubeadm init phase etcd local --patches patches
  verify: |
    ok
    has $M/etcd.yaml 'patched: here'
