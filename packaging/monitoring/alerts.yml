# Alert rules for Prometheus. FolkmootDown expects the scrape job to be named folkmoot.
groups:
  - name: folkmoot
    rules:
      - alert: FolkmootDown
        expr: up{job="folkmoot"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer its scrape"
          description: See that the member runs and that the token is right. On its machine, read journalctl -u folkmoot.

      - alert: FolkmootNoLeader
        expr: folkmoot_raft_has_leader == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} knows of no leader"
          description: It serves nothing. Bring back a majority of the members.

      - alert: FolkmootCutOff
        expr: folkmoot_cut_off == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot keep up with a majority"
          description: Look at that machine's network and disk.

      - alert: FolkmootMemberUnreachable
        expr: folkmoot_member_reachable == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot reach {{ $labels.member }}"
          description: Start that member, or replace it as the runbook shows.

      - alert: FolkmootMemberBehind
        expr: folkmoot_raft_lag_entries > 1000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is far behind the others"
          description: Look at that machine's network and disk.

      - alert: FolkmootElectionsRepeat
        expr: changes(folkmoot_raft_term[15m]) > 6
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps seeing new leaders"
          description: Look for an overloaded machine or a lossy network.

      - alert: FolkmootClocksDiffer
        expr: abs(folkmoot_member_clock_skew_seconds) > 2
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The clocks of {{ $labels.instance }} and {{ $labels.member }} differ"
          description: Keep the clocks in step, with NTP.

      - alert: FolkmootStoreDamaged
        expr: folkmoot_store_damaged == 1
        labels: {severity: critical}
        annotations:
          summary: "The store of {{ $labels.instance }} is damaged"
          description: Bring back every other member, and it repairs itself.

      - alert: FolkmootMembersDiffer
        expr: folkmoot_member_differs == 1
        labels: {severity: critical}
        annotations:
          summary: "The data of {{ $labels.member }} differs from that of {{ $labels.instance }}"
          description: Take a backup from each, and run folkmoot doctor.

      - alert: FolkmootDiskStalled
        expr: folkmoot_member_disk_stalled == 1
        labels: {severity: critical}
        annotations:
          summary: "The disk of {{ $labels.member }} has stalled"
          description: Look at that machine's kernel log and storage.

      - alert: FolkmootDiskSlow
        expr: histogram_quantile(0.5, rate(folkmoot_log_sync_duration_seconds_bucket[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} takes over 50 ms to sync a write"
          description: Move the data directory to a local SSD, or move whatever else keeps that disk busy.

      - alert: FolkmootSpaceLow
        expr: folkmoot_space{state="warning"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is running out of space"
          description: Delete data, raise the quota or add disk. folkmoot doctor says which is short.

      - alert: FolkmootFull
        expr: folkmoot_space{state="full"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is out of space"
          description: Delete data, raise the quota or add disk. folkmoot doctor says which is short.

      - alert: FolkmootClientsEvicted
        expr: increase(folkmoot_clients_evicted_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has ended clients for want of memory"
          description: Find the client that does not read its replies, or raise --client-memory.

      - alert: FolkmootAuditRecordsLost
        expr: increase(folkmoot_audit_dropped_total[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has lost audit records of reads"
          description: See how many with folkmoot audit list --op audit.gap.

      - alert: FolkmootAuditForwardingBehind
        expr: folkmoot_audit_forward_lag_seconds > 300
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "The audit trail is not reaching its syslog receiver"
          description: The records are kept meanwhile. folkmoot doctor on the leader says why.

      - alert: FolkmootStewardTokensExpire
        expr: folkmoot_last_steward_token_expiry_timestamp_seconds - time() < 14 * 86400
        labels: {severity: warning}
        annotations:
          summary: "Every human steward's token ends within 14 days"
          description: Renew one with folkmoot identity rotate --ttl DURATION.
