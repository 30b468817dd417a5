retry_on_error kubeadm init --experimental-upload-certs #!rename
: "${KEY:=$(kubeadm alpha certs certificate-key)}" #!move
cat >/root/key <<EOF
$(kubeadm alpha certs certificate-key) #!move
EOF
log_step() { echo "$1"; shift; "$@"; }
log_step Renewing kubeadm alpha certs renew all #!move
adm() { sudo kubeadm "$@"; } #?
adm alpha certs renew all #!move
/opt/k8s/kubeadm-$RELEASE alpha certs renew apiserver #!move
$(command -v kubeadm) alpha certs renew apiserver #!move
kubeadm join "$address" --feature-gates=CoreDNS=true #!refused
kubeadm init --kubernetes-version v1.23.9 #!refused
line="kubeadm init"
line="$line --experimental-upload-certs" #!rename
if [ "$KUBE_MINOR_VERSION" -lt 20 ]; then
	kubeadm alpha certs renew all #?
fi
echo 'KUBELET_EXTRA_ARGS=--max-pods 60 --network-plugin=cni' >/etc/default/kubelet #!refused
sed -i 's/KUBELET_EXTRA_ARGS=--network-plugin=cni/KUBELET_EXTRA_ARGS=--v=2/' /etc/default/kubelet
/usr/bin/kubelet --v=2 --allow-privileged=true #!refused
printf 'apiVersion: kubeadm.k8s.io/v1beta2\nkind: InitConfiguration\n' >first.yaml #!covered
cat >>first.yaml <<EOF
nodeRegistration:
  kubeletExtraArgs:
    network-plugin: cni #!covered
EOF
