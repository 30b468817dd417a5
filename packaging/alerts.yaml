# Example alerts on `kubeadm-shim status --format prometheus`.
groups:
  - name: kubeadm-shim
    rules:
      - alert: KubeadmNodeUnhealthy
        expr: kubeadm_shim_healthy == 0
        for: 15m
        annotations:
          summary: "{{ $labels.instance }} is not healthy; `kubeadm-shim status` says why."
      - alert: KubeadmCertificateExpires
        expr: kubeadm_shim_certificate_expiry_timestamp_seconds - time() < 21 * 86400
        annotations:
          summary: "{{ $labels.name }} on {{ $labels.instance }} expires within three weeks; run `kubeadm-shim ensure certs`."
      - alert: KubeadmEtcdMemberDown
        expr: kubeadm_shim_etcd_member_healthy == 0
        for: 15m
        annotations:
          summary: "etcd's member {{ $labels.name }} is down, as {{ $labels.instance }} sees it."
      - alert: KubeadmEtcdNearlyFull
        expr: kubeadm_shim_etcd_db_size_bytes / kubeadm_shim_etcd_quota_bytes > 0.8
        for: 15m
        annotations:
          summary: "etcd's member {{ $labels.name }} has filled 80% of its quota; run `kubeadm-shim ensure etcd` there."
      - alert: KubeadmEtcdAlarm
        expr: kubeadm_shim_etcd_alarm == 1
        annotations:
          summary: "etcd has raised {{ $labels.alarm }}; `kubeadm-shim status` on {{ $labels.instance }} names the cure."
      - alert: KubeadmNodeDrifted
        expr: kubeadm_shim_drifted_settings > 0
        for: 1h
        annotations:
          summary: "{{ $labels.instance }} has edits that stop its next upgrade."
      - alert: KubeadmUpgradeUnfinished
        expr: kubeadm_shim_upgrading == 1
        for: 1h
        annotations:
          summary: "The upgrade of {{ $labels.instance }} has not finished."
      - alert: KubeadmSnapshotOld
        expr: time() - max(kubeadm_shim_snapshot_timestamp_seconds) > 86400 or absent(kubeadm_shim_snapshot_timestamp_seconds)
        for: 1h
        annotations:
          summary: "No control plane has a snapshot of the last day."
      - alert: KubeadmMetricsStale
        expr: time() - node_textfile_mtime_seconds{file=~".*kubeadm-shim.prom"} > 3600
        annotations:
          summary: "{{ $labels.instance }} has not written its metrics for an hour."
