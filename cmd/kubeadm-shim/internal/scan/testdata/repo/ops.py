"""Runs kubeadm alpha certs renew all."""

FLAGS = "--v=2 --experimental-upload-certs"  #!rename
HEAD = """apiVersion: kubeadm.k8s.io/v1beta2 #!covered
kind: ClusterConfiguration
"""


def run(address, port, more):
    print(f"running kubeadm alpha certs renew all on {address}")
    shell(f"kubeadm init {FLAGS}")
    shell("kubeadm join " + address + " --experimental-control-plane")  #!rename
    call(["kubeadm", "join", where(address, port), "--experimental-control-plane"])  #!rename
    call(["kubeadm", "reset"] + more)  # ?
    call(["/usr/bin/kubeadm"] + more)  # ?
    more.append("--experimental-control-plane")  # ?
    install(["kubelet", "kubeadm", "kubectl"])
    if minor_version < 20:
        shell("kubeadm alpha certs renew all")  #?
