# Installs the shim, its settings, its kubeadm link, and the modules and states.
{%- from "kubeadm_shim/map.jinja" import shim %}

{#- A binary that came by other means stays, if the file root has none. #}
{%- set is_foreign = not shim.source or (
  shim.source.startswith("salt://") and salt["file.file_exists"](shim.path) and not salt["cp.hash_file"](shim.source, saltenv)
) %}

kubeadm-shim:
{%- if is_foreign %}
  file.exists:
    - name: {{ shim.path | json }}
{%- else %}
  file.managed:
    - name: {{ shim.path | json }}
    - source: {{ shim.source | json }}
    - user: root
    - mode: "0755"
    - makedirs: True
    - show_changes: False
{%- endif %}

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

{%- set log = shim.settings.get("log_file") %}
{%- if log and not salt["file.search"]("/etc/logrotate.d/kubeadm-shim", log | regex_escape, ignore_if_missing=True) %}

kubeadm-shim log rotation:
  file.managed:
    - name: /etc/logrotate.d/kubeadm-shim-salt
    - contents: {{ ('"' ~ log ~ '" {\n  weekly\n  maxsize 10M\n  rotate 8\n  compress\n  missingok\n  notifempty\n  nocreate\n  su root root\n}') | json }}
    - user: root
    - mode: "0644"
    - makedirs: True
{%- endif %}

{#- An orchestration needs no drop-in, so it makes the link only if the pillar names one. #}
{%- if shim.link and (salt["pillar.get"]("kubeadm_shim:link") or not salt["pillar.get"]("kubeadm_shim_step:is_step")) %}

# This fails, and replaces nothing, if a real kubeadm or a link to one is at that path.
kubeadm-shim link:
  file.symlink:
    - name: {{ shim.link | json }}
    - target: {{ shim.path | json }}
    - force: {{ salt["file.is_link"](shim.link) and "kubeadm-shim" in salt["file.readlink"](shim.link) }}
    - makedirs: True
    - require:
      - file: kubeadm-shim
{%- endif %}

{#- A test of a sync always says that it would run, so it is here only if a file differs. #}
{%- for kind, files in [("modules", ["kubeadm.py", "kubeadm_shim.py"]), ("states", ["kubeadm.py"])] %}
{%- set stale = [] %}
{%- for file in files %}
{%- set wanted = salt["cp.hash_file"]("salt://_" ~ kind ~ "/" ~ file, saltenv) %}
{%- set synced = opts["extension_modules"] ~ "/" ~ kind ~ "/" ~ file %}
{%- if wanted and not (salt["file.file_exists"](synced) and salt["file.get_hash"](synced, wanted.hash_type) == wanted.hsum) %}
{%- do stale.append(file) %}
{%- endif %}
{%- endfor %}
{%- if stale %}

kubeadm-shim {{ kind }}:
  saltutil.sync_{{ kind }}:
    - refresh: True
    - reload_modules: True
    - require:
      - file: kubeadm-shim
{%- endif %}
{%- endfor %}
