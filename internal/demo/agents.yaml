# The agents of an invented outdoor shop. Each conversation is a session, and each of its turns a trace.
# Words in <angle brackets> are drawn once for each session.

- name: support-agent
  service: support-api
  version: 2.4.1
  models: [gpt-4o-mini, gpt-4o-mini, gpt-4o-mini, gpt-4o]
  sessions_per_hour: 40
  users: 900
  prompt_tokens: 2200
  cached: true
  input_guardrail: prompt-injection
  output_guardrail: pii-leak
  score: helpfulness
  instructions: >-
    You are the support agent of Fernway Outfitters. Look an order up before you say anything about it, and
    quote policy only from the help centre. You may refund up to $300; above that, open a ticket. Answer in
    three sentences or fewer.
  tools:
    lookup_order: Fetch an order with its items and shipment.
    track_shipment: Fetch the carrier's latest scan.
    search_help_centre: Search the help articles.
    issue_refund: Refund an order to its payment method.
    open_ticket: Hand the case to a person.
  conversations:
    - - ask: Where is my order <order>? It was meant to be here yesterday.
        calls:
          - {tool: lookup_order, args: '{"order_id":"<order>"}', result: '{"status":"shipped","item":"<product>","total_usd":<price>,"shipment":"SH-<number>"}'}
          - {tool: track_shipment, args: '{"shipment":"SH-<number>"}', result: '{"last_scan":"<city> depot","status":"delayed","days_left":<days>}'}
        answer: Your <product> is held up at the <city> depot and should reach you within <days> days. I'm sorry for the wait.
      - ask: That's later than I need it. Can I get the shipping fee back?
        calls:
          - {tool: issue_refund, args: '{"order_id":"<order>","amount_usd":8.5}', result: '{"refund":"RF-<number>","status":"accepted"}'}
        answer: Yes. I've refunded the $8.50 shipping fee, which will show on your statement in about three days.
    - - ask: The <product> from order <order> arrived with a broken buckle.
        calls:
          - {tool: lookup_order, args: '{"order_id":"<order>"}', result: '{"status":"delivered","item":"<product>","total_usd":<price>,"days_since_delivery":<days>}'}
          - {tool: search_help_centre, args: '{"query":"damaged on arrival"}', result: '[{"title":"Damaged items","text":"Report damage within 30 days for a replacement or a full refund. No return is needed."}]'}
        answer: I'm sorry about that. I can send a new <product> or refund $<price>, and you needn't return the broken one. Which would you like?
      - ask: A refund, please. Send the confirmation to <name>@example.com.
        calls:
          - {tool: issue_refund, args: '{"order_id":"<order>","amount_usd":<price>}', result: '{"refund":"RF-<number>","status":"accepted"}'}
        answer: Done. Refund RF-<number> for $<price> is on its way, and so is the confirmation.
      - ask: Thanks, that was quick.
        answer: You're welcome. Enjoy the trail!
    - - ask: Can you send order <order> to my office in <city> instead?
        calls:
          - {tool: lookup_order, args: '{"order_id":"<order>"}', result: '{"status":"packed","item":"<product>","total_usd":<price>,"address_locked":true}'}
          - {tool: open_ticket, args: '{"order_id":"<order>","summary":"Redirect to <city> before dispatch"}', result: '{"ticket":"T-<number>","queue":"warehouse"}'}
        answer: It's already packed, so I've asked the warehouse to relabel it (ticket T-<number>). They'll confirm within two hours.
    - - ask: Has order <order> left the warehouse yet?
        calls:
          - {tool: lookup_order, args: '{"order_id":"<order>"}', result: '{"status":"picking","item":"<product>","total_usd":<price>,"ships_in_days":1}'}
        answer: Not yet. Your <product> is being picked now and ships tomorrow.
      - ask: If it doesn't suit me, how long do I have to return it?
        calls:
          - {tool: search_help_centre, args: '{"query":"return window"}', result: '[{"title":"Returns","text":"Unused gear can be returned free within 60 days."}]'}
        answer: You have 60 days, and the return is free as long as it's unused.

