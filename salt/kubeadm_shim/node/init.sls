# One state of an orchestration on one node. The master says which, in the pillar kubeadm_shim_step.
{%- set step = pillar["kubeadm_shim_step"] %}
{%- set own = salt["slsutil.renderer"]("salt://kubeadm_shim/node/sources.py", arguments=step.arguments[opts["id"]]) %}

{{ step.state }}:
{%- if "error" in own %}
  test.configurable_test_state:
    - result: False
    - changes: False
    - comment: {{ own.error | json }}
{%- else %}
  kubeadm.{{ step.state }}:
    - name: {{ step.state }}
{%- for key, value in own.arguments.items() %}
    - {{ key }}: {{ value | json }}
{%- endfor %}
{%- if "kubeadm_shim_join" in pillar %}
    - join_info: {{ pillar["kubeadm_shim_join"] | json }}
{%- endif %}
{%- endif %}
