# Removes the shim and all that it made, except its backups of certificates.
# A package stays. Take the files in _modules and _states off the master too, or the next sync brings them back.
{%- from "kubeadm_shim/map.jinja" import shim %}
{%- set paths = [
  "/run/kubeadm-shim", "/var/cache/kubeadm-shim", "/var/lib/kubeadm-shim", "/var/lib/kubelet/.kubeadm-shim-life",
  "/etc/logrotate.d/kubeadm-shim-salt",
] %}
{%- if shim.source %}
{%- do paths.extend([shim.path, "/etc/kubeadm-shim"]) %}
{%- endif %}

{#- The link goes first, so that it never dangles, and only if it is the shim's. #}
{%- if shim.link and salt["file.is_link"](shim.link) and "kubeadm-shim" in salt["file.readlink"](shim.link) %}
{%- do paths.insert(0, shim.link) %}
{%- endif %}
{%- if shim.settings.get("log_file") %}
{%- do paths.append(shim.settings.log_file) %}
{%- endif %}
{%- for kind, name in [("modules", "kubeadm"), ("modules", "kubeadm_shim"), ("states", "kubeadm")] %}
{%- set synced = opts["extension_modules"] ~ "/" ~ kind %}
{%- do paths.append(synced ~ "/" ~ name ~ ".py") %}
{%- do paths.extend(salt["file.find"](synced ~ "/__pycache__", name=name ~ ".*")) %}
{%- endfor %}

{%- for path in paths %}

kubeadm-shim remove {{ path }}:
  file.absent:
    - name: {{ path | json }}
    - reload_modules: True
{%- endfor %}
