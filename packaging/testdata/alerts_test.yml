# For `promtool test rules`. Each alert is silent at 9 minutes, while all is well, and fires by 30.
rule_files: [../monitoring/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="folkmoot",instance="a"}', values: 1x9 0x30}
    alert_rule_test:
      - {alertname: FolkmootDown, eval_time: 9m}
      - alertname: FolkmootDown
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, job: folkmoot, severity: critical}
            exp_annotations:
              summary: a does not answer its scrape
              description: See that the member runs and that the token is right. On its machine, read journalctl -u folkmoot.

  - interval: 1m
    input_series:
      - {series: 'folkmoot_raft_has_leader{instance="a"}', values: 1x9 0x30}
    alert_rule_test:
      - {alertname: FolkmootNoLeader, eval_time: 9m}
      - alertname: FolkmootNoLeader
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations:
              summary: a knows of no leader
              description: It serves nothing. Bring back a majority of the members.

  - interval: 1m
    input_series:
      - {series: 'folkmoot_cut_off{instance="a"}', values: 0x9 1x30}
    alert_rule_test:
      - {alertname: FolkmootCutOff, eval_time: 9m}
      - alertname: FolkmootCutOff
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations:
              summary: a cannot keep up with a majority
              description: Look at that machine's network and disk.

  - interval: 1m
    input_series:
      - {series: 'folkmoot_member_reachable{instance="a",member="b"}', values: 1x9 0x30}
    alert_rule_test:
      - {alertname: FolkmootMemberUnreachable, eval_time: 9m}
      - alertname: FolkmootMemberUnreachable
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, member: b, severity: warning}
            exp_annotations:
              summary: a cannot reach b
              description: Start that member, or replace it as the runbook shows.

  - interval: 1m
    input_series:
      - {series: 'folkmoot_raft_lag_entries{instance="a"}', values: 900x9 2000x30}
    alert_rule_test:
      - {alertname: FolkmootMemberBehind, eval_time: 9m}
      - alertname: FolkmootMemberBehind
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: a is far behind the others
              description: Look at that machine's network and disk.

  - interval: 1m
    input_series:
      - {series: 'folkmoot_raft_term{instance="a"}', values: 1x9 2+1x30}
    alert_rule_test:
      - {alertname: FolkmootElectionsRepeat, eval_time: 9m}
      - alertname: FolkmootElectionsRepeat
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: a keeps seeing new leaders
              description: Look for an overloaded machine or a lossy network.

  - interval: 1m
    input_series:
      - {series: 'folkmoot_member_clock_skew_seconds{instance="a",member="b"}', values: 1x9 -5x30}
    alert_rule_test:
      - {alertname: FolkmootClocksDiffer, eval_time: 9m}
      - alertname: FolkmootClocksDiffer
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, member: b, severity: warning}
            exp_annotations:
              summary: The clocks of a and b differ
              description: Keep the clocks in step, with NTP.

  - interval: 1m
    input_series:
      - {series: 'folkmoot_store_damaged{instance="a"}', values: 0x9 1x30}
    alert_rule_test:
      - {alertname: FolkmootStoreDamaged, eval_time: 9m}
      - alertname: FolkmootStoreDamaged
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations:
              summary: The store of a is damaged
              description: Bring back every other member, and it repairs itself.

  - interval: 1m
    input_series:
      - {series: 'folkmoot_member_differs{instance="a",member="b"}', values: 0x9 1x30}
    alert_rule_test:
      - {alertname: FolkmootMembersDiffer, eval_time: 9m}
      - alertname: FolkmootMembersDiffer
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, member: b, severity: critical}
            exp_annotations:
              summary: The data of b differs from that of a
              description: Take a backup from each, and run folkmoot doctor.

  - interval: 1m
    input_series:
      - {series: 'folkmoot_member_disk_stalled{instance="a",member="b"}', values: 0x9 1x30}
    alert_rule_test:
      - {alertname: FolkmootDiskStalled, eval_time: 9m}
      - alertname: FolkmootDiskStalled
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, member: b, severity: critical}
            exp_annotations:
              summary: The disk of b has stalled
              description: Look at that machine's kernel log and storage.

  - interval: 1m
    input_series:
      - {series: 'folkmoot_log_sync_duration_seconds_bucket{instance="a",le="0.0128"}', values: 0+10x9 90x30}
      - {series: 'folkmoot_log_sync_duration_seconds_bucket{instance="a",le="0.2048"}', values: 0+10x40}
      - {series: 'folkmoot_log_sync_duration_seconds_bucket{instance="a",le="+Inf"}', values: 0+10x40}
    alert_rule_test:
      - {alertname: FolkmootDiskSlow, eval_time: 9m}
      - alertname: FolkmootDiskSlow
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: a takes over 50 ms to sync a write
              description: Move the data directory to a local SSD, or move whatever else keeps that disk busy.

  - interval: 1m
    input_series:
      - {series: 'folkmoot_space{instance="a",state="warning"}', values: 0x9 1x30}
      - {series: 'folkmoot_space{instance="a",state="ok"}', values: 1x9 0x30}
    alert_rule_test:
      - {alertname: FolkmootSpaceLow, eval_time: 9m}
      - alertname: FolkmootSpaceLow
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, state: warning, severity: warning}
            exp_annotations:
              summary: a is running out of space
              description: Delete data, raise the quota or add disk. folkmoot doctor says which is short.

  - interval: 1m
    input_series:
      - {series: 'folkmoot_space{instance="a",state="full"}', values: 0x9 1x30}
    alert_rule_test:
      - {alertname: FolkmootFull, eval_time: 9m}
      - alertname: FolkmootFull
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, state: full, severity: critical}
            exp_annotations:
              summary: a is out of space
              description: Delete data, raise the quota or add disk. folkmoot doctor says which is short.

  - interval: 1m
    input_series:
      - {series: 'folkmoot_clients_evicted_total{instance="a"}', values: 0x24 3x15}
    alert_rule_test:
      - {alertname: FolkmootClientsEvicted, eval_time: 9m}
      - alertname: FolkmootClientsEvicted
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: a has ended clients for want of memory
              description: Find the client that does not read its replies, or raise --client-memory.

  - interval: 1m
    input_series:
      - {series: 'folkmoot_audit_dropped_total{instance="a"}', values: 0x24 3x15}
    alert_rule_test:
      - {alertname: FolkmootAuditRecordsLost, eval_time: 9m}
      - alertname: FolkmootAuditRecordsLost
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations:
              summary: a has lost audit records of reads
              description: See how many with folkmoot audit list --op audit.gap.

  - interval: 1m
    input_series:
      - {series: 'folkmoot_audit_forward_lag_seconds{instance="a"}', values: 10x9 70+60x30}
    alert_rule_test:
      - {alertname: FolkmootAuditForwardingBehind, eval_time: 9m}
      - alertname: FolkmootAuditForwardingBehind
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: The audit trail is not reaching its syslog receiver
              description: The records are kept meanwhile. folkmoot doctor on the leader says why.

  - interval: 1m
    input_series:
      - {series: 'folkmoot_last_steward_token_expiry_timestamp_seconds{instance="a"}', values: 1210800x40}
    alert_rule_test:
      - {alertname: FolkmootStewardTokensExpire, eval_time: 9m}
      - alertname: FolkmootStewardTokensExpire
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: Every human steward's token ends within 14 days
              description: Renew one with folkmoot identity rotate --ttl DURATION.
