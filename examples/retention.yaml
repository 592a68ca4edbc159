# Keeps everything for 14 days, and after that the traces that someone may want to open. Metrics stay as they are.
# See what it would keep with: spanledger retention --dry-run --config examples/retention.yaml
retention:
  projects:
    "*":
      sample:
        after: 14d
        # Pinned traces are always kept.
        keep:
          - error
          - guardrail_triggers > 0
          - finding != nil
          - total_tokens > 50000
          - cost_usd > 0.5
          - duration_ms > 30000
          - eval
        share: 0.1
      # Age limits hold for every trace, pinned or not.
      # content: 90d
      # spans: 1y
      # summaries: 3y
