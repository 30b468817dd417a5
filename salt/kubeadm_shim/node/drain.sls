# On a control plane: drains other nodes. A node that was schedulable is marked, so that only such a one is uncordoned.
{%- set step = pillar["kubeadm_shim_step"] %}
{%- set kubectl = "kubectl --kubeconfig /etc/kubernetes/admin.conf" %}

{%- for node in step.nodes %}

mark {{ node }}:
  cmd.run:
    - name: {{ kubectl }} annotate --overwrite node {{ node }} kubeadm-shim/cordoned=true
    - unless: {{ kubectl }} get node {{ node }} -o jsonpath={.spec.unschedulable} | grep true
    - failhard: True
{%- endfor %}

drain:
  cmd.run:
    - name: {{ (kubectl ~ " drain " ~ step.nodes | join(" ") ~ " " ~ step.flags) | json }}
