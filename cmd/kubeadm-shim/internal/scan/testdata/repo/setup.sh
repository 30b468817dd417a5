#!/bin/bash
# Once this was: kubeadm init --experimental-upload-certs
usage() {
	cat <<-END
		kubeadm alpha certs renew all    is what this script runs
	END
}
echo "Running kubeadm alpha certs renew all, don't stop it"
log_info kubeadm alpha certs renew all
apt-get install -y kubeadm config view
KUBEADM=/usr/bin/kubeadm
HA_FLAGS="--experimental-upload-certs --v 5" #!rename
sudo -E "$KUBEADM" init $HA_FLAGS --node-name --experimental-control-plane
ssh -o A=b "$host" "sudo kubeadm join $address \
  --experimental-control-plane" #!rename
key=$(timeout 9 kubeadm alpha certs certificate-key) #!move
if ! bash -c 'kubeadm token list --experimental-output json 2>&1' | grep x; then exit 1; fi #!rename
kubeadm upgrade apply "$v" --image-pull-timeout 5m --yes #!drop
kubeadm init --feature-gates=IPv6DualStack=true #!drop
kubeadm alpha selfhosting pivot #!refused
kubeadm alpha certs renew all # kubeadm-shim: ignore
# kubeadm-shim: ignore
kubeadm init \
	--experimental-upload-certs
kubeadm certs renew all || kubeadm alpha certs renew all
kubeadm init $MORE #?
echo '0 3 1 * * root kubeadm alpha certs renew all' >/etc/cron.d/renew #!move
salt-call kubeadm.config_view #!covered
write() {
  cd /etc || return
  cat >kubeadm.yaml <<EOF
apiVersion: kubeadm.k8s.io/v1beta2 #!convert
kind: ClusterConfiguration
controlPlaneEndpoint: "${endpoint}:6443"
dns:
    type: CoreDNS
apiServer:
    certSANs: [api.example]
    extraArgs:
        profiling: "false" # CIS
        insecure-port: "0" #!drop

networking: {podSubnet:   $cidr}
EOF
}
cat >other.yaml <<EOF
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
$(if true; then #?
echo 'a: b'
fi)
featureGates: {EtcdLearnerMode: false} #!refused
EOF
