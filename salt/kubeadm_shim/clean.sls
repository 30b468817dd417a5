# Removes the shim and all that it made, except its backups of certificates.
# Take _modules/kubeadm.py and _states/kubeadm.py off the master too, or the next sync brings them back.
{%- from "kubeadm_shim/map.jinja" import shim %}
{%- set paths = [
  shim.path, "/etc/kubeadm-shim", "/run/kubeadm-shim", "/var/cache/kubeadm-shim", "/var/lib/kubeadm-shim",
  "/var/lib/kubelet/.kubeadm-shim-life",
] %}

{#- The link goes first, so that it never dangles, and only if it is the shim's. #}
{%- if shim.link and salt["file.is_link"](shim.link) and "kubeadm-shim" in salt["file.readlink"](shim.link) %}
{%- do paths.insert(0, shim.link) %}
{%- endif %}
{%- if shim.settings.get("log_file") %}
{%- do paths.append(shim.settings.log_file) %}
{%- endif %}
{%- for kind in ["modules", "states"] %}
{%- set synced = opts["extension_modules"] ~ "/" ~ kind %}
{%- do paths.append(synced ~ "/kubeadm.py") %}
{%- do paths.extend(salt["file.find"](synced ~ "/__pycache__", name="kubeadm.*")) %}
{%- endfor %}

{%- for path in paths %}

kubeadm-shim remove {{ path }}:
  file.absent:
    - name: {{ path | json }}
    - reload_modules: True
{%- endfor %}
