# On a control plane: uncordons the nodes that a drain has cordoned. With a version, their kubelets have to report it.
{%- set step = pillar["kubeadm_shim_step"] %}
{%- set kubectl = "kubectl --kubeconfig /etc/kubernetes/admin.conf" %}

{%- for node in step.nodes %}

uncordon {{ node }}:
  cmd.run:
    - name: >-
{%- if step.version %}
        {{ kubectl }} get node {{ node }} -o jsonpath={.status.nodeInfo.kubeletVersion} | grep -E '^{{ step.version }}([-+.]|$)' &&
{%- endif %}
        {{ kubectl }} uncordon {{ node }} &&
        {{ kubectl }} annotate node {{ node }} kubeadm-shim/cordoned-
    - unless: >-
        node=$({{ kubectl }} get node {{ node }} -o jsonpath={.metadata.annotations}) &&
        ! echo "$node" | grep kubeadm-shim/cordoned
    - retry:
        attempts: 20
        interval: 3
{%- endfor %}
