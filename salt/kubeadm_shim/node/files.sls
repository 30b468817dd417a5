# On a control plane that is about to join: the files that its components need. No content is shown.
{%- for path, origin in pillar["kubeadm_shim_step"].files.items() %}

{{ path | json }}:
  file.managed:
{%- for key, value in origin.items() %}
    - {{ key }}: {{ value | json }}
{%- endfor %}
    - contents_newline: False
    - show_changes: False
    - mode: "0600"
    - dir_mode: "0755"
    - makedirs: True
{%- endfor %}
