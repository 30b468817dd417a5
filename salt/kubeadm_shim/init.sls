# Installs the shim, its settings, its kubeadm link, and the module and states.
{%- from "kubeadm_shim/map.jinja" import shim %}

kubeadm-shim:
  file.managed:
    - name: {{ shim.path | json }}
    - source: {{ shim.source | json }}
    - user: root
    - mode: "0755"
    - makedirs: True
    - show_changes: False

{%- if shim.settings %}

kubeadm-shim settings:
  file.serialize:
    - name: /etc/kubeadm-shim/config.yaml
    - dataset: {{ shim.settings | json }}
    - serializer: yaml
    - user: root
    - mode: "0644"
    - makedirs: True
{%- endif %}

{%- if shim.link %}

# This fails, and replaces nothing, if a real kubeadm is at that path.
kubeadm-shim link:
  file.symlink:
    - name: {{ shim.link | json }}
    - target: {{ shim.path | json }}
    - makedirs: True
    - require:
      - file: kubeadm-shim
{%- endif %}

{%- for kind in ["modules", "states"] %}

kubeadm-shim {{ kind }}:
  saltutil.sync_{{ kind }}:
    - refresh: True
    - reload_modules: True
    - require:
      - file: kubeadm-shim
{%- endfor %}
