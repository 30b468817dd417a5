# On a control plane: uncordons a node that an upgrade has cordoned, once its kubelet reports the new version.
{%- set step = pillar["kubeadm_shim_step"] %}
{%- set kubectl = "kubectl --kubeconfig /etc/kubernetes/admin.conf" %}

uncordon {{ step.node }}:
  cmd.run:
    - name: >-
        {{ kubectl }} get node {{ step.node }} -o jsonpath={.status.nodeInfo.kubeletVersion} | grep -E '^{{ step.version }}([-+]|$)' &&
        {{ kubectl }} uncordon {{ step.node }} &&
        {{ kubectl }} annotate node {{ step.node }} kubeadm-shim/cordoned-
    - unless: >-
        node=$({{ kubectl }} get node {{ step.node }} -o jsonpath={.metadata.annotations}) &&
        ! echo "$node" | grep kubeadm-shim/cordoned
{%- if not opts["test"] %}
    - retry:
        attempts: 20
        interval: 3
{%- endif %}
