restart the kubelet:
  cmd.run:
    - name: systemctl daemon-reload && systemctl restart kubelet