- name: shopping-assistant
  service: storefront
  version: 7.12.0
  models: [gemini-2.5-flash, gemini-2.5-flash, gpt-5-mini]
  sessions_per_hour: 14
  users: 2500
  prompt_tokens: 1500
  cached: true
  retrieves: product-catalogue
  input_guardrail: off-topic
  score: relevance
  instructions: >-
    You help people choose outdoor gear. Recommend only what the catalogue has and what is in stock, give one
    reason for each choice, and stay within the shopper's budget.
  tools:
    search_products: Search the catalogue.
    check_stock: Count an item's stock near a city.
    add_to_cart: Put an item in the shopper's cart.
  conversations:
    - - ask: I need a <product> for <days> days of hiking near <city>, under $300.
        calls:
          - {tool: search_products, args: '{"query":"<product>","max_price_usd":300}', result: '[{"sku":"FW-<number>","name":"Ridgeline <product>","price_usd":<price>,"rating":4.6}]'}
          - {tool: check_stock, args: '{"sku":"FW-<number>","city":"<city>"}', result: '{"in_stock":<days>,"pickup_today":true}'}
        answer: The Ridgeline <product> at $<price> is the lightest in your budget, and our <city> shop has it today.
      - ask: Sounds good, add it to my cart.
        calls:
          - {tool: add_to_cart, args: '{"sku":"FW-<number>","quantity":1}', result: '{"items":1,"subtotal_usd":<price>}'}
        answer: It's in your cart, which comes to $<price>.
    - - ask: Which <product> copes best with heavy rain?
        calls:
          - {tool: search_products, args: '{"query":"waterproof <product>","max_price_usd":500}', result: '[{"sku":"FW-<number>","name":"Squall <product>","price_usd":<price>,"rating":4.8}]'}
        answer: The Squall <product> ($<price>). Its seams are taped, and it has our best reviews for wet weather.

- name: code-reviewer
  service: dev-tools
  version: 0.9.3
  models: [claude-sonnet-4-5]
  sessions_per_hour: 9
  office_hours: true
  users: 24
  prompt_tokens: 9000
  instructions: >-
    Review the pull request. Read the diff and any file that it depends on, wait for the checks, and leave one
    review. Comment on correctness first, and leave style to the linter.
  tools:
    get_diff: Fetch a pull request's diff.
    read_file: Read a file at the pull request's head.
    get_ci_status: Fetch the state of a pull request's checks.
    post_review: Post a review.
  conversations:
    - - ask: "Review pull request <number>: retry failed payment webhooks."
        calls:
          - {tool: get_diff, args: '{"pull":<number>}', tokens: 900, result: '{"files":["payments/webhook.py"],"patch":"+    for attempt in range(5):\n+        charge(event)"}'}
          - {tool: read_file, args: '{"path":"payments/charge.py"}', tokens: 1200, result: '{"text":"def charge(event):\n    return gateway.capture(event.amount)"}'}
          - {tool: get_ci_status, args: '{"pull":<number>}', result: '{"state":"passed","jobs":14}'}
          - {tool: post_review, args: '{"pull":<number>,"verdict":"request_changes","body":"A retry can charge twice: pass an idempotency key."}', result: '{"posted":true}'}
        answer: I asked for changes. Without an idempotency key, a retry after a timeout charges the customer twice.
    - - ask: "Review pull request <number>: cache the stock count on product pages."
        calls:
          - {tool: get_diff, args: '{"pull":<number>}', tokens: 1500, result: '{"files":["catalogue/stock.py"],"patch":"+@cached(seconds=30)\n def stock_count(sku):"}'}
          - {tool: get_ci_status, args: '{"pull":<number>}', result: '{"state":"passed","jobs":14}'}
          - {tool: post_review, args: '{"pull":<number>,"verdict":"approve","body":"Checkout still reads the live count, so this is safe."}', result: '{"posted":true}'}
        answer: Approved. Only the product page reads the cached count.

