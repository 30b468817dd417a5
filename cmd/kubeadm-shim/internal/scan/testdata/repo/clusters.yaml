apiVersion: controlplane.cluster.x-k8s.io/v1beta1
kind: KubeadmControlPlane
spec:
  kubeadmConfigSpec:
    clusterConfiguration:
      apiServer:
        extraArgs:
          cloud-provider: external #!refused
    joinConfiguration:
      nodeRegistration:
        name: '{{ ds.meta_data.hostname }}'
        kubeletExtraArgs:
        - name: network-plugin #!refused
          value: cni
    preKubeadmCommands:
    - kubeadm alpha certs renew all #!move
---
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
featureGates:
  TTLAfterFinished: true #!refused
kubeadmConfigPatches:
- |
  kind: ClusterConfiguration
  scheduler:
    extraArgs:
      policy-config-file: /etc/policy.json #!refused
---
apiVersion: installer.kubesphere.io/v1alpha1
kind: ClusterConfiguration
spec: {}
