groups:
  - name: isobar
    rules:
      - alert: IsobarUnreachable
        expr: up{job="isobar"} == 0 or isobar_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The portal is down, or cannot reach the grid"
      - alert: IsobarHostDead
        expr: isobar_host_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.host }} is dead"
      - alert: IsobarDiskNearlyFull
        expr: isobar_host_disk_free_bytes / isobar_host_disk_total_bytes < 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.host }} has under 5% of its disk free"
      - alert: IsobarMemoryNearlyFull
        expr: isobar_host_memory_free_bytes / isobar_host_memory_total_bytes < 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.host }} has under 5% of its memory free"
      - alert: IsobarLinkSlower
        expr: isobar_link_capacity_bytes_per_second < 0.5 * max_over_time(isobar_link_capacity_bytes_per_second[7d])
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.link }} has under half of the week's best goodput"
      - alert: IsobarLinkFull
        expr: isobar_link_used_bytes_per_second / isobar_link_capacity_bytes_per_second > 0.9
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.link }} has been full for an hour"
      - alert: IsobarMapOld
        expr: time() - isobar_map_surveyed_timestamp_seconds > 30 * 86400
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "The map is over 30 days old; run `isobar survey --update`"