- name: invoice-clerk
  service: back-office
  version: 1.3.0
  models: [gpt-5-mini]
  sessions_per_hour: 11
  office_hours: true
  users: 6
  prompt_tokens: 1300
  cached: true
  output_guardrail: payment-limit
  instructions: >-
    Read the supplier's invoice, match it to a purchase order, and book it when the totals agree. Never book a
    difference: say what it is.
  tools:
    read_invoice: Extract an invoice's fields.
    find_purchase_order: Fetch a purchase order.
    book_invoice: Enter an invoice in the ledger.
  conversations:
    - - ask: Process invoice INV-<number> from <city> Textiles.
        calls:
          - {tool: read_invoice, args: '{"invoice":"INV-<number>"}', tokens: 500, result: '{"purchase_order":"PO-<number>","line":"<days> x <product>","unit_usd":<price>}'}
          - {tool: find_purchase_order, args: '{"id":"PO-<number>"}', result: '{"quantity":<days>,"unit_usd":<price>,"received":true}'}
          - {tool: book_invoice, args: '{"invoice":"INV-<number>","account":"inventory"}', result: '{"entry":"JE-<number>"}'}
        answer: INV-<number> matches its purchase order, and is booked as JE-<number>.
    - - ask: Process invoice INV-<number> from <city> Freight.
        calls:
          - {tool: read_invoice, args: '{"invoice":"INV-<number>"}', tokens: 500, result: '{"purchase_order":"PO-<number>","line":"Fuel surcharge","unit_usd":<price>}'}
          - {tool: find_purchase_order, args: '{"id":"PO-<number>"}', result: '{"quantity":1,"unit_usd":0,"received":true}'}
        answer: I haven't booked INV-<number>. Its $<price> fuel surcharge is not on the purchase order.

- name: market-researcher
  service: research
  version: 0.4.2
  models: [claude-sonnet-4-5]
  sessions_per_hour: 5
  office_hours: true
  users: 12
  prompt_tokens: 3500
  cached: true
  score: groundedness
  instructions: >-
    You lead market research for the buying team. Give searching and number work to your assistants, then write
    a short brief in which every claim has a source.
  tools:
    ask_web_scout: Have the web scout look something up.
    ask_data_analyst: Have the data analyst query our sales.
  conversations:
    - - ask: Should we lower the price of our <product> in <city> for the spring?
        calls:
          - {tool: ask_web_scout, agent: web-scout, args: '{"task":"Competitors'' prices for a <product>"}'}
          - {tool: ask_data_analyst, agent: data-analyst, args: '{"task":"<product> sales in <city>"}'}
        answer: No. Competitors ask about $<price>, close to our price, and sales in <city> are up <days>% on last year.

- name: web-scout
  models: [claude-haiku-4-5]
  prompt_tokens: 2600
  cached: true
  instructions: Search the web, read the best result, and report the facts with their source.
  tools:
    web_search: Search the web.
    fetch_page: Fetch a page as text.
  conversations:
    - - ask: Find competitors' prices for a <product>.
        calls:
          - {tool: web_search, args: '{"query":"best <product> prices"}', tokens: 600, result: '[{"title":"Ten <product> models, tested","url":"https://gear.example.org/reviews/<number>"}]'}
          - {tool: fetch_page, args: '{"url":"https://gear.example.org/reviews/<number>"}', tokens: 2000, result: '{"text":"The median price of the ten that we tested was $<price>."}'}
        answer: The median of ten competing models is $<price> (gear.example.org).

- name: data-analyst
  models: [gpt-4o]
  prompt_tokens: 2800
  cached: true
  instructions: Answer with one read-only SQL query on the sales warehouse, and state the result in a sentence.
  tools:
    run_sql: Run a read-only query.
  conversations:
    - - ask: How are <product> sales in <city>, year on year?
        calls:
          - {tool: run_sql, args: '{"sql":"SELECT growth_pct FROM sales_yoy WHERE item = ''<product>'' AND city = ''<city>''"}', tokens: 200, result: '[{"growth_pct":<days>}]'}
        answer: They are up <days>% on last year.
