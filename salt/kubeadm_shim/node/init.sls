# One step of an orchestration on one node. The master says which, in the pillar kubeadm_shim_step.
{%- set step = pillar["kubeadm_shim_step"] %}

{{ step.state }}:
  kubeadm.{{ step.state }}:
    - name: {{ step.state }}
{%- for key, value in step.arguments.items() %}
    - {{ key }}: {{ value | json }}
{%- endfor %}
{%- if "kubeadm_shim_join" in pillar %}
    - join_info: {{ pillar["kubeadm_shim_join"] | json }}
{%- endif %}
