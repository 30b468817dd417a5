{% set key = salt['cmd.run']('kubeadm alpha certs certificate-key') %} #!move
{# kubeadm alpha certs renew all #}
kubeadm alpha certs renew all: #!move
  cmd.run:
    - unless: test -e /done
by name:
  cmd.run:
    - name: |
        set -e
        kubeadm init --experimental-upload-certs #!rename
old syntax:
  module.run:
    - name: kubeadm.init
    - experimental_upload_certs: True #!covered
    - skip_token_print: False
new syntax:
  module.run:
    - kubeadm.join:
      - experimental_control_plane: False
      - ignore_preflight_errors: #!covered
        - Swap
    - kubeadm.alpha_certs_renew: [] #!refused
kubeadm:
  pkg.installed:
    - name: kubeadm
