models:
  # A contract rate, which changed in July.
  - {provider: openai, model: gpt-4o, input: 2.00, cache_read: 1.00, output: 8.00}
  - {provider: openai, model: gpt-4o, input: 1.80, cache_read: 0.90, output: 7.20, from: 2026-07-01}
  # Private models.
  - model: house-*
    input: 0.05
    output: 0.20
    tiers:
      - {above: 32000, input: 0.10}
  - {model: house-free, input: 0, output: 0}
discounts:
  - {provider: anthropic, percent: 12.5, from: 2026-01-01, until: 2027-01-01}
  - {provider: openai, percent: 10}
aliases:
  billing-bot-prod: azure/gpt-4o-mini
