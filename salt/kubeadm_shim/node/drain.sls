# On a control plane: drains another node. A node that was schedulable is marked, so that only such a one is uncordoned.
{%- set step = pillar["kubeadm_shim_step"] %}
{%- set kubectl = "kubectl --kubeconfig /etc/kubernetes/admin.conf" %}

mark {{ step.node }}:
  cmd.run:
    - name: {{ kubectl }} annotate --overwrite node {{ step.node }} kubeadm-shim/cordoned=true
    - unless: {{ kubectl }} get node {{ step.node }} -o jsonpath={.spec.unschedulable} | grep true

drain {{ step.node }}:
  cmd.run:
    - name: {{ (kubectl ~ " drain " ~ step.node ~ " " ~ step.flags) | json }}
    - require:
      - cmd: mark {{ step.node }}
