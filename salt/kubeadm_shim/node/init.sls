# One state of an orchestration on one node. The master says which, in the pillar kubeadm_shim_step.
{%- set step = pillar["kubeadm_shim_step"] %}
{%- set join_info = pillar.get("kubeadm_shim_join") %}

{{ step.state }}:
{%- if join_info is string %}
  test.fail_without_changes:
    - name: {{ ("the master got no join data from " ~ join_info) | json }}
{%- else %}
  kubeadm.{{ step.state }}:
    - name: {{ step.state }}
{%- for key, value in step.arguments[opts["id"]].items() %}
    - {{ key }}: {{ value | json }}
{%- endfor %}
{%- if join_info %}
    - join_info: {{ join_info | json }}
{%- endif %}
{%- endif %}
